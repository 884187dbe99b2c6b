"""The MODEL parameter."""

from qgis.core import QgsProcessingContext, QgsProcessingParameterFile

from ..core.network.model import Model, load_model
from ..ui.models import MODEL_FILES
from .base import Algorithm, Parameters

MODEL = "MODEL"


def add_model_parameter(algorithm: Algorithm, description: str = "Model") -> None:
    parameter = QgsProcessingParameterFile(
        MODEL, description, optional=True, fileFilter=MODEL_FILES
    )
    # By name, so that it is imported only when a dialog opens.
    wrapper = f"{__name__.partition('.')[0]}.ui.model_widget.ModelWrapper"
    parameter.setMetadata({"widget_wrapper": {"class": wrapper}})
    algorithm.add(
        parameter,
        "A model file. The default is the bundled model of Ordnance Survey 1:2500 sheets.",
    )


def model_path(algorithm: Algorithm, parameters: Parameters, context: QgsProcessingContext) -> str:
    """The chosen model's file, or the empty string for the bundled one."""
    return algorithm.parameterAsFile(parameters, MODEL, context)


def chosen_model(
    algorithm: Algorithm, parameters: Parameters, context: QgsProcessingContext
) -> Model:
    return load_model(model_path(algorithm, parameters, context))
