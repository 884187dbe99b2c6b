"""The recipes behind every figure in the docs. `make bench` runs them."""
