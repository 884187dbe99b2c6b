"""What a dataset format is given to write, and what it gives back on reading."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..feedback import Feedback
from ..raster.file import FileScan
from .labels import SheetLabels


@dataclass(frozen=True)
class Outgoing:
    """One sheet on its way into a dataset."""

    labels: SheetLabels
    """Named as its files will be, in the CRS of `cutout`, and all on checked ground."""
    cutout: Path
    """The checked ground with its border. The format may take the file."""
    symbol_size: float | None
    split: str
    folder: Path
    """The dataset as it is now, to be read only."""
    staging: Path
    """Where the new files go."""
    feedback: Feedback


@dataclass
class Incoming:
    """A folder's sheets as they are stored. Labels with no CRS are in their picture's."""

    sheets: list[tuple[SheetLabels, FileScan | None]] = field(default_factory=list)
    point_classes: tuple[str, ...] = ()
    region_classes: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    duplicates: int = 0


@dataclass(frozen=True)
class Layout:
    title: str
    marks: tuple[str, ...]
    """Patterns of files, any of which shows that a folder has this layout."""
    sheet_files: tuple[str, ...]
    """The main files of one sheet, with {} for its name. The rest have the same stems."""
    write: Callable[[Outgoing], None]
    read: Callable[[Path, Feedback], Incoming]
    has_boxes: bool = False
