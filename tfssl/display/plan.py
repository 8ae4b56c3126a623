"""A layout as seen from above."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.patheffects import withStroke

from tfssl.geometry.array import Array
from tfssl.geometry.dilution import expected_error
from tfssl.geometry.layout import Layout

ARRAY_COLOUR = "#35c4f0"
# Marks lie on dark heatmaps and on white paper alike.
_MARK: dict[str, Any] = {
    "color": "white",
    "clip_on": False,
    "path_effects": [withStroke(linewidth=2.5, foreground="k")],
}


def draw_arrays(axes: Axes, layout: Layout) -> None:
    """Marks each array with a wedge that points along its own +x."""
    for array in layout.arrays:
        heading = np.degrees(array.yaw) - 90
        axes.plot(*array.centre, marker=(3, 0, heading), markersize=9, **_MARK)
        axes.plot(*array.centre, marker=(1, 2, heading), markersize=20, **_MARK)
        name: dict[str, Any] = {
            "textcoords": "offset points",
            "ha": "center",
            "parse_math": False,
            "annotation_clip": False,
        }
        axes.annotate(array.name, tuple(array.centre), (0, 11), fontsize=9, **name, **_MARK)
    axes.set_aspect("equal")


def draw_plan(layout: Layout) -> Figure:
    """The plan with a map of the error to expect, and each array's microphones as they lie in the room."""
    count = len(layout.arrays)
    columns = -(-count // 3)
    figure = Figure((6.5 * bool(layout.area) + 2.6 * columns + 1.5, 6.5), layout="constrained")
    devices: FigureBase = figure
    if area := layout.area:
        halves = figure.add_gridspec(1, 2, width_ratios=(8, 2.6 * columns))
        plan, devices = figure.add_subfigure(halves[0]), figure.add_subfigure(halves[1])
        axes = plan.subplots()
        errors = expected_error(layout, area.cells(area.grid_shape(float(area.size.max()) / 150)))
        image = axes.imshow(errors, "viridis_r", vmin=0, vmax=1, origin="lower", extent=(*area.x, *area.y))
        plan.colorbar(image, ax=axes, extend="max", shrink=0.7, label="Error to expect in an ordinary room (m)")
        draw_arrays(axes, layout)
        axes.set(xlabel="x (m)", ylabel="y (m)")
    for index, array in enumerate(layout.arrays):
        _draw_device(devices.add_subplot(min(count, 3), columns, index + 1), array)
    return figure


def _draw_device(axes: Axes, array: Array) -> None:
    plan_mm = 1000 * array.offsets[:, :2]
    reach = 1.5 * np.abs(plan_mm).max()
    axes.scatter(plan_mm[:, 0], plan_mm[:, 1], s=220, color=ARRAY_COLOUR)
    for channel, (x, y) in zip(array.channels or range(len(plan_mm)), plan_mm, strict=True):
        axes.text(x, y, str(channel), ha="center", va="center")
    tip = 0.9 * reach * np.cos(array.yaw), 0.9 * reach * np.sin(array.yaw)
    axes.annotate("", tip, (0, 0), arrowprops={"arrowstyle": "->", "color": "0.5"}, zorder=0)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", xlabel="mm; channels, and its own +x")
    axes.set_title(array.name, parse_math=False)
