"""Offers the six-inch model for scans that look like that series."""

from ..feedback import Feedback
from ..network.model import BUNDLED_MODEL, SIX_INCH_MODEL, Model, load_model
from ..raster.lattice import Lattice
from ..raster.scan import Scan

SIX_INCH_FROM_METRES = 0.55
"""Scans of the 1:2500 series have far finer pixels than this, and six-inch scans seldom do."""


def advise_on_model(scan: Scan, lattice: Lattice, model: Model, feedback: Feedback) -> None:
    """It only offers, since a 1:2500 sheet may have been shrunk."""
    if not scan.georeferenced:
        return
    metres = lattice.scan_pixel(scan).max() * lattice.pixel_square_metres(scan) ** 0.5
    if (
        metres >= SIX_INCH_FROM_METRES
        and model.fingerprint() == load_model(BUNDLED_MODEL).fingerprint()
    ):
        feedback.warn(
            f"{scan.name} has pixels of {metres:.2g} m, as six-inch maps do. If it is one, choose "
            f"the bundled six-inch model ({SIX_INCH_MODEL.name}), which reads it better."
        )
