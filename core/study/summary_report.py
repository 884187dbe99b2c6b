"""A summary as one HTML file: a map, a chart, the table and a paragraph to quote."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import shapely

from ..errors import OutputError
from ..feedback import Feedback
from ..files import check_writable, replacing
from ..html_page import Html, cards, caution, small, table, tag, write_page
from ..results.words import TREE, counted, plural
from ..results.writing import Output, check_output
from ..vectors import write_tables
from . import wording
from .covers import WOODLAND
from .estimator import FEWEST_SQUARES
from .figures import DOT, NO_DATA, Map, bars, figure
from .summary import Summary
from .wording import hectares, listed, number, per_cent

MAKER = "summarise"
GREENS = "#edf8e9", "#bae4b3", "#74c476", "#31a354", "#006d2c"
_TREE, _WOOD, _GROUND = "#0072b2", "#74c476", "#fbf9f0"
_MOST_BARS, _MOST_ROWS = 20, 2000
_MEASURES = {
    "trees_km2": "Trees per mapped km²",
    "trees": "Trees",
    "woodland_pc": "Woodland, per cent of mapped ground",
    "woodland_ha": "Hectares of woodland",
}
_COLUMNS: dict[str, tuple[str, Callable[[float | None], str]]] = {
    "mapped_ha": ("Mapped ha", hectares),
    "mapped_pc": ("Mapped %", number),
    "checked_ha": ("Checked ha", hectares),
    "trees": ("Trees", number),
    "trees_km2": ("Per km²", number),
    "trees_boundary": ("On boundaries", number),
    "woodland_ha": ("Woodland ha", hectares),
    "orchard_ha": ("Orchard ha", hectares),
    "other_ha": ("Other ha", hectares),
    "boundary_km": ("Boundary km", hectares),
}


def check_spreadsheet(path: Path) -> None:
    """Call it before the job. Under any other name, GDAL would make a folder."""
    if path.suffix.lower() != ".csv":
        raise OutputError(f"The name of the spreadsheet, {path}, must end in .csv.")
    check_writable(path)


@contextmanager
def publishing(
    summary: Summary,
    report: Path | None,
    spreadsheet: Path | None,
    feedback: Feedback,
    logged: bool = True,
) -> Iterator[str]:
    """Write the layer in the block: the other files follow only if that succeeds.

    Yields the findings in words, which also go to the log if `logged`.
    """
    corrected = _corrected(summary)
    # They are made first, so that cancelling at any moment leaves all of the files or none.
    with ExitStack() as staged:
        if spreadsheet:
            rows = summary.table(False, feedback)
            check_output(Output(spreadsheet, {MAKER: rows}, "CSV"), MAKER)
            write_tables(staged.enter_context(replacing(spreadsheet)), [rows], "", "CSV")
        if report:
            write_report(staged.enter_context(replacing(report)), summary, feedback)
        feedback.check()
        yield " ".join([headline(summary), *corrected, *summary.cautions])
    if logged:
        wording.log(feedback, summary.cautions, [headline(summary), *corrected])


def write_report(path: Path, summary: Summary, feedback: Feedback) -> None:
    survey = summary.survey
    subjects = [plural(survey.noun)] * bool(survey.trees) + ["woodland"] * bool(survey.woodland)
    write_page(
        path,
        "summary",
        f"{listed(subjects).capitalize()}: {survey.title}",
        tag("p", headline(summary)),
        *map(caution, summary.cautions),
        _cards(summary),
        *(tag("p", words) for words in _corrected(summary)),
        *_pictures(summary, feedback),
        *_table(summary),
        tag("div", tag("h2", "Methods"), tag("p", methods(summary)), class_="whole"),
    )


def headline(summary: Summary) -> str:
    value, held = summary.value, []
    if summary.columns["mapped_pc"][-1] == 0:
        return "None of this ground is mapped."
    if (trees := value("trees")) is not None:
        held.append(counted(trees, summary.survey.noun))
        # A tree that the user added may have no setting.
        if placed := (hedged := value("trees_boundary") or 0) + (value("trees_open") or 0):
            held[-1] += f" ({per_cent(hedged, placed)} on boundaries)"
    if value("woodland_ha") is not None:
        held.append(f"{hectares(value('woodland_ha'))} ha of woodland")
    if value("orchard_ha"):
        held.append(f"{hectares(value('orchard_ha'))} ha of orchards")
    mapped = value("mapped_ha")
    where = f"The {hectares(mapped)} ha of mapped ground show" if mapped else "There are"
    return f"{where} {listed(held) or 'no figures'}."


def methods(summary: Summary) -> str:
    survey, value = summary.survey, summary.value
    kinds = ["symbols" if survey.noun != TREE else "tree symbols"] * bool(survey.trees) + [
        "wooded areas"
    ] * bool(survey.woodland)
    said = [f"{listed(kinds).capitalize()} were {wording.source_of(survey)}."]
    if mapped := value("mapped_ha"):
        said.append(
            f"The figures cover {hectares(mapped)} ha of searched map; ground that was not "
            "searched is treated as no data."
        )
        if (checked := value("checked_ha")) is None:
            said.append("How much of it was checked against the map is not recorded.")
        elif checked:
            share = per_cent(checked, mapped)
            said.append(f"Of this, {hectares(checked)} ha ({share}) were checked against the map.")
        else:
            said.append("None of it has been checked against the map.")
    elif not summary.searched:
        said.append("The searched ground is not known, so all features were counted.")
    if summary.progress and summary.progress.totals[0]:
        said += [wording.sample_method(summary.progress), *_corrected(summary)]
    if classes := [name for name in summary.tree_classes if name]:
        said.append(f"The {plural(survey.noun)} are of these classes: {listed(classes)}.")
    if classes := [n for n, cover in summary.covers.items() if n and cover == WOODLAND]:
        said.append(f"Woodland is {listed(classes)}; orchards and other classes are kept apart.")
    return " ".join([*said, wording.symbols_caveat(survey)])


def main_measure(summary: Summary) -> tuple[str, str]:
    """The column that a map of the zones shows, and its title."""
    known = (name for name in _MEASURES if summary.value(name) is not None)
    return (name := next(known, "trees")), _named(summary, _MEASURES[name])


def class_limits(summary: Summary, column: str) -> list[float]:
    """Round figures that divide the zones into up to five classes of about equal number."""
    values = summary.columns[column][:-1]
    if not len(values := values[np.isfinite(values)]):
        return []
    inner = {float(f"{limit:.2g}") for limit in np.quantile(values, (0.2, 0.4, 0.6, 0.8))}
    low, high = np.floor(values.min()), np.ceil(values.max())
    return [float(low), *sorted(limit for limit in inner if low < limit < high), float(high)]


def shades(limits: Sequence[float]) -> Sequence[str]:
    count = max(len(limits) - 1, 0)
    return GREENS[(len(GREENS) - count) // 2 :][:count]


def _corrected(summary: Summary) -> list[str]:
    progress = summary.progress
    return [wording.sample_result(progress, summary.survey.noun)] if progress else []


def _named(summary: Summary, heading: str) -> str:
    """One of the headings above, for a result that may be of wells."""
    things = plural(summary.survey.noun)
    return heading.replace("trees", things).replace("Trees", things.capitalize())


def _cards(summary: Summary) -> Html:
    shown = {
        "trees": plural(summary.survey.noun),
        "trees_km2": "per mapped km²",
        "woodland_ha": "ha of woodland",
        "orchard_ha": "ha of orchards",
        "mapped_ha": "ha mapped",
        "checked_ha": "ha checked",
    }
    if not summary.value("orchard_ha"):
        del shown["orchard_ha"]
    known = (name for name in shown if summary.value(name) is not None)
    figures = [(_COLUMNS[name][1](summary.value(name)), shown[name]) for name in known]
    total, low, high = (summary.value(f"trees_{part}") for part in ("est", "low", "high"))
    if total is not None:
        figures.insert(1, (number(total), f"once corrected (95%: {low:,} to {high:,})"))
    return cards(figures)


def _pictures(summary: Summary, feedback: Feedback) -> Iterator[Html]:
    shapes = summary.zones.shapes
    # A whole country's parishes would dwarf the few that are mapped.
    mapped = np.flatnonzero(summary.columns["mapped_pc"][:-1] != 0)
    if not np.isfinite(bounds := shapely.total_bounds([None, *shapes[mapped]])).all():
        return
    drawn = Map(bounds, "m" if summary.plane.georeferenced else "px", feedback)
    drawn.areas(shapes, NO_DATA)
    drawn.clip_to([summary.searched.union()] if summary.searched else [shapely.box(*bounds)])
    unmapped = [(NO_DATA, "not mapped")] if (summary.columns["mapped_pc"] < 99.5).any() else []
    column, title = main_measure(summary)
    if len(shapes) > 1:
        key = list(_shade(drawn, summary, column))
    else:
        title, key = "Map", [(_TREE, summary.survey.noun, DOT)] * bool(summary.survey.trees)
        key += [(_WOOD, "woodland")] * bool(summary.survey.woodland)
        zone = summary.ground.where(summary.ground.owners == 0)
        drawn.areas(shapes, _GROUND, clipped=True)
        drawn.areas(zone.within(summary.woodland).shapes, _WOOD)
        trees = summary.trees[zone.holds(summary.trees)]
        drawn.dots(trees, _TREE, len(trees))
    drawn.areas(shapes if len(mapped) <= _MOST_ROWS else [], "none", "#555")
    if len(shapes) > 1 and len(mapped) <= _MOST_BARS:
        inside, labels = shapely.point_on_surface(shapes[mapped]), summary.zones.labels()
        drawn.names(shapely.get_coordinates(inside), [labels[zone] for zone in mapped])
    yield figure(title, drawn.drawing(f"Map: {title}"), key + unmapped)
    if len(shapes) > 1:
        yield from _zone_chart(summary, column, title)
    for title, classes, words in (
        (_named(summary, "Trees by class"), summary.tree_classes, number),
        ("Hectares by class", summary.area_classes, hectares),
    ):
        values = {name or "no class": summary.value(column) for name, column in classes.items()}
        ranked = sorted(((v, name) for name, v in values.items() if v), reverse=True)
        if rows := [(name, value, words(value), GREENS[3]) for value, name in ranked]:
            yield figure(title, bars(rows, title))


def _shade(drawn: Map, summary: Summary, column: str) -> Iterator[tuple[str, ...]]:
    values, limits = summary.columns[column][:-1], class_limits(summary, column)
    ranks = np.searchsorted(limits[1:-1], values)
    for rank, colour in enumerate(shades(limits)):
        shaded = summary.zones.shapes[(ranks == rank) & np.isfinite(values)]
        drawn.areas(shaded, colour, clipped=True)
        yield colour, f"{limits[rank]:,.10g} to {limits[rank + 1]:,.10g}"


def _zone_chart(summary: Summary, column: str, title: str) -> Iterator[Html]:
    values, labels = summary.columns[column][:-1], summary.zones.labels()
    known = [zone for zone in np.argsort(-values, kind="stable") if np.isfinite(values[zone])]
    words = number if column.startswith("trees") else hectares
    rows = []
    for zone in known[:_MOST_BARS]:
        share = summary.columns["mapped_pc"][zone]
        part = f" ({per_cent(share, 100)} mapped)" if share < 95 else ""
        rows.append(
            (labels[zone], values[zone], words(values[zone]) + part, GREENS[3 - bool(part)])
        )
    if rows:
        title += f": the highest {_MOST_BARS}" if known[_MOST_BARS:] else ", by zone"
        yield figure(title, bars(rows, title))


def _table(summary: Summary) -> Iterator[Html]:
    labels, count = summary.zones.labels(), len(summary.zones.shapes)
    needless = {"mapped_pc"} if (summary.columns["mapped_pc"] > 99.5).all() else set()
    needless |= {name for name in ("other_ha",) if not summary.value(name)}
    names = [n for n in _COLUMNS if summary.value(n) is not None and n not in needless]
    places = {n: 0 if _COLUMNS[n][1] is number else 1 + (summary.value(n) < 100) for n in names}
    corrected = "trees_est" in summary.columns and np.isfinite(summary.columns["trees_est"]).any()

    def row(label: str, zone: int) -> list[str]:
        cells = [label, *(number(summary.value(name, zone), places[name]) for name in names)]
        total, low, high = (summary.value(f"trees_{n}", zone) for n in ("est", "low", "high"))
        interval = "–" if total is None else f"{total:,} ({low:,}–{high:,})"
        return cells + [interval] * bool(corrected)

    mapped_first = np.argsort(summary.columns["mapped_pc"][:-1] == 0, kind="stable")
    rows = [row(labels[zone], zone) for zone in mapped_first[:_MOST_ROWS]]
    head = ["Zone", *(_COLUMNS[n][0] for n in names), *["Corrected trees (95%)"] * bool(corrected)]
    yield tag("h2", "Table")
    yield table(
        [_named(summary, title) for title in head],
        rows + [row(tag("b", "Total"), -1)] * (count > 1),
    )
    notes = ["A dash is no data."]
    if count > 1:
        notes.append("Ground that several zones share counts in each, and once in the last row.")
    if corrected and count > 1:
        notes.append(f"A zone's own corrected total needs {FEWEST_SQUARES} squares of the sample.")
    if count > _MOST_ROWS:
        notes.append(f"These are the first {_MOST_ROWS:,} of {count:,} zones; the layer has all.")
    yield small(" ".join(notes))
