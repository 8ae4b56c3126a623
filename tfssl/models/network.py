"""A trained model as a detector."""

import copy
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfssl.audio.windows import middles
from tfssl.conventions import Floats
from tfssl.data.geometry import by_array, geometry_tensors, require_same_geometry
from tfssl.geometry.layout import Layout
from tfssl.models.base import Batch, LocalizingModel
from tfssl.models.calibration import Calibration
from tfssl.models.detector import Detector, read_peaks
from tfssl.scoring.peaks import Peaks

# Sizes are left open, so that one traced graph serves every layout.
_SHAPES = {
    "mics": (1, None, None, 3),
    "mic_mask": (1, None, None),
    "poses": (1, None, 3),
    "heights": (1, None),
    "area": (1, 2, 2),
    "cells": (1, None, None, 2),
    "corrections": (1, None, None, 2, None),
}
# More would spill out of the cache, and fewer would not pay for the steering table.
_WINDOWS_AT_ONCE = 16
_CELL_WINDOWS_AT_ONCE = 2_000_000
_MOST_MICS_IN_PARALLEL = 64


class Network:
    """A model with its traced graphs and any calibration. Call it with a layout to get a detector."""

    def __init__(self, model: LocalizingModel, name: str = "the model") -> None:
        self.model, self.name = model, name
        self.calibration: Calibration | None = None
        self._graphs: dict[tuple[object, ...], Callable[[Batch], Batch]] = {}

    def __call__(self, layout: Layout) -> "NetworkDetector":
        self.require_fit(layout)
        return NetworkDetector(self, self.calibration.applied(layout, self.name) if self.calibration else layout)

    def calibrated(self, calibration: Calibration | None) -> "Network":
        """The same weights and graphs with another calibration."""
        twin = copy.copy(self)
        twin.calibration = calibration
        return twin

    def require_fit(self, layout: Layout) -> None:
        if self.model.layout_toml:
            trained, aspects = Layout.from_toml(self.model.layout_toml), ("poses",) * self.model.fixed_poses
            require_same_geometry([trained], self.name, layout, "the given layout", ("mics", *aspects, "area"))

    def read(self, batch: Batch, *, positions: bool) -> Batch:
        """The "heatmaps" of a batch, and the fields of `Peaks` if the model finds its own."""
        outputs = self.model(batch)
        return self.model.read_positions(outputs) if positions else self.model.read_directions(outputs, batch["poses"])

    def graph(self, names: tuple[str, ...], *, positions: bool) -> Callable[[Batch], Batch]:
        """`read`, traced for batches that hold audio and these tensors."""
        if (positions, names) not in self._graphs:
            shapes = {name: _SHAPES[name] for name in names} | {
                "audio": (1, None, None, None, self.model.window_samples)
            }
            read = tf.function(lambda batch: self.read(batch, positions=positions), autograph=False)
            specs = {name: tf.TensorSpec(shape) for name, shape in shapes.items()}
            self._graphs[positions, names] = read.get_concrete_function(specs)
        return self._graphs[positions, names]


class NetworkDetector(Detector):
    """Its `geometry` is a batch for the layout, but for the audio."""

    def __init__(self, network: Network, layout: Layout) -> None:
        model, area = network.model, layout.area
        super().__init__(layout, model.threshold if area else model.direction_threshold)
        self.network, self.window_samples, self.hop_samples = network, model.window_samples, model.hop_samples
        cells = area.cells(model.grid_over(area)) if area else np.zeros((4, 4, 2))
        geometry = geometry_tensors(layout) | {"cells": cells}
        if network.calibration:
            geometry |= network.calibration.tensors(model.encoder.stft.hertz)
        self.geometry = {name: tf.constant(value[None], tf.float32) for name, value in geometry.items()}
        self.windows_at_once = max(1, min(_WINDOWS_AT_ONCE, _CELL_WINDOWS_AT_ONCE // (cells.size * len(layout.arrays))))
        self.parallel = geometry["mic_mask"].size <= _MOST_MICS_IN_PARALLEL
        self._graph = network.graph(tuple(geometry), positions=bool(area))

    def batch(self, windows: Floats) -> Batch:
        audio = by_array(middles(windows, self.window_samples), self.layout)
        return self.geometry | {"audio": tf.constant(audio[None], tf.float32)}

    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        outputs = self._graph(self.batch(windows))
        return read_peaks({name: value.numpy()[0] for name, value in outputs.items()}, self.layout)
