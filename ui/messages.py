"""Messages in QGIS's bar, which by itself shows only their first line."""

import html
import math
import re
from typing import Any

from qgis.core import Qgis
from qgis.gui import QgsMessageBarItem
from qgis.PyQt.QtCore import QSizeF
from qgis.PyQt.QtWidgets import QTextBrowser

_MOST_LINES = 8


def push_message(bar: Any, message: str, level: Qgis.MessageLevel, seconds: int) -> None:
    message = re.sub(r"SYMBOL_(SIZE|METRES)( \(--[\w-]+\))?", "Symbol size", message)
    item = QgsMessageBarItem("YOLSO", html.escape(message, False), level, seconds)
    text: Any = item.findChild(QTextBrowser)
    most, style = _MOST_LINES * text.fontMetrics().height(), text.styleSheet()

    def fit(size: QSizeF) -> None:
        # QGIS fixes the height in the style sheet, so only that can change it.
        height = min(math.ceil(size.height()), most)
        fitted = f"{style} QTextEdit {{ min-height: {height}px; max-height: {height}px; }}"
        if fitted != text.styleSheet():
            text.setStyleSheet(fitted)

    text.document().documentLayout().documentSizeChanged.connect(fit)
    bar.pushItem(item)
