"""COCO: a PNG for each picture, and one JSON file for each split."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from ..detection.outlines import polygons
from ..features import Feature
from ..feedback import Feedback
from .boxes import NO_OUTLINE, REGION_SUFFIX, add_picture, centre_of
from .labels import DatasetError, area_of
from .layout import Incoming, Layout, Outgoing
from .naming import PIECE_MARK
from .pictures import Picture, save_pictures
from .rings import filled, single_ring
from .text_files import read_text, stays_inside, write_text

_IMAGE, _INDEX = "images/{}.png", "annotations/instances_{}.json"
_SPLITS = "train", "val", "test"
_POINT, _REGION = "symbol", "woodland"


def write(sheet: Outgoing) -> None:
    pictures = list(save_pictures(sheet, _IMAGE))
    with _understood(sheet.folder / "annotations"):
        paths = {split: sheet.folder / _INDEX.format(split) for split in _SPLITS}
        indexes = {s: json.loads(read_text(path)) for s, path in paths.items() if path.is_file()}
        about = {"description": "Exported by YOLSO for QGIS", "version": "1"}
        empty = {"info": about, "licenses": [], "categories": [], "images": [], "annotations": []}
        indexes.setdefault(sheet.split, empty)
        for index in indexes.values():
            _drop_sheet(index, sheet.labels.name)
        _add_pictures(indexes, sheet.split, pictures, sheet.symbol_size or 0)
    for split, index in indexes.items():
        # Escaped to ASCII, because pycocotools reads it in the system's encoding.
        write_text(sheet.staging / _INDEX.format(split), json.dumps(index))


def _drop_sheet(index: dict[str, Any], name: str) -> None:
    old = {
        i["id"] for i in index["images"] if Path(i["file_name"]).stem.split(PIECE_MARK)[0] == name
    }
    index["images"] = [image for image in index["images"] if image["id"] not in old]
    index["annotations"] = [a for a in index["annotations"] if a["image_id"] not in old]


def _add_pictures(
    indexes: dict[str, Any], split: str, pictures: list[Picture], side: float
) -> None:
    """Ids are unique across the splits, and a class keeps its id for good."""
    image_ids, label_ids, class_ids = (
        count(1 + max((row["id"] for i in indexes.values() for row in i[table]), default=0))
        for table in ("images", "annotations", "categories")
    )
    rows = (row for index in indexes.values() for row in index["categories"])
    classes = {(row["name"], row.get("supercategory", _POINT)): row for row in rows}
    for picture, image_id in zip(pictures, image_ids, strict=False):
        size = {"width": picture.width, "height": picture.height}
        indexes[split]["images"].append({"id": image_id, "file_name": f"{picture.name}.png"} | size)
        for name, kind, shape in _annotations(picture, side):
            if (name, kind) not in classes:
                classes[name, kind] = {"id": next(class_ids), "name": name, "supercategory": kind}
            ids = {"id": next(label_ids), "image_id": image_id}
            ids |= {"category_id": classes[name, kind]["id"], "iscrowd": 0}
            indexes[split]["annotations"].append(ids | shape)
    for index in indexes.values():
        index["categories"] = list(classes.values())


def _annotations(picture: Picture, side: float) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for tree in picture.trees:
        centre = {"centre": np.round(tree.geometry.coords[0], 3).tolist()}
        box = shapely.box(*picture.box(tree, side)[0])
        yield tree.fields["class"], _POINT, _shape(box) | centre
    for wood in picture.woodland:
        yield wood.fields["class"] + REGION_SUFFIX, _REGION, _shape(wood.geometry)


def _shape(geometry: Any) -> dict[str, Any]:
    left, top, right, bottom = geometry.bounds
    rings = (single_ring(part)[:-1] for part in polygons(geometry))
    return {
        "bbox": np.round([left, top, right - left, bottom - top], 3).tolist(),
        "area": round(geometry.area, 3),
        "segmentation": [ring.round(3).ravel().tolist() for ring in rings],
    }


def read(folder: Path, feedback: Feedback) -> Incoming:
    incoming = Incoming()
    for path in sorted(folder.glob(_INDEX.format("*"))):
        with _understood(path):
            index = json.loads(read_text(path))
            labels = _labels_by_image(index)
            for image in index["images"]:
                feedback.check()
                if not stays_inside(image["file_name"]):
                    raise ValueError(f"{image['file_name']} is outside the dataset")
                picture = folder / "images" / image["file_name"]
                size = float(image.get("width") or 0), float(image.get("height") or 0)
                add_picture(incoming, picture, size, *labels[image["id"]])
    incoming.sheets.sort(key=lambda sheet: sheet.name)
    return incoming


def _labels_by_image(index: dict[str, Any]) -> dict[int, tuple[list[Feature], list[Feature]]]:
    classes = {row["id"]: row for row in index["categories"]}
    labels: dict[int, tuple[list[Feature], list[Feature]]] = {
        image["id"]: ([], []) for image in index["images"]
    }
    for row in index["annotations"]:
        if row["image_id"] not in labels:
            raise ValueError(f"an annotation is of the image {row['image_id']!r}, which it lacks")
        (trees, woodland), kind = labels[row["image_id"]], classes[row["category_id"]]
        if _is_region(kind, row):
            if not (rings := row.get("segmentation")) or not isinstance(rings, list):
                raise ValueError(NO_OUTLINE.format(kind["name"]))
            parts = [filled(np.reshape(ring, (-1, 2))) for ring in rings]
            fields = {"class": kind["name"].removesuffix(REGION_SUFFIX)}
            woodland.append(Feature(area_of(shapely.union_all(parts)), fields))
        else:
            left, top, width, height = map(float, row["bbox"])
            centre = centre_of([left, top, left + width, top + height], row.get("centre"))
            trees.append(Feature(centre, {"class": kind["name"]}))
    return labels


def _is_region(kind: dict[str, Any], row: dict[str, Any]) -> bool:
    """Labelling tools keep a class's name, but often not its supercategory."""
    if (family := kind.get("supercategory")) in (_POINT, _REGION):
        return bool(family == _REGION)
    return kind["name"].endswith(REGION_SUFFIX) and "centre" not in row


@contextmanager
def _understood(path: Path) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DatasetError(f"{path} is not in COCO's format: {cause}.") from error


LAYOUT = Layout("COCO", (_INDEX.format("*"),), (_IMAGE,), write, read, True)
