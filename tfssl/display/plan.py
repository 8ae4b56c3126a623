"""A layout as seen from above."""

import numpy as np
from matplotlib.axes import Axes

from tfssl.geometry.layout import Layout

ARRAY_COLOUR = "#35c4f0"


def draw_arrays(axes: Axes, layout: Layout) -> None:
    """Marks each array with a wedge that points along its own +x."""
    for array in layout.arrays:
        heading = np.degrees(array.yaw) - 90
        axes.plot(*array.centre, marker=(3, 0, heading), markersize=9, color=ARRAY_COLOUR, clip_on=False)
        axes.plot(*array.centre, marker=(1, 2, heading), markersize=20, color=ARRAY_COLOUR, clip_on=False)
    axes.set_aspect("equal")
