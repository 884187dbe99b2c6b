"""Writes a batch's parcels and boundaries, sheet by sheet, and again only where they changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from ..detection.parcel_features import parcel_features
from ..detection.parcels import Parcel, boundaries_of, cut_parcel
from ..detection.pieces import Piece
from ..features import Feature
from ..feedback import Feedback
from ..network.model import Model
from ..raster.lattice import Lattice
from ..results.corrections import beside_edited
from ..results.origin import is_the_models
from ..results.package import Package, union
from ..results.schema import BOUNDARIES, PARCELS, SHEET_FIELD, TREES, UNREAD, WOODLAND, table
from .ledger import Ledger
from .parcel_pieces import Groups, StoredPieces
from .plan import Plan
from .sources import digest

TABLES = [table(role, (), SHEET_FIELD) for role in (BOUNDARIES, PARCELS)]
_ALL_WRITTEN = ""
"""Stands among the sheets' names until any of them changes."""
_RIM = 1.5
"""In pixels. Pieces end on the grain nearest to the edge of their sheet."""
_ENDLESS = 1 << 48
"""Added to a parcel's number, so that a line beside it is written whole, with its other side."""


def forget_dropped(package: Package) -> None:
    """Call it before `TABLES` are added, so that one which the user dropped is filled again."""
    if PARCELS not in package.description.tables:
        # Sheets may have been searched since, without being traced.
        package.database.execute("DROP TABLE IF EXISTS yolso_piece_sheets")
    elif BOUNDARIES not in package.description.tables:
        _unsign(package)


def _unsign(package: Package) -> None:
    with package.database.transaction():
        package.database.execute("DELETE FROM yolso_piece_sheets WHERE name = ?", (_ALL_WRITTEN,))
        package.database.execute("UPDATE yolso_piece_sheets SET signature = ''")


class Parcels:
    def __init__(self, package: Package, ledger: Ledger, model: Model, lattice: Lattice) -> None:
        self._package, self._execute, self._ledger = package, package.database.execute, ledger
        self._model, self._lattice = model, lattice
        self._pieces = StoredPieces(package.database)
        self._execute(
            "CREATE TABLE IF NOT EXISTS yolso_piece_sheets (name TEXT PRIMARY KEY, signature TEXT)"
        )

    def signatures(self) -> dict[str, str]:
        """For each sheet that has been traced, a digest of what its rows were made from."""
        return dict(self._execute("SELECT name, signature FROM yolso_piece_sheets"))

    def replace(self, sheet: str, pieces: Sequence[Piece]) -> None:
        self._pieces.replace(sheet, pieces)
        self._sign(sheet, "")
        self._execute("DELETE FROM yolso_piece_sheets WHERE name = ?", (_ALL_WRITTEN,))

    def start_again(self, former: Lattice) -> None:
        """The pieces stay, so that a sheet which cannot be read again leaves no gap or overlap."""
        if (former.plane, former.step) != (self._lattice.plane, self._lattice.step):
            self._pieces.move(lambda xy: self._lattice.from_map(former.to_map(xy)))
        _unsign(self._package)

    def join(self, plan: Plan, feedback: Feedback) -> None:
        """Call it once the woods are joined, since it counts trees."""
        signed = self.signatures()
        if _ALL_WRITTEN in signed:
            return
        groups = self._pieces.groups()
        for done, sheet in enumerate(signed):
            feedback.progress(done / len(signed), "Joining parcels")
            with self._package.database.transaction():
                self._write(sheet, signed, groups, plan)
        self._sign(_ALL_WRITTEN, "")

    def _write(self, sheet: str, signed: dict[str, str], groups: Groups, plan: Plan) -> None:
        parcels = groups.written_with(self._pieces.on(sheet))
        own = [piece for parcel in parcels for piece in parcel]
        boxes = self._pieces.bounds_by_sheet(own)
        # A tree by one of these lines may stand nearer to a line between two other pieces.
        spare = np.array([-2, -2, 2, 2]) * self._model.symbol_px
        near = sorted({piece for box in boxes for piece in self._pieces.near(box + spare)})
        numbers = [groups.number(piece) + _ENDLESS * groups.is_endless(piece) for piece in near]
        trees, woods = (self._found(role, boxes) for role in (TREES, WOODLAND))
        signature = digest([own, near, numbers, sorted(trees), sorted(woods)])
        if signature == signed[sheet]:
            return
        features: tuple[list[Feature], list[Feature]] = [], []
        if own:
            pieces = self._pieces.load(near)
            limit, traced = (
                shapely.union_all([plan.limit(shapely.box(*box), among) for box in boxes])
                for among in (None, signed)
            )
            if unread := self._found(UNREAD, boxes):
                limit -= self._lattice.place(union(row.geometry for row in unread.values()))
            outlines = np.array([piece.outline for piece in pieces.values()], object)
            shapely.prepare(limit)
            lines, other_lines = (
                boundaries_of(outlines, np.array(numbers), np.flatnonzero(wanted), limit)
                for wanted in (np.isin(near, own), ~np.isin(near, own))
            )
            fields, fences = (self._edited(role, boxes) for role in (PARCELS, BOUNDARIES))
            radius = self._model.symbol_px / 2
            shapes = [
                replace(parcel, outline=part)
                for parcel in _joined(parcels, pieces, groups, limit, traced)
                for part in beside_edited(parcel.outline, fields, radius)
            ]
            lines = [part for line in lines for part in beside_edited(line, fences, radius)]
            found = list(trees.values()), list(woods.values())
            features = parcel_features(
                shapes, lines, *found, self._model, self._lattice, other_lines
            )
        for role, new in zip((PARCELS, BOUNDARIES), features, strict=True):
            rows = [Feature(each.geometry, each.fields | {"sheet": sheet}) for each in new]
            self._ledger.rewrite(f"{role} {sheet}", role, rows)
        self._sign(sheet, signature)

    def _found(self, role: str, boxes: Sequence[Sequence[float]]) -> dict[int, Feature]:
        found: dict[int, Feature] = {}
        for box in boxes:
            found |= self._package.rows(role, self._around(box))
        return found

    def _around(self, box: Sequence[float]) -> Sequence[float]:
        around = shapely.box(*box).buffer(self._model.symbol_px, join_style="mitre")
        return shapely.transform(around, self._lattice.to_map).bounds

    def _edited(self, role: str, boxes: Sequence[Sequence[float]]) -> Any:
        rows = self._found(role, boxes).values()
        shapes = [row.geometry for row in rows if not is_the_models(row)]
        for box in boxes:
            shapes += self._package.removed((role, role), self._around(box))
        return shapely.STRtree(self._lattice.place(np.array(shapes, object)))

    def _sign(self, sheet: str, signature: str) -> None:
        self._execute("INSERT OR REPLACE INTO yolso_piece_sheets VALUES (?, ?)", (sheet, signature))


def _joined(
    parcels: Sequence[Sequence[int]],
    pieces: dict[int, Piece],
    groups: Groups,
    limit: Any,
    traced: Any,
) -> list[Parcel]:
    """`traced` is the part of `limit` on sheets that did not fail."""
    inner = traced.buffer(-_RIM, join_style="mitre")
    shapely.prepare(inner)
    return [
        replace(
            part,
            whole=part.whole and not groups.is_endless(ids[0]) and inner.contains(part.outline),
        )
        for ids in parcels
        for part in cut_parcel([pieces[number].outline for number in ids], limit)
    ]
