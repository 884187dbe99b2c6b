"""Runs pip, and turns its output into feedback. Only for the child process."""

import re
import runpy
import sys
from contextlib import redirect_stderr, redirect_stdout
from importlib import metadata
from io import TextIOBase
from typing import Any

from ..errors import YolsoError
from ..feedback import Feedback
from .install import TORCH_VERSION


def run_pip(wanted: list[str], index: str, expected_mb: int, feedback: Feedback) -> None:
    """`python -m pip`, run in the child, so that it can be cancelled and ends with QGIS."""
    options = ["--only-binary=:all:", "--no-compile", "--no-input", "--no-user"]
    reports_bytes = tuple(map(int, metadata.version("pip").split(".")[:2])) >= (24, 1)
    options += [f"--progress-bar={'raw' if reports_bytes else 'off'}"]
    options += [f"--extra-index-url={index}"] if index else []
    sys.argv = ["pip", "install", "--no-warn-script-location", *options, *wanted]
    log: Any = _PipLog(feedback, expected_mb * 1e6)
    try:
        with redirect_stdout(log), redirect_stderr(log):
            runpy.run_module("pip", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if ending.code:
            raise YolsoError(_pip_failure(log.lines)) from None


class _PipLog(TextIOBase):
    def __init__(self, feedback: Feedback, expected_bytes: float) -> None:
        self._feedback, self._expected, self._finished = feedback, expected_bytes, 0
        self.lines: list[str] = []

    def write(self, text: str) -> int:
        for line in filter(None, map(str.strip, text.splitlines())):
            if found := re.fullmatch(r"Progress (\d+) of (\d+)", line):
                got, size = map(int, found.groups())
                total = self._finished + got
                self._finished += got if got == size else 0
                share = 0.75 * min(total / self._expected, 1)
                self._feedback.progress(share, f"Downloaded {total / 1e6:,.0f} MB")
                continue
            self.lines.append(line)
            self._feedback.info(line)
            if line.startswith("Installing collected"):
                self._feedback.progress(0.8, "Unpacking")
        return len(text)


def _pip_failure(lines: list[str]) -> str:
    if any("connection" in line.lower() for line in lines[-12:]):
        cause = "pip could not reach a package index. Check the connection, and any proxy."
    elif any(line.startswith("ERROR") and f"torch=={TORCH_VERSION}+cpu" in line for line in lines):
        cause = (
            "pip's indexes do not offer the CPU build of PyTorch. Give the address of PyTorch's "
            "CPU index, from the Get Started page of its website, or choose the larger GPU build, "
            "which also runs without a GPU."
        )
    else:
        cause = "pip could not install the learning packages."
    return "\n".join([cause, *([line for line in lines if line.startswith("ERROR")] or lines)[-2:]])
