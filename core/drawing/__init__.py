"""Draws labelled pages in the manner of the Ordnance Survey 1:2500 series. Needs OpenCV."""
