"""Fixtures for all tests. The test process stands in for QGIS, so it never imports PyTorch."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

SHARED = Path(os.environ.get("YOLSO_SHARED", Path(__file__).resolve().parents[2] / "shared"))

# Not None in sys.modules, which SciPy would take for PyTorch itself.
STOCK = """
import sys
from importlib.machinery import PathFinder

class Stock(PathFinder):
    @classmethod
    def find_spec(cls, name, *where):
        absent = name in ("torch", "cv2", "sklearn", "PIL", "imagehash")
        return None if absent else super().find_spec(name, *where)

sys.meta_path[sys.meta_path.index(PathFinder)] = Stock
"""


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item, nextitem):
    """Or the last test's maps would be closed after QGIS has unloaded GDAL, which crashes."""
    if nextitem is None:
        item.funcargs.clear()


@pytest.fixture(scope="session")
def shared():
    """The folder of real maps, which are in copyright and so not in the repository."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the real maps are not at {SHARED}")
    return SHARED


@pytest.fixture
def stock_python(tmp_path_factory, monkeypatch):
    """Child processes cannot import what a stock QGIS lacks."""
    folder = tmp_path_factory.mktemp("stock")
    (folder / "sitecustomize.py").write_text(STOCK)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.delenv("YOLSO_PYTHON", raising=False)


@pytest.fixture(scope="session")
def model():
    from yolso.core.network.model import load_model

    return load_model()


@pytest.fixture(scope="session")
def engine(model):
    from yolso.core.network.numpy_engine import NumpyEngine

    return NumpyEngine(model)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """A drawn sheet of 500 m with its labels. Copy the file before changing it."""
    from yolso.core.drawing.page import RURAL_CLUTTER
    from yolso.core.drawing.sample import write_drawn_sheet

    return write_drawn_sheet(
        tmp_path_factory.mktemp("drawn") / "drawn.tif", seed=9, clutter=RURAL_CLUTTER
    )


@pytest.fixture(scope="session")
def provider(qgis_app, qgis_processing, qgis_iface):
    """Registers the algorithms, so that `processing.run("yolso:...")` works."""
    from qgis.core import QgsApplication, QgsLayerTreeModel, QgsProject
    from qgis.gui import QgsLayerTreeView

    from yolso.algorithms.provider import YolsoProvider

    # Processing hands the layer tree's view to C++ when it loads results, so it must be real.
    view = QgsLayerTreeView()
    view.setModel(QgsLayerTreeModel(QgsProject.instance().layerTreeRoot(), view))
    qgis_iface.layerTreeView = lambda: view
    provider = YolsoProvider()
    QgsApplication.processingRegistry().addProvider(provider)
    return provider
