"""The MODEL parameter."""

from qgis.core import QgsProcessingContext, QgsProcessingParameterFile

from ..core.network.model import Model, load_model
from .base import Algorithm, Parameters

MODEL = "MODEL"


def add_model_parameter(algorithm: Algorithm, description: str = "Model") -> None:
    algorithm.add(
        QgsProcessingParameterFile(
            MODEL, description, optional=True, fileFilter="YOLSO models (*.npz)"
        ),
        "Leave empty for the bundled model of Ordnance Survey 1:2500 sheets.",
    )


def model_path(algorithm: Algorithm, parameters: Parameters, context: QgsProcessingContext) -> str:
    """The chosen model's file, or the empty string for the bundled one."""
    return algorithm.parameterAsFile(parameters, MODEL, context)


def chosen_model(
    algorithm: Algorithm, parameters: Parameters, context: QgsProcessingContext
) -> Model:
    return load_model(model_path(algorithm, parameters, context))
