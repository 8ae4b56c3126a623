"""The pipelines' bar chart."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def save_bars(path: Path, series: Mapping[str, Mapping[str, Sequence[float]]], label: str) -> None:
    """A colour for each series and a cluster for each of its keys: the values' mean and standard deviation."""
    names = list(dict.fromkeys(name for bars in series.values() for name in bars))
    figure = Figure((2 + 0.7 * len(names), 4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(series)
    for index, (title, bars) in enumerate(series.items()):
        places = [names.index(name) + (index + 0.5) * width - 0.4 for name in bars]
        deviations = [np.std(values, ddof=1) if len(values) > 1 else 0 for values in bars.values()]
        axes.bar(places, [np.mean(values) for values in bars.values()], width, yerr=deviations, label=title)
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set(ylabel=label, ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=len(series))
    figure.savefig(path)
