"""The parameters that summaries, samples and comparisons share."""

from pathlib import Path

from qgis.core import (
    Qgis,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsVectorLayer,
)

from ..core.errors import YolsoError
from ..core.html_page import check_page
from ..core.study.layers import Layer
from ..core.study.summary_report import check_spreadsheet
from ..core.study.survey import Survey
from ..qgis_io.results import Result, result_of
from ..qgis_io.surveys import Picked, QgisLayer, picked_survey
from .base import Algorithm, Parameters

POINT, LINE, POLYGON = (
    Qgis.ProcessingSourceType.VectorPoint,
    Qgis.ProcessingSourceType.VectorLine,
    Qgis.ProcessingSourceType.VectorPolygon,
)
REPORT, WOODLAND_CLASSES = "REPORT", "WOODLAND_CLASSES"


def layer_parameter(
    name: str, title: str, *kinds: Qgis.ProcessingSourceType
) -> QgsProcessingParameterFeatureSource:
    return QgsProcessingParameterFeatureSource(name, title, list(kinds), optional=True)


def metres_parameter(
    name: str, title: str, least: float, most: float, usual: float | None = None
) -> QgsProcessingParameterNumber:
    kind = Qgis.ProcessingNumberParameterType.Double
    return QgsProcessingParameterNumber(name, f"{title} (m)", kind, usual, True, least, most)


def add_report(algorithm: Algorithm) -> None:
    algorithm.add(
        QgsProcessingParameterString(WOODLAND_CLASSES, "Woodland classes", optional=True),
        "Values of the field class, separated by commas. Leave empty for deciduous, coniferous, "
        "mixed and the like.",
        advanced=True,
    )
    algorithm.add(
        QgsProcessingParameterFileDestination(REPORT, "Report", "HTML files (*.html)", None, True)
    )


class Given:
    """Reads an algorithm's parameters. Its layers must be asked for on the main thread."""

    def __init__(
        self, algorithm: Algorithm, parameters: Parameters, context: QgsProcessingContext
    ) -> None:
        self._algorithm, self._parameters, self._context = algorithm, parameters, context

    def layer(self, name: str) -> Layer | None:
        source = self._algorithm.parameterAsSource(self._parameters, name, self._context)
        if source is None and self._parameters.get(name):
            raise YolsoError(self._algorithm.invalidSourceError(self._parameters, name))
        return None if source is None else QgisLayer(source)

    def result(self, name: str) -> Result | None:
        return (layer := self._loaded(name)) and result_of(layer)

    def survey(self, trees: str, woodland: str) -> Survey:
        return picked_survey(self._picked(trees), self._picked(woodland))

    def woodland_classes(self) -> list[str]:
        text = self._algorithm.parameterAsString(self._parameters, WOODLAND_CLASSES, self._context)
        return [name for name in text.split(",") if name.strip()]

    def file(self, name: str) -> Path | None:
        """An optional output, which is checked now so that no job is run in vain."""
        if not self._parameters.get(name):
            return None
        path = Path(self._algorithm.parameterAsFileOutput(self._parameters, name, self._context))
        (check_page if name == REPORT else check_spreadsheet)(path)
        return path

    def _picked(self, name: str) -> Picked | None:
        layer = self.layer(name)
        return Picked(layer, self._loaded(name), self._is_filtered(name)) if layer else None

    def _loaded(self, name: str) -> QgsVectorLayer | None:
        value = self._parameters.get(name)
        if isinstance(value, QgsProcessingFeatureSourceDefinition):
            value = value.source
        return self._algorithm.parameterAsVectorLayer({name: value}, name, self._context)

    def _is_filtered(self, name: str) -> bool:
        value, layer = self._parameters.get(name), self._loaded(name)
        return bool(layer and layer.subsetString()) or (
            isinstance(value, QgsProcessingFeatureSourceDefinition)
            and bool(
                value.selectedFeaturesOnly or value.filterExpression or value.featureLimit >= 0
            )
        )
