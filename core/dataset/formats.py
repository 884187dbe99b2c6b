"""The formats, by the names that the manifest and the callers use."""

from . import authors, coco, shapefiles, voc
from .layout import Layout

SHAPEFILES, AUTHORS, VOC, COCO = "shapefiles", "yolso", "voc", "coco"
FORMATS: dict[str, Layout] = {
    SHAPEFILES: shapefiles.LAYOUT,
    AUTHORS: authors.LAYOUT,
    VOC: voc.LAYOUT,
    COCO: coco.LAYOUT,
}
