"""Labelled sheets in a folder, as shapefiles, the YOLSO authors' layout, Pascal VOC or COCO."""
