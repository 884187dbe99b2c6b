"""Pascal VOC: a JPEG and an XML file for each picture, and a list of pictures for each split."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree  # nosec B405

import shapely

from ..features import Feature
from ..feedback import Feedback
from .boxes import NO_OUTLINE, REGION_SUFFIX, add_picture, centre_of
from .labels import DatasetError
from .layout import Incoming, Layout, Outgoing
from .naming import PIECE_MARK
from .pictures import Picture, save_pictures
from .text_files import read_text, stays_inside, write_text

_IMAGE, _ANNOTATION, _LIST = "JPEGImages/{}.jpg", "Annotations/{}.xml", "ImageSets/Main/{}.txt"
_LISTS = {"train": {"train"}, "val": {"val"}, "trainval": {"train", "val"}, "test": {"test"}}
_EDGES = "xmin", "ymin", "xmax", "ymax"


def write(sheet: Outgoing) -> None:
    names = []
    for picture in save_pictures(sheet, _IMAGE):
        root = _element("annotation", _annotation(picture, sheet.symbol_size or 0))
        ElementTree.indent(root)
        text = ElementTree.tostring(root, "unicode") + "\n"
        write_text(sheet.staging / _ANNOTATION.format(picture.name), text)
        names.append(picture.name)
    for title, splits in _LISTS.items():
        old = sheet.folder / _LIST.format(title)
        listed = read_text(old).splitlines() if old.is_file() else []
        listed = [name for name in listed if name.split(PIECE_MARK)[0] != sheet.labels.name]
        listed += names if sheet.split in splits else []
        write_text(sheet.staging / _LIST.format(title), "".join(f"{name}\n" for name in listed))


def _annotation(picture: Picture, side: float) -> list[tuple[str, Any]]:
    objects = []
    for tree in picture.trees:
        point = [("x", round(tree.geometry.x, 3)), ("y", round(tree.geometry.y, 3))]
        objects.append([*_object(tree.fields["class"], *picture.box(tree, side)), ("point", point)])
    for wood in picture.woodland:
        entries = _object(wood.fields["class"] + REGION_SUFFIX, wood.geometry.bounds, False)
        objects.append([*entries, ("outline", shapely.to_wkt(wood.geometry, 3))])
    return [
        ("folder", "JPEGImages"),
        ("filename", f"{picture.name}.jpg"),
        (
            "size",
            [("width", picture.width), ("height", picture.height), ("depth", picture.channels)],
        ),
        ("segmented", 0),
        *(("object", entries) for entries in objects),
    ]


def _object(name: str, bounds: Any, truncated: bool) -> list[tuple[str, Any]]:
    # VOC counts pixels from 1, and includes the last.
    left, top, right, bottom = map(round, bounds)
    edges = min(left + 1, right) or 1, min(top + 1, bottom) or 1, right or 1, bottom or 1
    return [
        ("name", name),
        ("pose", "Unspecified"),
        ("truncated", int(truncated)),
        ("difficult", 0),
        ("bndbox", list(zip(_EDGES, edges, strict=True))),
    ]


def _element(tag: str, content: Any) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, list):
        element.extend([_element(*child) for child in content])
    else:
        element.text = str(content)
    return element


def read(folder: Path, feedback: Feedback) -> Incoming:
    incoming = Incoming()
    for path in sorted(folder.glob(_ANNOTATION.format("[!.]*"))):
        feedback.check()
        try:
            root = _parse(path)
            trees, woodland = _labels(root)
            width, height = (float(root.findtext(f"size/{s}") or 0) for s in ("width", "height"))
        except (ElementTree.ParseError, shapely.errors.ShapelyError, ValueError) as error:
            raise DatasetError(f"{path} is not a Pascal VOC annotation: {error}.") from error
        picture = _picture(folder, path.stem, root.findtext("filename", "").strip())
        add_picture(incoming, picture, (width, height), trees, woodland)
    return incoming


def _picture(folder: Path, stem: str, stated: str) -> Path:
    """The annotation's own name comes first, since the one in it is stale after a renaming."""
    usual = folder / _IMAGE.format(stem)
    others = [stem + Path(stated).suffix, stated] if stays_inside(stated) else []
    return next(filter(Path.is_file, [usual, *(usual.parent / name for name in others)]), usual)


def _parse(path: Path) -> ElementTree.Element:
    text = read_text(path)
    if "<!DOCTYPE" in text:
        raise ValueError("it declares a document type")
    # With no document type there are no entities to expand.
    root = ElementTree.fromstring(text)  # nosec B314
    if root.tag != "annotation":
        raise ValueError(f"its root is <{root.tag}>, not <annotation>")
    return root


def _labels(root: ElementTree.Element) -> tuple[list[Feature], list[Feature]]:
    trees, woodland = [], []
    for entry in root.findall("object"):
        name = entry.findtext("name", "").strip()
        if outline := entry.findtext("outline"):
            fields = {"class": name.removesuffix(REGION_SUFFIX)}
            woodland.append(Feature(shapely.from_wkt(outline), fields))
            continue
        if name.endswith(REGION_SUFFIX) and entry.find("point") is None:
            raise ValueError(NO_OUTLINE.format(name))
        left, top, right, bottom = (float(entry.findtext(f"bndbox/{e}", "")) for e in _EDGES)
        exact = [float(text) for axis in "xy" if (text := entry.findtext(f"point/{axis}"))]
        trees.append(Feature(centre_of([left - 1, top - 1, right, bottom], exact), {"class": name}))
    return trees, woodland


LAYOUT = Layout("Pascal VOC", ("Annotations/*.xml",), (_IMAGE, _ANNOTATION), write, read, True)
