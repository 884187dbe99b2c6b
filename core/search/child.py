"""The child's end of `job.search_in_child`."""

from typing import Any

from ..feedback import Feedback
from .find import find_symbols
from .job import hand_back, read_examples
from .options import SearchOptions
from .pages import Page


def search(folder: str, pages: list[dict[str, str]], feedback: Feedback, **options: Any) -> Any:
    sources = [Page(**page) for page in pages]
    found = find_symbols(sources, read_examples(folder), SearchOptions(**options), feedback)
    return hand_back(folder, found)
