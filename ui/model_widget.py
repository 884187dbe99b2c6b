"""Puts the list of models into Processing's dialogs, in place of a bare file name."""

from typing import Any

from processing.gui.wrappers import DIALOG_MODELER, WidgetWrapper, dialogTypes
from qgis.gui import QgsGui

from .models import ModelCombo


class ModelWrapper(WidgetWrapper):
    """The older kind of wrapper: one from the C++ registry's factories loses its Python half."""

    def __new__(cls, parameter: Any, dialog: Any, *place: int) -> Any:
        if dialogTypes.get(type(dialog).__name__) != DIALOG_MODELER:
            return super().__new__(cls)
        # The model designer keeps its own widget, which can take another step's output.
        registry: Any = QgsGui.processingGuiRegistry()
        widget = registry.createModelerParameterWidget(
            dialog.model, dialog.childId, parameter, dialog.context
        )
        widget.setDialog(dialog)
        return widget

    def createWidget(self) -> ModelCombo:
        models = ModelCombo()
        models.changed.connect(lambda: self.widgetValueHasChanged.emit(self))
        return models

    def setValue(self, value: Any) -> None:
        self.widget.set_path(value if isinstance(value, str) else "")

    def value(self) -> str | None:
        return self.widget.path() or None
