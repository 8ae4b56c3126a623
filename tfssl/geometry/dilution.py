"""The error to expect at each place, from the layout alone."""

import numpy as np

from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout

# A ring of 32 mm radius is 23 mm wide as a root mean square, and in an ordinary room it errs by about 3 degrees.
_BEARING_ERROR_M = np.radians(3) * 0.023
_LEAST_BEARING_ERROR = np.radians(1)
_PRIOR_M = 3.0


def error_covariance(layout: Layout, places: Floats) -> Floats:
    """The covariance [..., 2, 2] of crossing the arrays' bearings at places [..., 2]."""
    information = np.eye(2) / _PRIOR_M**2
    for array in layout.arrays:
        offsets = places - array.centre
        ranges = np.maximum(np.linalg.norm(offsets, axis=-1), 0.2)
        across = offsets[..., ::-1] * (-1, 1) / ranges[..., None]
        widths = np.std(across @ array.offsets[:, :2].T, axis=-1) + 1e-4
        misses = ranges * np.hypot(_BEARING_ERROR_M / widths, _LEAST_BEARING_ERROR)
        information = information + across[..., None] * across[..., None, :] / misses[..., None, None] ** 2
    return np.linalg.inv(information)


def expected_error(layout: Layout, places: Floats) -> Floats:
    """The same as a root-mean-square distance [...]."""
    return np.sqrt(np.trace(error_covariance(layout, places), axis1=-2, axis2=-1))
