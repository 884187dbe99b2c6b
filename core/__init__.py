"""All the logic, with no QGIS or Qt."""
