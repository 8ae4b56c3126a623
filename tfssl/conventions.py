"""The units, frames and sizes that every part of tfssl shares.

Lengths are metres, times seconds and angles radians counter-clockwise from +x, unless a name says otherwise
(`azimuth_deg`). On the plan x runs right and y up; z is the height. Public audio is `[sample, channel]`, as soundfile
gives it, and maps are `[..., y, x]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 2_560
WINDOW_S = WINDOW_SAMPLES / SAMPLE_RATE
SPEED_OF_SOUND = 343.0

type Floats = NDArray[np.floating[Any]]
type Complexes = NDArray[np.complexfloating[Any, Any]]
