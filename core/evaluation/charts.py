"""Line charts on the unit square, as SVG that browsers and Qt both draw."""

from collections.abc import Sequence

import numpy as np
import shapely

from ..arrays import Floats
from .ranking import Ranking

WIDTH, HEIGHT = 284, 264
COLOURS = "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"
_ORIGIN, _SPAN = np.array([46, 224]), np.array([226, -214])
_TEXT = 'font-family="sans-serif" font-size="11" fill="#444"'


def precision_recall(rankings: Sequence[Ranking]) -> str:
    """The envelopes, under which the area is AP."""
    lines = []
    for ranking in rankings:
        precision, recall, _ = ranking.curves()
        envelope = np.maximum.accumulate(precision[::-1])[::-1]
        lines.append(_steps(np.r_[0, recall], envelope))
    return _chart(lines, "Recall", "Precision")


def by_threshold(ranking: Ranking, threshold: float, lowest: float) -> str:
    """Precision, recall and F1, with the threshold in use marked."""
    edges = np.r_[ranking.confidence, min(lowest, ranking.confidence.min(initial=1))]
    lines = [_steps(edges, values) for values in ranking.curves()]
    x = _ORIGIN[0] + threshold * _SPAN[0]
    mark = f'<path d="M{x:.1f} {_ORIGIN[1]}v{_SPAN[1]}" stroke="#444" stroke-dasharray="4,3"/>'
    return _chart(lines, "Threshold", "Score", mark)


def _steps(edges: Floats, heights: Floats) -> Floats:
    return np.c_[edges.repeat(2)[1:-1], heights.repeat(2)]


def _chart(lines: Sequence[Floats], across: str, up: str, extra: str = "") -> str:
    parts = [f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>']
    (left, bottom), (width, height) = _ORIGIN, _SPAN
    for tick in np.linspace(0, 1, 6):
        x, y = _ORIGIN + tick * _SPAN
        parts += [
            f'<path d="M{x:.1f} {bottom}v{height}M{left} {y:.1f}h{width}" stroke="#ddd"/>',
            _text(x, bottom + 15, f"{tick:.1f}"),
            _text(left - 6, y + 4, f"{tick:.1f}", "end"),
        ]
    turned = f"translate(12 {bottom + height / 2}) rotate(-90)"
    parts += [_text(left + width / 2, bottom + 33, across), extra]
    parts.append(f'<g transform="{turned}">{_text(0, 0, up)}</g>')
    for index, line in enumerate(lines):
        if len(line):
            drawn = shapely.LineString(_ORIGIN + line * _SPAN).simplify(
                0.2, preserve_topology=False
            )
            points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shapely.get_coordinates(drawn))
            colour = COLOURS[index % len(COLOURS)]
            parts.append(
                f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
            )
    size = f'width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(parts)}</svg>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {_TEXT}>{text}</text>'
