"""The kilometre square of the British National Grid that a tile is named after."""

import re
import string

CRS = "EPSG:27700"
SIDE = 1000
_LETTERS = string.ascii_lowercase.replace("i", "")
_REFERENCE = re.compile(r"(?<![a-z])([hnost])([a-hj-z])(\d\d)(\d\d)(?!\d)")


def square_of(name: str) -> tuple[int, int] | None:
    """The top left corner for a name such as york-se6740-1."""
    if not (found := _REFERENCE.search(name.lower())):
        return None
    (big_row, big_column), (row, column) = (divmod(_LETTERS.index(found[n]), 5) for n in (1, 2))
    east = (big_column - 2) * 500 + column * 100 + int(found[3])
    north = (3 - big_row) * 500 + (4 - row) * 100 + int(found[4])
    return east * SIDE, (north + 1) * SIDE
