"""Writes tables to an algorithm's outputs, and names and styles the layers that QGIS loads."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFeatureSink,
    QgsVectorFileWriter,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QMetaType

from ..core.errors import OutputError
from ..core.features import Table
from ..core.files import check_writable, output_errors, same_file
from ..core.results.database import Database
from ..core.results.description import Description
from ..core.results.schema import TABLES
from ..core.results.writing import GEOPACKAGE, Output, check_output, layer_sources, write_outputs
from ..core.vectors import read_features
from ..qgis_io import styles
from ..qgis_io.geometry import crs_text, from_shapely
from ..qgis_io.legend import group_name, layer_name
from ..qgis_io.results import attach_description, tag
from .base import Algorithm, Parameters

_TYPES = {
    str: QMetaType.Type.QString,
    float: QMetaType.Type.Double,
    int: QMetaType.Type.LongLong,
    bool: QMetaType.Type.Bool,
    date: QMetaType.Type.QDate,
    datetime: QMetaType.Type.QDateTime,
}
_GEOPACKAGE_LAYER = re.compile(r"""ogr:dbname='(.+)' table="(.+)\"""")


class Outputs:
    """Make it before the job, so that an output that cannot be written fails at once.

    `names` are parameters. Given with empty tables, what they would replace is checked then too.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        parameters: Parameters,
        context: QgsProcessingContext,
        names: Sequence[str] | Mapping[str, Table],
    ) -> None:
        self._algorithm, self._parameters, self._context = algorithm, parameters, context
        self._files: dict[str, Path] = {}
        self._table_names: dict[str, str] = {}
        self._description = Description(algorithm.NAME, reviewable=False)
        self._searched: Any = None
        self.results: Parameters = {}
        for name in names:
            destination = self._destination(name)
            if inside := _GEOPACKAGE_LAYER.match(destination):
                self._files[name], self._table_names[name] = Path(inside[1]).absolute(), inside[2]
            elif destination and not re.match(
                rf"\w\w+:|{QgsProcessing.TEMPORARY_OUTPUT}$", destination
            ):
                path = Path(destination).absolute()
                self._files[name] = path if path.suffix else path.with_suffix(".gpkg")
        for path in self._files.values():
            if not (driver := _driver(path)):
                raise OutputError(f"Cannot write {path}: {path.suffix} is not a vector format.")
            if driver != GEOPACKAGE and list(self._files.values()).count(path) > 1:
                raise OutputError(
                    f"{path} is named for two outputs. Only a GeoPackage can hold both."
                )
            algorithm.refuse_unsaved_edits(path)
            check_writable(path)
        for output in self._in_files(names) if isinstance(names, Mapping) else ():
            check_output(output, algorithm.NAME)

    def write(
        self,
        tables: Mapping[str, Table],
        crs: QgsCoordinateReferenceSystem,
        result: Description | None = None,
        searched: Any = None,
    ) -> Parameters:
        """QGIS's sinks write a file in place. Ours are staged, so a failure spoils none.

        Tables that are a result, which the dock may review, come with its description.
        """
        self._description, self._searched = result or self._description, searched
        for name in tables.keys() - self._files.keys():
            self._to_sink(name, tables[name], crs)
        outputs = self._in_files(tables)
        write_outputs(outputs, crs_text(crs), self._description, searched)
        sources = {output.path: layer_sources(output) for output in outputs}
        for name in tables.keys() & self._files.keys():
            self.results[name] = sources[self._files[name]][self._name_of(name, tables[name])]
            if project := getattr(self._parameters[name], "destinationProject", None):
                details = QgsProcessingContext.LayerDetails(name, project, name)
                self._context.addLayerToLoadOnCompletion(self.results[name], details)
        return self.results

    def rows_replaced(self, name: str, table: Table, source: str) -> int:
        """How many rows the layer at `source` has, unfiltered, if this output is that layer."""
        path, (file, *options) = self._files.get(name), source.split("|")
        if not (path and same_file(file, path)):
            return 0
        if _driver(path) != GEOPACKAGE:
            return len(read_features(path)[0])
        with output_errors(path), closing(Database(path)) as database:
            layers = database.layers()
        own = self._name_of(name, table)
        is_same = f"layername={own}" in options or layers == [own]
        return len(read_features(path, own)[0]) if is_same else 0

    def is_wanted(self, name: str) -> bool:
        return bool(self._destination(name))

    def is_spreadsheet(self, name: str) -> bool:
        return name in self._files and _driver(self._files[name]) in ("CSV", "XLSX")

    def insist_on(self, name: str, beside: str) -> None:
        """If it was not asked for, make an output temporary, and load it if `beside` is loaded."""
        if not self.is_wanted(name):
            project = getattr(self._parameters.get(beside), "destinationProject", None)
            temporary = QgsProcessingOutputLayerDefinition(QgsProcessing.TEMPORARY_OUTPUT, project)
            self._parameters = self._parameters | {name: temporary}

    def present(self, name: str, role: str, raster_id: str = "") -> None:
        """Name and style a layer of the result that was written, and make it known as one."""
        description, searched = self._description, self._searched

        def make_known(layer: Any) -> None:
            attach_description(layer, description, searched)
            tag(layer, role, description.id, raster_id)

        def finish(layer: Any) -> None:
            styles.style_layer(layer, role, description.classes(role))
            make_known(layer)

        if place := self.results.get(name):
            # A script or a model gets this very layer, and QGIS does not load it.
            if (temporary := self._context.getMapLayer(place)) is not None:
                make_known(temporary)
            group = group_name(description, self._algorithm.groups)
            when_loaded(self._context, place, layer_name(description, role), role, finish, group)

    def _in_files(self, tables: Mapping[str, Table]) -> list[Output]:
        by_file: dict[Path, dict[str, Table]] = defaultdict(dict)
        for name, table in tables.items():
            if path := self._files.get(name):
                if (own := self._name_of(name, table)).casefold() in map(
                    str.casefold, by_file[path]
                ):
                    raise OutputError(f"The table {own} of {path} is named for two outputs.")
                by_file[path][own] = table
        return [Output(path, named, _driver(path)) for path, named in by_file.items()]

    def _name_of(self, name: str, table: Table) -> str:
        return self._table_names.get(name, table.name)

    def _destination(self, name: str) -> str:
        value: Any = self._parameters.get(name)
        value = value.sink if isinstance(value, QgsProcessingOutputLayerDefinition) else value
        if hasattr(value, "valueAsString"):
            value = value.valueAsString(self._context.expressionContext())[0]
        return str(value or "")

    def _to_sink(self, name: str, table: Table, crs: QgsCoordinateReferenceSystem) -> None:
        fields = QgsFields()
        for field, kind in table.fields.items():
            fields.append(QgsField(field, _TYPES[kind]))
        shape = getattr(Qgis.WkbType, table.shape)
        sink, place = self._algorithm.parameterAsSink(
            self._parameters, name, self._context, fields, shape, crs
        )
        if sink is None:
            return
        for feature in table.features:
            row = QgsFeature(fields)
            if feature.geometry is not None:
                geometry = from_shapely(feature.geometry)
                if table.shape.startswith("Multi"):
                    geometry.convertToMultiType()
                row.setGeometry(geometry)
            row.setAttributes([feature.fields.get(field) for field in table.fields])
            if not sink.addFeature(row, QgsFeatureSink.Flag.FastInsert):
                raise OutputError(f"Cannot write {name}: {sink.lastError()}")
        if not sink.flushBuffer():
            raise OutputError(f"Cannot write {name}: {sink.lastError()}")
        self.results[name] = place


def add_table_output(algorithm: Algorithm, name: str, role: str, optional: bool = False) -> None:
    kinds, definition = Qgis.ProcessingSourceType, TABLES[role]
    shape = {"Point": kinds.VectorPoint, "MultiPolygon": kinds.VectorPolygon}.get(
        definition.shape, kinds.VectorLine
    )
    algorithm.add(
        QgsProcessingParameterFeatureSink(
            name, definition.title, shape, None, optional, not optional
        )
    )


class _Finisher(QgsProcessingLayerPostProcessorInterface):
    """QGIS calls it on the main thread, once the layer is loaded."""

    def __init__(self, finish: Callable[[Any], None]) -> None:
        super().__init__()
        self._finish = finish

    def postProcessLayer(self, layer: Any, context: Any, feedback: Any) -> None:
        self._finish(layer)


def when_loaded(
    context: QgsProcessingContext,
    place: str,
    title: str,
    role: str,
    finish: Callable[[Any], None],
    group: str = "",
) -> None:
    """Name and finish the layer at `place`, if QGIS is going to load it."""
    if context.willLoadLayerOnCompletion(place):
        details, finisher = context.layerToLoadOnCompletionDetails(place), _Finisher(finish)
        details.name, details.forceName, details.groupName = title, True, group
        details.layerSortKey = {"trees": 3, "candidates": 2, "woodland": 1, "map": -1}.get(role, 0)
        details.setPostProcessor(finisher)
        # Otherwise Python would collect it along with `details`, before QGIS calls it.
        sip.transferto(finisher, finisher)


def _driver(path: Path) -> str:
    return QgsVectorFileWriter.driverForExtension(path.suffix.lower())
