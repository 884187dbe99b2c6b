import processing
from qgis.core import QgsProject


def test_results_load_named_and_styled_by_class(provider, drawn, model, qgis_new_project):
    outputs = {"TREES": "TEMPORARY_OUTPUT", "WOODLAND": "TEMPORARY_OUTPUT"}
    processing.runAndLoadResults("yolso:detect", {"INPUT": str(drawn.path), **outputs})
    layers = {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()}
    assert set(layers) == {"Trees (drawn)", "Woodland (drawn)"}
    trees = layers["Trees (drawn)"]
    assert [c.value() for c in trees.renderer().categories()][:-1] == list(model.point_classes)
    assert trees.crs().authid() == "EPSG:27700"
    assert abs(trees.featureCount() / len(drawn.trees) - 1) < 0.1
