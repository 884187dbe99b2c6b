"""Finds any symbol from a few examples.

`find` is the search, and needs the learning packages. `job` runs it in the child process. What
comes before it (`examples`, `library`, `pages`, `binarise`) and after it (`found`, `ranking`)
needs none of them, and so also runs in QGIS.
"""
