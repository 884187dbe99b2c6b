"""The one matrix product. Some Windows builds of QGIS have a NumPy without BLAS."""

from functools import cache

import numpy as np
from scipy.linalg.blas import sgemm

from ..arrays import Floats


@cache
def numpy_has_blas() -> bool:
    blas = np.show_config(mode="dicts").get("Build Dependencies", {}).get("blas", {})
    return bool(blas.get("found"))


def product(left: Floats, right: Floats, out: Floats) -> Floats:
    """`left @ right` into `out`, all three float32 and contiguous by rows."""
    if numpy_has_blas():
        return np.matmul(left, right, out=out)
    # Transposed, they are contiguous by columns, as BLAS wants them, so nothing is copied.
    sgemm(1.0, right.T, left.T, c=out.T, overwrite_c=True)
    return out
