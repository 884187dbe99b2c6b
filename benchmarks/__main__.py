"""Runs every benchmark, or those named, each in a process of its own."""

import subprocess  # nosec B404
import sys
from pathlib import Path

flags = [argument for argument in sys.argv[1:] if argument.startswith("-")]
names = [argument for argument in sys.argv[1:] if argument not in flags] or [
    path.stem
    for path in sorted(Path(__file__).parent.glob("[a-z]*.py"))
    if '__name__ == "__main__"' in path.read_text(encoding="utf-8")
]
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"{__package__}.{name}", *flags]).returncode:  # nosec B603
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
