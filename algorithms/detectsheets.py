"""yolso:detectsheets"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingOutputNumber,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterString,
)

from ..core.batch.processes import on_processes
from ..core.batch.run import Request, Summary, run_files, run_web
from ..core.batch.sources import named_source
from ..core.batch.store import description_of
from ..core.errors import LimitError, YolsoError
from ..core.feedback import Feedback
from ..core.results.description import Description
from ..core.results.schema import BOUNDARIES, PARCELS, SHEETS, TREES, UNREAD, WOODLAND
from ..qgis_io.detecting import scan_to_search
from ..qgis_io.geometry import crs_text
from ..qgis_io.learning import torch_python
from ..qgis_io.legend import group_name, layer_name
from ..qgis_io.map_source import MapSource
from ..qgis_io.results import file_of, source_of
from ..qgis_io.styles import style_layer
from .base import Algorithm, Parameters
from .detection_parameters import AREA, add_detection_parameters, area_parameter, detection_options
from .model_parameter import add_model_parameter, model_path
from .outputs import when_loaded

INPUT, LAYERS, FILTER, CRS, OUTPUT = "INPUT", "LAYERS", "FILTER", "CRS", "OUTPUT"
REDO, PRUNE, WITH_PARCELS = "REDO", "PRUNE", "PARCELS"


class DetectSheets(Algorithm):
    """Finds trees and woodland on any number of sheets, and joins them into one GeoPackage
    without seams. Give a folder, which is searched with its sub-folders and zips; or raster
    layers and files; or one web map and an area.

    Save the output to a file. Running again with the same output then carries on after a cancel
    or a crash, and redoes only sheets that are new or changed. Your corrections in it are kept,
    also when you search it all again with another model or other settings.

    A sheet that cannot be read is named at the end and marked in the layer of sheets.
    """

    NAME, TITLE = "detectsheets", "Detect trees and woodland on many sheets"
    _to_show: tuple[Path, Description, tuple[str, ...]] | None = None

    def initAlgorithm(self, configuration: Any = None) -> None:
        folder = Qgis.ProcessingFileParameterBehavior.Folder
        self.add(QgsProcessingParameterFile(INPUT, "Folder of sheets", folder, optional=True))
        self.add(
            QgsProcessingParameterMultipleLayers(
                LAYERS,
                "Or layers, files or a web map",
                Qgis.ProcessingSourceType.Raster,
                optional=True,
            )
        )
        self.add(
            QgsProcessingParameterString(FILTER, "Only sheets named like", optional=True),
            "Part of a name, or a pattern such as se6*.tif.",
        )
        self.add(
            QgsProcessingParameterCrs(CRS, "CRS of sheets that have none", optional=True),
            "EPSG:27700 for Digimap's TIFF and world file pairs.",
        )
        add_model_parameter(self)
        add_detection_parameters(self)
        self.add(
            QgsProcessingParameterBoolean(WITH_PARCELS, "Also trace parcels and boundaries", False),
            "Adds the layers parcels and boundaries. A result that has them keeps them up to date.",
        )
        self.add(
            QgsProcessingParameterBoolean(REDO, "Search again, keeping corrections", False),
            "Brings an earlier result to this model and these settings.",
        )
        self.add(
            QgsProcessingParameterBoolean(
                PRUNE, "Remove results of sheets that are not given", False
            ),
            "Otherwise they stay. Your corrections and checked ground stay in either case.",
            advanced=True,
        )
        output = QgsProcessingParameterFileDestination(OUTPUT, "Result", "GeoPackage (*.gpkg)")
        output.setMetadata({"widget_wrapper": {"dontconfirmoverwrite": True}})
        self.add(output, "An earlier result is resumed, not replaced.")
        self.addOutput(QgsProcessingOutputVectorLayer("TREES", "Trees"))
        self.addOutput(QgsProcessingOutputVectorLayer("WOODLAND", "Woodland"))
        self.addOutput(QgsProcessingOutputNumber("SEARCHED", "Sheets searched in this run"))
        self.addOutput(QgsProcessingOutputNumber("FAILED", "Sheets that could not be read"))

    def before_job(self, parameters: Parameters, context: QgsProcessingContext) -> None:
        layers: list[Any] = self.parameterAsLayerList(parameters, LAYERS, context)
        self._sources = [MapSource(layer) for layer in layers]
        area = self.parameterAsSource(parameters, AREA, context)
        self._area_crs = area.sourceCrs() if area is not None else None

    def job(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: Feedback
    ) -> Parameters:
        model, folder = (
            model_path(self, parameters, context),
            self.parameterAsFile(parameters, INPUT, context),
        )
        output = Path(self.parameterAsFileOutput(parameters, OUTPUT, context))
        self.refuse_unsaved_edits(output)
        web = [source for source in self._sources if source.is_web]
        crs: Any = web[0].crs if web else self._area_crs
        area = area_parameter(self, parameters, AREA, context, crs) if crs is not None else None
        options = detection_options(self, parameters, context, area)
        options = replace(options, parcels=self.parameterAsBool(parameters, WITH_PARCELS, context))
        redo, prune = (self.parameterAsBool(parameters, name, context) for name in (REDO, PRUNE))
        # QGIS names a temporary file after its parameter.
        source = Path(folder).name or next((source.name for source in self._sources), "")
        title = source if output.stem == OUTPUT else output.stem
        request = Request(output, model, options, crs_text(crs) if area else "", redo, prune, title)
        if not web:
            summary = self._run_files(request, folder, parameters, context, feedback)
        elif folder or len(self._sources) > 1:
            raise YolsoError(f"{web[0].name} is a web map, and must be run on its own.")
        elif area is None:
            raise LimitError(f"{web[0].name} is a web map, with no edge to stop at. Set an area.")
        else:
            summary = run_web(
                request, scan_to_search(web[0], model, options, feedback), web[0].address, feedback
            )
        summary.announce(feedback)
        roles = TREES, WOODLAND, SHEETS, *[UNREAD] * bool(summary.unread_ha)
        roles += (BOUNDARIES, PARCELS) * options.parcels
        self._to_show = output, description_of(output), roles
        # A script has only the exit status to go by.
        if summary.failed and QgsApplication.platform() == "qgis_process":
            raise YolsoError(
                f"Failed: {', '.join(name for name, _ in summary.failed)}. "
                f"The rest are in {output}."
            )
        layers = {name.upper(): f"{output}|layername={name}" for name in ("trees", "woodland")}
        return {
            OUTPUT: str(output),
            "SEARCHED": summary.searched,
            "FAILED": len(summary.failed),
            **layers,
        }

    def _run_files(
        self,
        request: Request,
        folder: str,
        parameters: Parameters,
        context: QgsProcessingContext,
        feedback: Feedback,
    ) -> Summary:
        if not (inputs := [*filter(None, [folder]), *(source.path for source in self._sources)]):
            raise YolsoError("Choose a folder of sheets, or some raster layers.")
        return run_files(
            request,
            inputs,
            self.parameterAsString(parameters, FILTER, context).strip(),
            crs_text(self.parameterAsCrs(parameters, CRS, context)),
            feedback,
            pool=partial(on_processes, torch=torch_python()),
            layer_crs={named_source(s.path).path: crs_text(s.crs) for s in self._sources},
        )

    def postProcessAlgorithm(self, context: Any, feedback: Any) -> Parameters:
        """Load the layers, or refresh them if this run resumed a result that is open."""
        if (project := context.project()) is None or self._to_show is None:
            return {}
        output, description, roles = self._to_show
        loaded = [
            layer for layer in project.mapLayers().values() if file_of(layer) == output.absolute()
        ]
        for layer in loaded:
            layer.reload()
            layer.triggerRepaint()
        group = group_name(description, () if loaded else self.groups)
        for role in roles:
            place = f"{output.absolute()}|layername={description.tables[role]}"
            if place not in map(source_of, loaded):
                details = QgsProcessingContext.LayerDetails(role, project)
                context.addLayerToLoadOnCompletion(place, details)
                finish = partial(style_layer, role=role, classes=description.classes(role))
                when_loaded(context, place, layer_name(description, role), role, finish, group)
        return {}
