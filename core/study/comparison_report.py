"""A comparison in words, and as one HTML file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import shapely

from ..arrays import Floats
from ..feedback import Feedback
from ..files import replacing
from ..html_page import Html, cards, caution, table, tag, write_page
from ..results.words import counted, plural
from . import wording
from .comparison import TREE_CHANGES, WOOD_CHANGES, Comparison
from .figures import DOT, Map, bars, figure
from .matching import NO_MATCH
from .wording import hectares, number, per_cent

COLOURS = dict(zip(TREE_CHANGES, ("#009e73", "#d55e00", "#0072b2", "#999999"), strict=True))
_WASHES = dict(zip(WOOD_CHANGES, ("#a6ddce", "#f0c7a6", "#a6cee4"), strict=True))
_COMPASS = "north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"


def figures(comparison: Comparison) -> dict[str, float | bool | None]:
    """The headline, by the names of the algorithm's outputs."""
    trees, shifts = comparison.trees, _shifts(comparison)
    east, north = (None, None) if shifts is None else np.median(shifts, axis=0).round(2).tolist()
    return {
        **{change: trees.count(change) if trees else None for change in TREE_CHANGES},
        **{f"{change}_ha": comparison.hectares(change) for change in WOOD_CHANGES},
        "by_chance": round(trees.chance, 1) if trees else None,
        "aligned": shifts is not None,
        "shift_east": east,
        "shift_north": north,
        "tolerance_used": round(comparison.alignment.tolerance, 2) if trees else None,
    }


def cautions(comparison: Comparison) -> list[str]:
    said, alignment, trees = [], comparison.alignment, comparison.trees
    if _shifts(comparison) is None and comparison.settings.farthest:
        said.append(
            "The data give no reliable alignment: the two dates are not aligned, and were "
            "compared as they lie. Either too little has survived to tell, or they are over "
            f"{comparison.settings.farthest:g} m apart. Do not read the matches as survivors."
        )
        said += _woods_alone(comparison)
    elif trees and alignment.reliable and alignment.share < 0.8:
        said.append(
            f"The displacement could be measured among only {alignment.share:.0%} of the old "
            "trees. Elsewhere the nearest measure was used, and survivors may show as lost."
        )
    if trees and alignment.reliable and trees.chance > trees.count("kept") / 3:
        said.append("Chance alone would give over a third of the matches.")
    return said + comparison.cautions


def findings(comparison: Comparison) -> list[str]:
    said = []
    if trees := comparison.trees:
        kept, lost, new, hidden = map(trees.count, TREE_CHANGES)
        followed = counted(kept + lost, f"old {comparison.old.survey.noun}")
        said.append(
            f"Of {followed} that can be followed, {kept:,} "
            f"({per_cent(kept, kept + lost)}) are kept and {lost:,} lost. New ones number "
            f"{new:,}. About {trees.chance:,.0f} of the matches would be expected by chance."
        )
        if hidden:
            said.append(f"In the other date's woodland, and so neither lost nor new: {hidden:,}.")
    if comparison.hectares("kept") is not None:
        kept_ha, lost_ha, new_ha = (hectares(comparison.hectares(c)) for c in WOOD_CHANGES)
        said.append(f"Of the woodland, {kept_ha} ha are kept, {lost_ha} ha lost, {new_ha} ha new.")
    if (shifts := _shifts(comparison)) is not None:
        east, north = np.median(shifts, axis=0)
        low, high = np.quantile(np.hypot(*shifts.T), (0.05, 0.95))
        way = _COMPASS[round(np.arctan2(east, north) / (np.pi / 4)) % 8]
        said.append(
            f"The new survey lies {np.hypot(east, north):.1f} m {way} of the old at the median, "
            f"and between {low:.1f} and {high:.1f} m from it in nine places out of ten."
            if high >= 0.5
            else "The two surveys lie within half a metre of each other."
        )
    return said


def methods(comparison: Comparison) -> str:
    old, new, alignment = comparison.old.survey, comparison.new.survey, comparison.alignment
    said = [
        f"The old features were {wording.source_of(old)}.",
        f"The new ones were {wording.source_of(new)}.",
    ]
    if comparison.ground is None:
        said.append("The ground that each covers is not known, so all features were compared.")
    elif comparison.plane.georeferenced:
        area = comparison.plane.hectares(np.array([comparison.ground]))[0]
        said.append(f"They were compared over the {hectares(area)} ha that both cover.")
    if alignment.reliable:
        said.append(
            "The displacement between them was estimated from the trees themselves, by voting and "
            "robust local regression, and removed. It includes the step from the centre of a "
            f"symbol to its trunk, and leaves pairs scattered by {alignment.noise:.1f} m."
        )
    elif _shifts(comparison) is None:
        said += _woods_alone(comparison) or ["No displacement was removed."]
    else:
        said.append("The displacement was estimated from woods of unchanged outline, and removed.")
    if comparison.trees:
        said.append(
            f"Trees were matched one to one within {alignment.tolerance:.1f} m. A match is a tree "
            "in the same place, not proof of the same tree; matches by chance were estimated by "
            "sliding each old tree along its row."
        )
    if comparison.patches is not None:
        said.append(
            "Orchards and other classes are not woodland. Where a wood's edge moved by less than "
            f"{comparison.settings.sliver:g} m, it was taken as unchanged."
        )
    return " ".join(said + [wording.symbols_caveat(old)] * bool(old.model or new.model))


@contextmanager
def publishing(
    comparison: Comparison, report: Path | None, feedback: Feedback, logged: bool = True
) -> Iterator[str]:
    """Write the layers in the block: the report follows only if that succeeds.

    Yields the findings in words, which also go to the log if `logged`.
    """
    warnings, found = cautions(comparison), findings(comparison)
    with ExitStack() as staged:
        if report:
            write_report(staged.enter_context(replacing(report)), comparison, feedback)
        feedback.check()
        yield " ".join(found + warnings)
    if logged:
        wording.log(feedback, warnings, found)


def write_report(path: Path, comparison: Comparison, feedback: Feedback) -> None:
    shown, things = figures(comparison), plural(comparison.old.survey.noun)
    headline = [(number(shown[c]), f"{things} {c}") for c in WOOD_CHANGES if comparison.trees]
    headline += [
        (hectares(shown[f"{change}_ha"]), f"ha of woodland {change}")
        for change in WOOD_CHANGES
        if shown[f"{change}_ha"] is not None
    ]
    write_page(
        path,
        "comparison",
        f"Change from {comparison.old.survey.title} to {comparison.new.survey.title}",
        *map(caution, cautions(comparison)),
        cards(headline),
        tag("p", " ".join(findings(comparison))),
        *_map(comparison, feedback),
        *_trees(comparison),
        tag("div", tag("h2", "Methods"), tag("p", methods(comparison)), class_="whole"),
    )


def _shifts(comparison: Comparison) -> Floats | None:
    """From the old survey to the new. Trees that could not be aligned are not moved at all."""
    trees = comparison.trees
    shifts = trees.shift if trees else comparison.wood_shifts
    if shifts is None or (trees and not comparison.alignment.reliable):
        return None
    shifts = shifts[np.isfinite(shifts[:, 0])]
    return shifts if len(shifts) else None


def _woods_alone(comparison: Comparison) -> list[str]:
    """Where the trees give no alignment, woods of unchanged outline may still give their own."""
    if comparison.wood_shifts is None or comparison.alignment.reliable:
        return []
    metres = np.nanmedian(np.hypot(*comparison.wood_shifts.T))
    return [f"Only the woods were moved, by {metres:.1f} m, to fit those of unchanged outline."]


def _map(comparison: Comparison, feedback: Feedback) -> Iterator[Html]:
    trees, patches = comparison.trees, comparison.patches or []
    shapes = [comparison.ground, *(patch.shape for patch in patches)]
    if trees and len(trees.xy):
        shapes.append(shapely.box(*trees.xy.min(axis=0), *trees.xy.max(axis=0)))
    if not any(shapes):
        return
    unit = "m" if comparison.plane.georeferenced else "px"
    drawn = Map(shapely.total_bounds(shapes), unit, feedback)
    drawn.areas([comparison.ground], "#fbf9f0", "#555")
    key: list[tuple[str, ...]] = []
    for change in WOOD_CHANGES if patches else ():
        drawn.areas([patch.shape for patch in patches if patch.change == change], _WASHES[change])
        key.append((_WASHES[change], f"woodland {change}"))
    for code, change in reversed(list(enumerate(TREE_CHANGES))):
        if trees and trees.count(change):
            drawn.dots(trees.xy[trees.change == code], COLOURS[change], len(trees.xy))
            key.insert(
                0,
                (COLOURS[change], f"{comparison.old.survey.noun} {change.replace('_', ' ')}", DOT),
            )
    yield figure("Map", drawn.drawing("Map of what was kept, lost and new"), key)


def _trees(comparison: Comparison) -> Iterator[Html]:
    if not (trees := comparison.trees):
        return
    rows = [(c.replace("_", " "), trees.count(c), COLOURS[c]) for c in TREE_CHANGES]
    rows.insert(1, ("of those, by chance", round(trees.chance), _WASHES["kept"]))
    title = f"{plural(comparison.old.survey.noun).capitalize()} by change"
    yield figure(title, bars([(n, v, f"{v:,}", c) for n, v, c in rows], title))
    old, lines = comparison.old.trees, []
    followed = (trees.old != NO_MATCH) & (trees.change < 2)
    for kind in (old.classes, old.settings) if old else ():
        codes = kind.codes[trees.old[followed]]
        every = np.bincount(codes, minlength=len(kind.names))
        kept = np.bincount(codes[trees.change[followed] == 0], minlength=len(kind.names))
        for at in np.argsort(-every, kind="stable")[:12]:
            if every[at] and kind.names[at]:
                counts = map(number, (every[at], kept[at], every[at] - kept[at]))
                lines.append([kind.names[at], *counts, per_cent(kept[at], every[at])])
    if lines:
        head = "Old class or setting", "Followed", "Kept", "Lost", "Share kept"
        yield tag("div", table(head, lines), class_="whole")
