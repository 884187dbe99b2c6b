"""Chooses among the project's results and a batch's sheets. Hidden while there is no choice."""

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QComboBox, QFormLayout, QWidget

from ..review.desk import Desk
from ..review.sheets import Sheets
from ..widgets import action, narrow, row, tool_button


class ResultChoice(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self._desk = desk
        self._listed: Sheets | None = None
        self.results, self.sheets = narrow(QComboBox(), "Layers"), narrow(QComboBox(), "Sheet")
        self.sheets.setEditable(True)
        self.sheets.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.sheets.completer().setFilterMode(Qt.MatchFlag.MatchContains)
        self.sheets.completer().setCompletionMode(
            self.sheets.completer().CompletionMode.PopupCompletion
        )
        self.next_sheet = action(self, "mActionArrowRight", "Next sheet", self._turn)
        self._sheet_row = QWidget()
        self._sheet_row.setLayout(row(self.sheets, tool_button(self.next_sheet), stretch=(0,)))
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.addRow("Layers", self.results)
        self._form.addRow("Sheet", self._sheet_row)
        self.results.activated.connect(lambda index: desk.open(desk.results[index]))
        self.sheets.activated.connect(lambda index: desk.turn_to(self.sheets.itemText(index)))
        desk.listed.connect(self._refresh)
        desk.switched.connect(self._refresh)
        self._refresh()

    def _turn(self) -> None:
        self._desk.turn_to(
            self.sheets.itemText((self.sheets.currentIndex() + 1) % self.sheets.count())
        )

    def _refresh(self) -> None:
        desk, runs = self._desk, [result.run for result in self._desk.results]
        self.results.clear()
        self.results.addItems([result.anchor.name() for result in desk.results])
        run = desk.review and desk.review.result.run
        self.results.setCurrentIndex(runs.index(run) if run in runs else -1)
        if desk.sheets is not self._listed:
            self._listed = desk.sheets
            self.sheets.clear()
            self.sheets.addItems(desk.sheets.names if desk.sheets else [])
        if desk.sheets:
            self.sheets.setCurrentIndex(desk.sheets.names.index(desk.sheets.in_hand))
        choices = {self.results: len(runs) > bool(desk.review), self._sheet_row: bool(desk.sheets)}
        for field, shown in choices.items():
            field.setVisible(shown)
            self._form.labelForField(field).setVisible(shown)
        self.setVisible(any(choices.values()))
