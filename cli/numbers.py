"""The types of the commands' numeric options."""

import argparse
from collections.abc import Callable


def up_to(most: float, kind: Callable[[str], float] = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        try:
            if 0 <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        what = "whole number" if kind is int else "number"
        raise argparse.ArgumentTypeError(f"{text} is not a {what} from 0 to {most:,}")

    return number


SHARE, SIZE, COUNT = up_to(1), up_to(1_000_000), up_to(2**31 - 1, int)
