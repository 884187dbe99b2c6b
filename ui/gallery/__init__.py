"""The gallery of thumbnails."""
