"""Web maps, read through QGIS from a server on loopback."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import cv2
import numpy as np
import processing
import pytest
import shapely
from osgeo import gdal
from qgis.core import (
    QgsDataSourceUri,
    QgsNetworkAccessManager,
    QgsProcessingException,
    QgsRasterLayer,
)
from results import assert_scores_alike, layer

from yolso.benchmarks.variants import BOX_METRES
from yolso.core.detection.detect import detect
from yolso.core.evaluation.points import score_points
from yolso.core.features import Feature, Table
from yolso.core.raster.crs import identified, transform_geometry
from yolso.core.raster.file import FileScan
from yolso.core.vectors import write_tables

pytestmark = pytest.mark.usefixtures("provider")
HALF_WORLD, MERCATOR = 20037508.342789244, identified("EPSG:3857")
WARPER = ThreadPoolExecutor(1)  # Keeps GDAL out of the server's short-lived threads.
EXTENT = "450000,450500,450500,451000 [EPSG:27700]"
_LAYER = """<ows:WGS84BoundingBox><ows:LowerCorner>-1.31 53.91</ows:LowerCorner>
<ows:UpperCorner>-1.17 53.99</ows:UpperCorner></ows:WGS84BoundingBox>"""
WMTS = """<Capabilities xmlns="http://www.opengis.net/wmts/1.0"
xmlns:ows="http://www.opengis.net/ows/1.1"
version="1.0.0"><Contents><Layer><ows:Identifier>map</ows:Identifier>{box}
<Style isDefault="true"><ows:Identifier>default</ows:Identifier></Style><Format>image/png</Format>
<TileMatrixSetLink><TileMatrixSet>grid</TileMatrixSet></TileMatrixSetLink>
<ResourceURL format="image/png" resourceType="tile"
template="{url}/{{TileMatrix}}/{{TileCol}}/{{TileRow}}"/>
</Layer><TileMatrixSet><ows:Identifier>grid</ows:Identifier>
<ows:SupportedCRS>EPSG:3857</ows:SupportedCRS>
{matrices}</TileMatrixSet></Contents></Capabilities>"""
MATRIX = """<TileMatrix><ows:Identifier>{z}</ows:Identifier>
<ScaleDenominator>{scale}</ScaleDenominator>
<TopLeftCorner>-{half} {half}</TopLeftCorner><TileWidth>256</TileWidth><TileHeight>256</TileHeight>
<MatrixWidth>{count}</MatrixWidth><MatrixHeight>{count}</MatrixHeight></TileMatrix>"""
WMS = """<WMT_MS_Capabilities version="1.1.1"
xmlns:xlink="http://www.w3.org/1999/xlink"><Capability>
<Request><GetMap><Format>image/png</Format><DCPType><HTTP><Get><OnlineResource
xlink:href="{url}/wms?"/>
</Get></HTTP></DCPType></GetMap></Request><Layer><Name>map</Name><Title>map</Title>
<SRS>EPSG:27700</SRS>
<BoundingBox SRS="EPSG:27700" minx="449000" miny="449000" maxx="452000" maxy="452000"/></Layer>
</Capability></WMT_MS_Capabilities>"""


def tile_bounds(z, x, y):
    side = 2 * HALF_WORLD / 2**z
    return (
        x * side - HALF_WORLD,
        HALF_WORLD - (y + 1) * side,
        (x + 1) * side - HALF_WORLD,
        HALF_WORLD - y * side,
    )


def picture(*view):
    return WARPER.submit(warped, *view).result()


@cache
def warped(sheet, bounds, crs, width, height):
    view = {"outputBounds": bounds, "dstSRS": crs, "width": width, "height": height}
    white = ["INIT_DEST=255"]
    return gdal.Warp(
        "", sheet, format="MEM", resampleAlg="cubic", warpOptions=white, **view
    ).ReadAsArray()


def tile_picture(sheet, z, x, y):
    """Cut from a larger picture, since warping each tile is slow."""
    rows = picture(sheet, tile_bounds(z - 3, x // 8, y // 8), "EPSG:3857", 2048, 2048)
    return rows[y % 8 * 256 :][:256, x % 8 * 256 :][:, :256]


def png(grey):
    return 200, "image/png", cv2.imencode(".png", grey)[1].tobytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, kind, body = self.server.answer(urlsplit(self.path))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class MapServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, sheet):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.sheet = f"http://127.0.0.1:{self.server_port}", str(sheet)
        self.outline = transform_geometry(
            FileScan(sheet).footprint(), FileScan(sheet).crs, MERCATOR
        )
        self.asked, self.fault = Counter(), lambda tile, attempt: None

    def answer(self, url):
        query = {name.upper(): value for name, value in parse_qsl(url.query)}
        if url.path == "/wmts":
            levels = (
                MATRIX.format(
                    z=z, scale=2 * HALF_WORLD / 256 / 2**z / 0.00028, half=HALF_WORLD, count=2**z
                )
                for z in range(15, 20)
            )
            return (
                200,
                "text/xml",
                WMTS.format(url=self.url, box=_LAYER, matrices="".join(levels)).encode(),
            )
        if url.path == "/wms" and "BBOX" not in query:
            return 200, "text/xml", WMS.format(url=self.url).encode()
        if url.path == "/wms":
            bounds = tuple(map(float, query["BBOX"].split(",")))
            return png(
                picture(self.sheet, bounds, "EPSG:27700", int(query["WIDTH"]), int(query["HEIGHT"]))
            )
        tile = tuple(map(int, url.path.strip("/").split("/")))
        self.asked[tile] += 1
        if not self.outline.intersects(shapely.box(*tile_bounds(*tile))):
            return 404, "text/plain", b""
        return self.fault(tile, self.asked[tile]) or png(tile_picture(self.sheet, *tile))

    def layer(self, kind="xyz"):
        xyz = QgsDataSourceUri()
        for name, value in (
            ("type", "xyz"),
            ("zmax", "20"),
            ("url", self.url + "/{z}/{x}/{y}?key=secret-key"),
        ):
            xyz.setParam(name, value)
        common = "layers=map&format=image/png"
        source = {
            "xyz": bytes(xyz.encodedUri()).decode(),
            "wmts": f"{common}&styles=default&crs=EPSG:3857&tileMatrixSet=grid&url={self.url}/wmts",
            "wms": f"{common}&styles=&crs=EPSG:27700&url={self.url}/wms",
        }[kind]
        return QgsRasterLayer(source, kind, "wms")


@pytest.fixture
def server(drawn):
    QgsNetworkAccessManager.instance().cache().clear()
    with MapServer(drawn.path) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def run(raster, tmp_path, **parameters):
    outputs = dict.fromkeys(("TREES", "WOODLAND", "UNREAD"), str(tmp_path / "out.gpkg"))
    return processing.run(
        "yolso:detect", {"INPUT": raster, "EXTENT": EXTENT, **outputs, **parameters}
    )


def f1(trees, crs, drawn):
    placed = [Feature(transform_geometry(t.geometry, crs, drawn.crs), t.fields) for t in trees]
    return (
        score_points(placed, drawn.trees, BOX_METRES, lambda name: str(name == "conifer")).at(0).f1
    )


def chosen_tiles(server, count):
    """Tiles that lie wholly on the sheet, along a row."""
    side = 2 * HALF_WORLD / 2**18
    x, y = (np.array(server.outline.centroid.coords[0]) * (1, -1) + HALF_WORLD) // side
    return [(18, int(x) - 1 + step, int(y)) for step in range(count)]


@pytest.mark.parametrize("kind", ["xyz", "wmts", "wms"])
def test_a_web_map_gives_the_same_trees_as_the_file(kind, server, drawn, engine, tmp_path):
    raster = server.layer(kind)
    assert run(raster, tmp_path)["UNREAD_HA"] < 0.01
    from_file = f1(detect(FileScan(drawn.path), engine).trees, drawn.crs, drawn)
    crs = drawn.crs if kind == "wms" else MERCATOR
    assert_scores_alike(f1(layer(tmp_path / "out.gpkg", "trees"), crs, drawn), from_file)
    assert {z for z, _, _ in server.asked} <= {18}


@pytest.mark.parametrize("kind", ["xyz", "wmts"])
def test_failed_tiles_are_reported_by_area_and_outline(kind, server, tmp_path):
    tiles = chosen_tiles(server, 3)
    faults = [(404, "text/plain", b""), (500, "text/plain", b""), (200, "image/png", b"\x89PNG?")]
    server.fault = lambda tile, _: dict(zip(tiles, faults, strict=True)).get(tile)
    hectares = run(server.layer(kind), tmp_path)["UNREAD_HA"]
    failed = shapely.union_all([shapely.box(*tile_bounds(*tile)) for tile in tiles])
    unread = shapely.union_all([part.geometry for part in layer(tmp_path / "out.gpkg", "unread")])
    assert (unread ^ failed).area < 0.12 * failed.area
    assert hectares == pytest.approx(failed.area * np.cos(np.radians(53.95)) ** 2 / 1e4, rel=0.12)
    assert all(server.asked[tile] > 1 for tile in tiles)


def test_a_tile_that_fails_once_is_fetched_again(server, tmp_path):
    tiles = chosen_tiles(server, 2)
    server.fault = lambda tile, attempt: (
        (404, "text/plain", b"") if tile in tiles and attempt == 1 else None
    )
    assert run(server.layer(), tmp_path)["UNREAD_HA"] == 0
    assert all(server.asked[tile] == 2 for tile in tiles)


def test_ground_beyond_the_coverage_does_not_stop_a_run(server, tmp_path):
    result = run(server.layer(), tmp_path, EXTENT="450300,450800,450700,450900 [EPSG:27700]")
    assert 3 < result["UNREAD_HA"] < 6
    assert layer(tmp_path / "out.gpkg", "trees")


def test_nothing_read_at_all_is_an_error(server, tmp_path):
    server.fault = lambda *_: (404, "text/plain", b"")
    with pytest.raises(QgsProcessingException, match="Nothing could be read"):
        run(server.layer(), tmp_path, EXTENT="450200,450300,450700,450800 [EPSG:27700]")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("extent", "cause"),
    [
        (None, "Set an extent"),
        ("440000,460000,440000,460000 [EPSG:27700]", "400 km².*limit.*100 km²"),
        ("-179,179,-80,80 [EPSG:4326]", "limit"),
    ],
)
def test_an_unbounded_job_is_refused_before_any_request(extent, cause, server, tmp_path):
    with pytest.raises(QgsProcessingException, match=cause):
        run(server.layer(), tmp_path, EXTENT=extent)
    assert not server.asked


def test_a_batch_walks_an_area_and_retries_only_what_failed(server, drawn, engine, tmp_path):
    area = Feature(shapely.box(450_000, 450_500, 450_500, 451_000), {})
    write_tables(tmp_path / "area.gpkg", [Table("area", "Polygon", {}, [area])], drawn.crs)
    out = tmp_path / "out.gpkg"
    job = {"LAYERS": [server.layer()], "AREA": str(tmp_path / "area.gpkg"), "OUTPUT": str(out)}
    tiles = chosen_tiles(server, 1)
    server.fault = lambda tile, _: (404, "text/plain", b"") if tile in tiles else None
    processing.run("yolso:detectsheets", job)
    partial = [sheet for sheet in layer(out, "sheets") if sheet.fields["status"] == "partial"]
    assert sum(part.fields["area_ha"] for part in layer(out, "unread")) == pytest.approx(
        0.81, abs=0.02
    )

    server.fault = lambda *_: None
    assert processing.run("yolso:detectsheets", job)["SEARCHED"] >= len(partial) >= 1
    assert layer(out, "unread") == []
    from_file = f1(detect(FileScan(drawn.path), engine).trees, drawn.crs, drawn)
    assert_scores_alike(f1(layer(out, "trees"), MERCATOR, drawn), from_file)
    assert processing.run("yolso:detectsheets", job)["SEARCHED"] == 0
    assert b"secret-key" not in out.read_bytes()
