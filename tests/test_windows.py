"""Results do not depend on where windows, extents or sheet edges fall."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from results import assert_same_trees, assert_same_woods

from yolso.benchmarks.scan_variants import Original
from yolso.core.detection.detect import Options, detect
from yolso.core.errors import CancelledError
from yolso.core.feedback import Feedback
from yolso.core.raster.crs import transform
from yolso.core.raster.file import FileScan
from yolso.core.raster.lattice import lattice_for
from yolso.core.raster.mosaic import Mosaic
from yolso.core.raster.window import Window
from yolso.core.threads import in_threads

places, sides = st.integers(-500, 500), st.integers(1, 300)
windows = st.builds(lambda x, y, w, h: Window(x, y, x + w, y + h), places, places, sides, sides)


def covered(parts, whole):
    count = np.zeros((whole.height, whole.width), int)
    for part in parts:
        assert part & whole == part
        count[part.within(whole)] += 1
    return count


@given(windows, st.integers(16, 200), st.sampled_from([8, 16]))
def test_a_divided_window_is_covered_once_by_aligned_parts(window, longest, step):
    parts = list(window.divided(longest, step))
    assert (covered(parts, window.aligned(step)) == 1).all()
    assert all(p == p.aligned(step) and max(p.width, p.height) <= longest for p in parts)


@given(windows, st.integers(8, 200))
def test_blocks_cover_a_window_once(window, side):
    parts = [block & window for block in window.blocks(side)]
    assert all(parts)
    assert (covered(parts, window) == 1).all()


@pytest.fixture(scope="module", params=["stained", "rotated"])
def mosaic(request, drawn, model, tmp_path_factory):
    original = Original(drawn.path, tmp_path_factory.mktemp("ink"))
    variant = (
        original.tiff(original.stained()) if request.param == "stained" else original.rotated(9)
    )
    scan = FileScan(variant.path)
    mosaic = Mosaic([scan], lattice_for(scan, model))
    x, y = mosaic.lattice.from_map(np.array([(450_150.0, 450_850.0)]))[0].astype(int).tolist()
    whole = Window(x - 500, y - 500, x + 800, y + 800)
    return mosaic, (x, y), whole, mosaic.ink(whole, 24)


@given(windows)
def test_a_pixel_has_the_same_ink_in_every_window(mosaic, window):
    mosaic, (x, y), whole, ink = mosaic
    window = Window(*np.add(window.bounds, (x, y, x, y)).tolist())
    np.testing.assert_array_equal(mosaic.ink(window, 24), ink[(..., *window.within(whole))])


@pytest.fixture(scope="module")
def whole(drawn, engine):
    return detect(FileScan(drawn.path), engine)


@pytest.mark.parametrize("side", [208, 500])
def test_results_do_not_depend_on_the_window_size(side, whole, drawn, engine):
    found = detect(FileScan(drawn.path), engine, window_side=side)
    assert_same_trees(whole.trees + whole.candidates, found.trees + found.candidates, 0.001)
    assert_same_woods(whole.woodland, found.woodland)


def test_a_small_area_on_the_edge_of_a_wood_keeps_it_a_wood(whole, drawn, engine):
    wood = max(whole.woodland, key=lambda wood: wood.geometry.area)
    for share in (0.2, 0.5, 0.8):
        area = wood.geometry.exterior.interpolate(share, normalized=True).buffer(12)
        found = detect(FileScan(drawn.path), engine, Options(area=area))
        woods = shapely.union_all([shapely.Polygon(), *(w.geometry for w in found.woodland)])
        assert (woods & wood.geometry).area > 0.8 * (area & wood.geometry).area
        assert len(found.trees) == sum(area.contains(tree.geometry) for tree in whole.trees)


def test_an_area_only_cuts_the_result(whole, drawn, engine):
    area = shapely.Point(450_230, 450_760).buffer(170) - shapely.Point(450_250, 450_750).buffer(40)
    found = detect(FileScan(drawn.path), engine, Options(area=area))
    assert_same_trees([t for t in whole.trees if area.contains(t.geometry)], found.trees, 0.001)
    expected, woods = (shapely.union_all([w.geometry for w in r.woodland]) for r in (whole, found))
    assert area.buffer(0.01).contains(woods)
    assert ((expected & area) ^ woods).area < 0.05 * woods.area


def test_a_run_stops_at_the_next_check_after_a_cancel(drawn, engine):
    class Cancels(Feedback):
        checks = 0

        def cancelled(self):
            self.checks += 1
            return self.checks >= 12

    with pytest.raises(CancelledError):
        detect(FileScan(drawn.path), engine, feedback=(feedback := Cancels()))
    assert feedback.checks == 12


def test_places_are_converted_alike_from_threads_that_come_and_go(drawn):
    """Under GDAL 3.10, as in QGIS 3.40, this could crash."""

    def converted(_):
        return transform(np.array([(450_000.0, 450_000)]), FileScan(drawn.path).crs, "EPSG:4326")

    places = [place for _ in range(40) for place in in_threads(converted, range(3))]
    np.testing.assert_allclose(places, np.broadcast_to((-1.24, 53.94), (120, 1, 2)), atol=0.01)
