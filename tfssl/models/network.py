"""A trained model as a detector."""

import copy
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tfssl.audio.windows import middles
from tfssl.conventions import Floats
from tfssl.data.geometry import by_array, geometry_tensors, require_same_geometry
from tfssl.geometry.layout import Layout
from tfssl.layers.steering import AZIMUTHS, ELEVATIONS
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
    "steering": (len(ELEVATIONS), None, None, None, len(AZIMUTHS)),
    "widths": (None, len(AZIMUTHS)),
    "sizes": (None, None),
    "traits": (None, 6),
    "band_traits": (None, None, 6),
}
# Fewer would not pay for starting two thousand operations, and more would spill out of the cache.
# With 32, a tensor's planes lie whole pages apart and evict one another.
_WINDOWS_AT_ONCE = 31
_MIC_WINDOWS_AT_ONCE = 256
_CELL_WINDOWS_AT_ONCE = 1_000_000


class Network:
    """A model with its traced graphs and any calibration. Call it with a layout to get a detector."""

    def __init__(self, model: LocalizingModel, name: str = "the model") -> None:
        self.model, self.name = model, name
        self.calibration: Calibration | None = None
        self._traced_read = tf.function(self.read, autograph=False)
        self._graphs: dict[tuple[object, ...], Callable[[Batch], Batch]] = {}

    def __call__(self, layout: Layout) -> NetworkDetector:
        self.require_fit(layout)
        return NetworkDetector(self, self.calibration.applied(layout, self.name) if self.calibration else layout)

    def calibrated(self, calibration: Calibration | None) -> Network:
        """The same weights and graphs with another calibration."""
        twin = copy.copy(self)
        twin.calibration = calibration
        return twin

    def require_fit(self, layout: Layout) -> None:
        if self.model.layout_toml:
            trained, aspects = Layout.from_toml(self.model.layout_toml), ("poses",) * self.model.fixed_poses
            require_same_geometry([trained], self.name, layout, "the given layout", ("mics", *aspects, "area"))

    def read(self, batch: Batch) -> dict[str, Batch]:
        """The "positions" and "directions" that the model can give: "heatmaps", and any fields of `Peaks`."""
        outputs, readings = self.model(batch), {}
        if hasattr(self.model, "read_positions"):
            readings["positions"] = self.model.read_positions(outputs)
        if hasattr(self.model, "read_directions"):
            readings["directions"] = self.model.read_directions(outputs, batch["poses"])
        return readings

    def graph(self, names: tuple[str, ...], task: str) -> Callable[[Batch], Batch]:
        """One task of `read`, traced for batches that hold audio and these tensors."""
        if (task, names) not in self._graphs:
            shapes = {name: _SHAPES[name] for name in names}
            shapes["audio"] = (1, None, None, None, self.model.window_samples)
            # The model is traced once for both tasks, and TensorFlow prunes what each does not need.
            read = tf.function(lambda batch: self._traced_read(batch)[task], autograph=False)
            specs = {name: tf.TensorSpec(shape) for name, shape in shapes.items()}
            self._graphs[task, names] = read.get_concrete_function(specs)
        return self._graphs[task, names]


class NetworkDetector(Detector):
    """Its `geometry` is a batch for the layout, but for the audio."""

    parallel = True

    def __init__(self, network: Network, layout: Layout) -> None:
        model, area = network.model, layout.area
        super().__init__(layout, model.threshold if area else model.direction_threshold, model.apart_m)
        self.network, self.window_samples, self.hop_samples = network, model.window_samples, model.hop_samples
        cells = area.cells(model.grid_over(area)) if area else np.zeros((4, 4, 2))
        geometry = geometry_tensors(layout) | {"cells": cells}
        if network.calibration:
            geometry |= network.calibration.tensors(model.encoder.stft.hertz)
        tensors = {name: tf.constant(value[None], tf.float32) for name, value in geometry.items()}
        self.geometry = tensors | model.prepared(tensors)
        self.task = "positions" if area else "directions"
        self._graph = network.graph(tuple(self.geometry), self.task)
        # Staying on the calling thread saves a wait for each small operation, but works only within one device.
        self._executor = "DEFAULT" if tf.config.get_visible_devices("GPU") else "SINGLE_THREADED_EXECUTOR"
        by_mics = _MIC_WINDOWS_AT_ONCE // geometry["mic_mask"].size
        by_cells = _CELL_WINDOWS_AT_ONCE // (cells[..., 0].size * len(layout.arrays))
        self.windows_at_once = max(1, min(_WINDOWS_AT_ONCE, by_mics, by_cells))

    def batch(self, windows: Floats) -> Batch:
        audio = by_array(middles(windows, self.window_samples), self.layout)
        return self.geometry | {"audio": tf.constant(audio[None], tf.float32)}

    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        with tf.experimental.function_executor_type(self._executor):
            outputs = self._graph(self.batch(windows))
        return read_peaks({name: value.numpy()[0] for name, value in outputs.items()}, self.layout)
