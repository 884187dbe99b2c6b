"""What reviewing needs of a map and of a new result: thumbnails, snapping and merging."""
