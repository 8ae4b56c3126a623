"""Where sources were found over a whole take."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from tfssl.conventions import Floats
from tfssl.display.plan import draw_arrays
from tfssl.geometry.layout import Layout


def draw_detections(panels: Mapping[str, tuple[Layout, Sequence[Floats]]]) -> Figure:
    """A panel for each layout and its places [source, 2 or 1] in each window."""
    figure = Figure((5.5 * len(panels), 5), layout="constrained")
    for index, (title, (layout, found)) in enumerate(panels.items()):
        axes, places = figure.add_subplot(1, len(panels), index + 1, title=title), np.concatenate(found)
        if layout.area:
            axes.scatter(*places.T, s=14, alpha=0.35, color="#d9480f", linewidths=0)
            axes.set(xlim=layout.area.x, ylim=layout.area.y, xlabel="x (m)", ylabel="y (m)")
            draw_arrays(axes, layout)
        else:
            axes.hist(places[:, 0], np.arange(0, 361, 3), color="#d9480f")
            axes.set(xlim=(0, 360), xlabel="azimuth (degrees)", ylabel="detections")
    return figure
