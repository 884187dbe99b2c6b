"""yolso:exportlabels"""

from collections import defaultdict
from pathlib import Path
from typing import Any

import shapely
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessingContext,
    QgsProcessingOutputString,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterLayer,
)

from ..core.dataset.export import export_sheet, refuse_mixed_sheets
from ..core.dataset.formats import FORMATS
from ..core.dataset.labels import DatasetError, SheetLabels, area_of, shapes
from ..core.detection.detect import Options
from ..core.features import Feature
from ..core.feedback import Feedback
from ..core.network.model import load_model
from ..core.raster.lattice import lattice_for
from ..core.raster.scan import Scan
from ..qgis_io.label_layers import features_near, refuse_unsaved_edits, reload_layers
from ..qgis_io.map_source import MapSource, open_for
from .base import Algorithm, Parameters
from .detection_parameters import (
    SYMBOL_METRES,
    SYMBOL_SIZE,
    area_parameter,
    metres_parameter,
    pixels_parameter,
)

INPUT, CHECKED, FORMAT, OUTPUT = "INPUT", "CHECKED", "FORMAT", "OUTPUT"
TREES, WOODLAND = "TREES", "WOODLAND"
_ONLY_CLASS = {TREES: "tree", WOODLAND: "woodland"}


class ExportLabels(Algorithm):
    """Adds one sheet, with its labels and its pixels, to a dataset folder for training or
    evaluation. Exporting the same sheet again replaces it and leaves the others alone.

    Only checked ground is exported, and whatever has no label there is taught as background.
    Without a layer of checked ground, the labels are taken to cover the whole map. Rejected
    items and near misses are left out.

    Shapefiles suit this plugin best. The other formats are for other detectors; their pictures
    are white wherever the ground is not checked.
    """

    NAME, TITLE = "exportlabels", "Export labels to a dataset"

    def initAlgorithm(self, configuration: Any = None) -> None:
        kinds = Qgis.ProcessingSourceType
        self.add(QgsProcessingParameterRasterLayer(INPUT, "Map"), "A scanned sheet or a web map.")
        for name, title, shape, help_text in (
            (
                TREES,
                "Trees",
                kinds.VectorPoint,
                "Or any other symbols, as points at their centres.",
            ),
            (WOODLAND, "Woodland", kinds.VectorPolygon, "Leave empty if it was not labelled."),
            (CHECKED, "Checked ground", kinds.VectorPolygon, "Where the labels are complete."),
        ):
            self.add(
                QgsProcessingParameterFeatureSource(name, title, [shape], optional=True), help_text
            )
        titles = [layout.title for layout in FORMATS.values()]
        self.add(QgsProcessingParameterEnum(FORMAT, "Format", titles, defaultValue=0))
        kept = "Kept with the sheet. Leave empty for Ordnance Survey 1:2500 sheets."
        self.add(pixels_parameter(), kept)
        self.add(metres_parameter(), kept, advanced=True)
        for name in (TREES, WOODLAND):
            title = f"Class field of the {name.lower()}"
            self.add(
                QgsProcessingParameterField(f"{name}_CLASS", title, None, name, optional=True),
                "Leave empty for the field named class.",
                advanced=True,
            )
        self.add(QgsProcessingParameterFolderDestination(OUTPUT, "Dataset folder"))
        self.addOutput(QgsProcessingOutputString("SHEET", "The sheet's name in the dataset"))

    def before_job(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        self._map = MapSource(self.parameterAsRasterLayer(parameters, INPUT, context))
        self._folder = Path(self.parameterAsFileOutput(parameters, OUTPUT, context))
        refuse_unsaved_edits(context.project(), self._folder)

    def job(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> Parameters:
        sources = {
            name: source
            for name in (TREES, WOODLAND, CHECKED)
            if (source := self.parameterAsSource(parameters, name, context)) is not None
        }
        if TREES not in sources and WOODLAND not in sources:
            raise DatasetError("There are no labels to export. Choose TREES, WOODLAND or both.")
        if self._map.is_web and CHECKED not in sources:
            raise DatasetError(f"{self._map.name} is a web map, with no edge. Give CHECKED.")
        area = area_parameter(self, parameters, CHECKED, context, self._map.crs)
        scan, symbol_size = self._open(parameters, context, area, feedback)

        crs = self._map.crs if self._map.crs.isValid() else QgsCoordinateReferenceSystem(scan.crs)
        bounds = (area if self._map.is_web else scan.footprint()).bounds
        layers = {}
        for name, source in sources.items():
            layers[name] = _of_this_page(features_near(source, bounds, crs, context), scan)
            if name != CHECKED:
                field = self.parameterAsString(parameters, f"{name}_CLASS", context)
                layers[name] = _with_classes(layers[name], name, field, feedback)
        if CHECKED in layers:
            area = area_of(shapely.GeometryCollection(list(shapes(layers[CHECKED]))))
            refuse_mixed_sheets((), _by_sheet(layers[CHECKED]), area & scan.footprint(), True)
        unlabelled = tuple(name.lower() for name in (TREES, WOODLAND) if name not in sources)
        labels = SheetLabels(
            scan.name, layers.get(TREES, []), layers.get(WOODLAND, []), area, "", unlabelled
        )
        format = list(FORMATS)[self.parameterAsEnum(parameters, FORMAT, context)]
        done = export_sheet(
            self._folder, scan, labels, format, symbol_size, feedback, self._map.address
        )
        feedback.info(done.summary())
        return {OUTPUT: str(self._folder), "SHEET": done.name}

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> Parameters:
        reload_layers(context.project(), self._folder)
        return {}

    def _open(
        self, parameters: Parameters, context: QgsProcessingContext, area: Any, feedback: Feedback
    ) -> tuple[Scan, float | None]:
        """The scan, and a symbol's height in its pixels if the user gave one."""
        size, metres = (
            self.optional_number(parameters, name, context) or None
            for name in (SYMBOL_SIZE, SYMBOL_METRES)
        )
        model = load_model()
        scan = open_for(self._map, model, Options(None, size, metres, area), feedback)
        if metres and not size:
            size = model.symbol_px / lattice_for(scan, model, None, metres).scan_pixel(scan)[1]
        return scan, size


def _of_this_page(features: list[Feature], scan: Scan) -> list[Feature]:
    """Pages without a CRS lie on top of each other, so only the `sheet` field tells them apart."""
    pages = {str(feature.fields.get("sheet") or "") for feature in features}
    if scan.crs or len(pages - {""}) < 2:
        return features
    own = {scan.name, scan.name.removesuffix("_pixels")}
    if not (mine := {page for page in pages if own & {page, Path(page).stem}}):
        raise DatasetError(f"The labels are of several pages, and none has the sheet {scan.name}.")
    return [feature for feature in features if (feature.fields["sheet"] or "") in mine | {""}]


def _by_sheet(checked: list[Feature]) -> list[Feature]:
    """Patches of one sheet may overlap each other."""
    patches = defaultdict(list)
    for patch in checked:
        patches[str(patch.fields.get("sheet") or "")].append(patch.geometry)
    return [
        Feature(area_of(shapely.GeometryCollection(parts)), {"sheet": sheet})
        for sheet, parts in patches.items()
    ]


def _with_classes(
    features: list[Feature], layer: str, field: str, feedback: Feedback
) -> list[Feature]:
    key = field.lower() or "class"
    if features and key not in features[0].fields:
        if field:
            raise DatasetError(f"The layer given as {layer} has no field {field}.")
        feedback.warn(
            f"The layer given as {layer} has no field named class, so all its features have the "
            f"class {_ONLY_CLASS[layer]}. To use another field, set {layer}_CLASS."
        )
    return [
        Feature(f.geometry, f.fields | {"class": f.fields.get(key, _ONLY_CLASS[layer])})
        for f in features
    ]
