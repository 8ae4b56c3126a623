"""Where sources were found over a whole take."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tfssl.conventions import Floats
from tfssl.display.plan import draw_arrays
from tfssl.geometry.layout import Layout

_NAMED_TRACKS = 10


def draw_detections(panels: Mapping[str, tuple[Layout, Sequence[Floats]]]) -> Figure:
    """A panel for each layout and its places [source, 2 or 1] in each window."""
    figure = Figure((5.5 * len(panels), 5), layout="constrained")
    for index, (title, (layout, found)) in enumerate(panels.items()):
        axes, places = figure.add_subplot(1, len(panels), index + 1, title=title), np.concatenate(found)
        if layout.area:
            axes.scatter(places[:, 0], places[:, 1], s=14, alpha=0.35, color="#d9480f", linewidths=0)
            _frame(axes, layout)
        else:
            axes.hist(places[:, 0], range(0, 361, 3), color="#d9480f")
            axes.set(xlim=(0, 360), xlabel="azimuth (degrees)", ylabel="detections")
    return figure


def draw_take(layout: Layout, marks: Floats) -> Figure:
    """Marks [source, 6] of (time, x or azimuth, y, confidence, uncertainty, track): tracks as paths, others by time."""
    figure = Figure((7, 5.5), layout="constrained")
    axes, (times, tracks) = figure.subplots(), marks[:, [0, 5]].T
    points = marks[:, 1:3] if layout.area else marks[:, :2]
    if np.isnan(tracks).all():
        figure.colorbar(axes.scatter(points[:, 0], points[:, 1], c=times, s=12, linewidths=0), label="time (s)")
    names, counts = np.unique(tracks[~np.isnan(tracks)], return_counts=True)
    for rank, track in enumerate(names[np.argsort(-counts)]):
        path = points[tracks == track]
        # A path is not drawn through a pause, or across 0 degrees.
        breaks = (np.diff(times[tracks == track]) > 0.5) | (np.abs(np.diff(path[:, 1])) > 180)
        label = f"track {track:.0f}" if rank < _NAMED_TRACKS else None
        axes.plot(*np.insert(path, np.flatnonzero(breaks) + 1, np.nan, axis=0).T, ".-", markersize=3, label=label)
    if len(names):
        figure.legend(loc="outside right upper")
    if layout.area:
        _frame(axes, layout)
    else:
        axes.set(ylim=(0, 360), xlabel="time (s)", ylabel="azimuth (degrees)")
    return figure


def _frame(axes: Axes, layout: Layout) -> None:
    assert layout.area
    corners = np.array([layout.area.low, layout.area.high, *(array.centre for array in layout.arrays)])
    x, y = np.c_[corners.min(axis=0), corners.max(axis=0)].tolist()
    axes.set(xlim=x, ylim=y, xlabel="x (m)", ylabel="y (m)")
    draw_arrays(axes, layout)
