"""Models' heatmaps beside the truth."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from tfssl.audio.clips import Clips
from tfssl.conventions import Floats
from tfssl.display.plan import draw_arrays
from tfssl.geometry.layout import Layout
from tfssl.scoring.labels import true_places

_TRUTH_COLOUR = "#4ade80"


def draw_heatmaps(maps: Mapping[str, Floats], clips: Clips, title: str) -> Figure:
    """A row for each model's maps, as `Detector.survey` gives them, and a column for each window."""
    figure = Figure((2.1 * len(clips) + 0.6, 2.1 * len(maps) + 0.7), layout="constrained")
    marks = "no labels" if clips.sources is None else "green marks the true sources"
    figure.suptitle(f"{title}: {marks}", parse_math=False)
    grid = figure.subplots(len(maps), len(clips), sharex=True, sharey=True, squeeze=False)
    for row, (name, heatmaps) in zip(grid, maps.items(), strict=True):
        row[0].set_ylabel(name.replace("_", " "))
        for index, axes in enumerate(row):
            sources = np.empty((0, 3)) if clips.sources is None else clips.sources[index]
            _draw_map(axes, heatmaps[index], true_places(sources, clips.layout), clips.layout)
    return figure


def pixels(figure: Figure) -> np.ndarray:
    """A figure as bytes [row, column, RGBA]."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


def _draw_map(axes: Axes, heatmap: Floats, truth: Floats, layout: Layout) -> None:
    if area := layout.area:
        axes.imshow(heatmap, "magma", vmin=0, vmax=1, origin="lower", extent=(*area.x, *area.y))
        axes.scatter(truth[:, 0], truth[:, 1], s=130, facecolors="none", edgecolors=_TRUTH_COLOUR, linewidths=1.5)
        draw_arrays(axes, layout)
    else:
        axes.plot(np.linspace(0, 360, len(heatmap), endpoint=False), heatmap)
        axes.vlines(truth, 0, 1, _TRUTH_COLOUR)
