"""Runs a script in the real QGIS application, without a screen, and drives the dock as a user.

The tests of the dock and the manual's pictures both use this.
"""

import os
import shutil
import subprocess  # nosec B404
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from qgis.core import Qgis, QgsPointXY, QgsRectangle
from qgis.PyQt.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from qgis.PyQt.QtGui import QFont, QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QAction, QApplication

_NEEDS_SCREEN = Qgis.versionInt() < 34400
CANNOT_START = (
    "QGIS 3.40 needs a screen: use xvfb-run"
    if _NEEDS_SCREEN and not os.environ.get("DISPLAY")
    else ""
)
ROOT = Path(__file__).resolve().parents[1]
WINDOW = 1366, 700
"""What a screen of 1366 × 768 leaves, after the title bar and the task bar."""
_LEFT, _PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
_OFFLINE = r"""
[core]
httpsfeedqgisorg\disabled=true
[qgis]
checkVersion=false
[fonts]
downloadMissingFonts=false
"""
_STARTER = """
import runpy, sys
sys.path.insert(0, {plugins!r})
import yolso
yolso.__path__.append({root!r})  # The zip has no tools.
from yolso.tools.in_qgis import start
start(lambda user: runpy.run_path({script!r}, run_name="in_qgis")[{function!r}](user, {folder!r}))
"""


def run_in_qgis(script: Path, function: str, folder: Path) -> "subprocess.CompletedProcess[str]":
    """Call `function(user, folder)` of a script, in a QGIS whose profile is in `folder`.

    The plugin is the checkout, unless another has been unpacked into `folder`/plugins.
    """
    plugins, starter = folder / "plugins", folder / "starter.py"
    if not plugins.exists():
        plugins.mkdir()
        (plugins / "yolso").symlink_to(ROOT)
    names = {"plugins": plugins, "script": script, "function": function, "folder": folder}
    starter.write_text(
        _STARTER.format(root=str(ROOT), **{name: str(value) for name, value in names.items()})
    )
    settings = folder / "settings.ini"
    settings.write_text(_OFFLINE)  # Otherwise QGIS fetches news, fonts and its latest version.
    command = [shutil.which("qgis") or "qgis", "--nologo", "--noversioncheck", "--noplugins"]
    command += [
        "--profiles-path",
        str(folder),
        "--globalsettingsfile",
        str(settings),
        "--code",
        str(starter),
    ]
    environment = os.environ | {"QT_QPA_PLATFORM": "offscreen", "QGIS_PLUGINPATH": str(plugins)}
    environment.pop("QGIS_CUSTOM_CONFIG_PATH", None)
    if _NEEDS_SCREEN:
        environment["QT_QPA_PLATFORM"] = "xcb"
    else:
        # QGIS asks only that DISPLAY exists. Left empty, it names no screen.
        environment |= {"DISPLAY": "", "QT_QPA_OFFSCREEN_NO_GLX": "1"}
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=900, check=False
    )  # nosec B603


def start(script: Callable[["User"], None]) -> None:
    """Inside QGIS. Any exception, even one in a slot, ends it with a failure."""
    from qgis import utils

    def fail(*error: Any) -> None:
        traceback.print_exception(*error, file=sys.__stderr__)
        os._exit(1)

    def run() -> None:
        sys.excepthook, sys.stdout = fail, sys.__stdout__
        QApplication.setFont(QFont(QApplication.font().family(), 9))
        utils.updateAvailablePlugins()
        for name in ("processing", "yolso"):
            if not (utils.loadPlugin(name) and utils.startPlugin(name)):
                raise RuntimeError(f"The plugin {name} did not start.")
        window = cast(Any, utils.iface).mainWindow()
        window.resize(*WINDOW)
        window.activateWindow()
        interface = utils.plugins["yolso"].interface
        interface.show_dock()
        script(User(interface.dock))
        print(end="", flush=True)
        os._exit(0)

    QTimer.singleShot(0, run)


class User:
    """Places are (x, y) in the canvas's CRS."""

    def __init__(self, dock: Any) -> None:
        self.dock, self.workspace = dock, dock.workspace
        self.iface, self.canvas = dock.workspace.iface, dock.workspace.canvas
        self.detect_page, self.export_page = dock.pages["detect"], dock.pages["export"]
        self.page, self.gallery = dock.pages["review"], dock.pages["review"].gallery
        self.results_page = dock.pages["results"]

    @property
    def review(self) -> Any:
        return self.workspace.review

    def wait_for(self, condition: Callable[[], Any], seconds: float = 120) -> None:
        deadline = time.monotonic() + seconds
        QApplication.processEvents()
        while not condition():
            if time.monotonic() > deadline:
                said = [item.text() for item in self.iface.messageBar().items()]
                raise TimeoutError(f"The dock did not get there. It said: {said}")
            QApplication.processEvents()
            time.sleep(0.002)

    def settle(self) -> None:
        """Until the map and the thumbnails are drawn."""
        for _ in range(3):
            QTest.qWait(30)
            self.wait_for(lambda: self.gallery.thumbnails.is_idle() and not self.canvas.isDrawing())
            self.wait_for(self.page.tools.point_tool.is_idle)
            self.wait_for(self.page.tools.parcel_tool.reader.is_idle)

    def push(self, button: Any) -> None:
        if not button.isEnabled():
            raise RuntimeError(f"{button.text()} is disabled.")
        QTest.mouseClick(button, _LEFT)

    def trigger(self, name: str) -> None:
        """One of QGIS's own actions."""
        self.iface.mainWindow().findChild(QAction, name).trigger()

    def detect(self, in_view: bool = False) -> None:
        step = self.detect_page
        self.dock.show_page("detect")
        self.push(step.in_view if in_view else step.whole)
        self.wait_for(lambda: step.running.job is None)

    def export(self) -> None:
        step = self.export_page
        self.dock.show_page("export")
        self.push(step.export)
        self.wait_for(lambda: step.running.job is None)

    def work(self, pane: Any) -> None:
        """Turn to a part of the Results page, press its button, and wait."""
        self.dock.show_page("results")
        self.results_page.turn_to(pane)
        self.wait_for(self.results_page.sample.walk.is_idle)
        self.push(pane.start)
        self.wait_for(lambda: not pane.running.job and self.results_page.sample.walk.is_idle())

    def next_square(self) -> None:
        self.push(self.results_page.sample.next)
        self.wait_for(self.results_page.sample.walk.is_idle)

    def press(self, key: Any, modifiers: Any = _PLAIN, on: Any = None) -> None:
        widget = self.gallery if on is None else on
        widget.setFocus()
        QTest.keyClick(widget, key, modifiers)

    def pick(self, position: int, modifiers: Any = _PLAIN) -> None:
        index = self.gallery.index_at(position)
        self.gallery.scrollTo(index)
        QTest.mouseClick(
            self.gallery.viewport(), _LEFT, modifiers, self.gallery.visualRect(index).center()
        )

    def look_at(self, xy: Any, width: float) -> None:
        self.canvas.setExtent(QgsRectangle.fromCenterAndSize(QgsPointXY(*xy), width, width))
        self.canvas.refresh()

    def click(self, xy: Any, button: Any = _LEFT, modifiers: Any = _PLAIN) -> None:
        self._move(xy, Qt.MouseButton.NoButton)
        QTest.mouseClick(self.canvas.viewport(), button, modifiers, self._pixel(xy))

    def drag(self, start: Any, end: Any, modifiers: Any = _PLAIN) -> None:
        QTest.mousePress(self.canvas.viewport(), _LEFT, modifiers, self._pixel(start))
        self._move(end, _LEFT)
        QTest.mouseRelease(self.canvas.viewport(), _LEFT, modifiers, self._pixel(end))

    def draw(self, corners: Any) -> None:
        for corner in corners:
            self.click(corner)
        self.click(corners[-1], Qt.MouseButton.RightButton)

    def _move(self, xy: Any, held: Any) -> None:
        event = QMouseEvent(
            QEvent.Type.MouseMove, QPointF(self._pixel(xy)), Qt.MouseButton.NoButton, held, _PLAIN
        )
        QApplication.sendEvent(self.canvas.viewport(), event)

    def _pixel(self, xy: Any) -> QPoint:
        place = self.canvas.getCoordinateTransform().transform(QgsPointXY(*xy))
        return QPoint(round(place.x()), round(place.y()))
