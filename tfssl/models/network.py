"""A trained heatmap model as a detector."""

import numpy as np
import tensorflow as tf

from tfssl.conventions import WINDOW_SAMPLES, Floats
from tfssl.data.geometry import by_array, geometry_tensors, require_same_geometry
from tfssl.geometry.layout import Layout
from tfssl.models.detector import Detector
from tfssl.models.heatmap import Batch, HeatmapModel
from tfssl.scoring.peaks import Peaks, find_peaks

# Sizes are left open, so that one traced graph serves every layout.
_SHAPES = {
    "audio": (1, None, None, None, WINDOW_SAMPLES),
    "mics": (1, None, None, 3),
    "mic_mask": (1, None, None),
    "poses": (1, None, 3),
    "heights": (1, None),
    "area": (1, 2, 2),
    "cells": (1, None, None, 2),
}
_SIGNATURE = [{name: tf.TensorSpec(shape) for name, shape in _SHAPES.items()}]
_MIC_WINDOWS_AT_ONCE = 512
_CELL_WINDOWS_AT_ONCE = 2_000_000


class Network:
    """A heatmap model with its traced graphs. Call it with a layout to get a detector."""

    def __init__(self, model: HeatmapModel, name: str = "the model") -> None:
        self.model, self.name = model, name
        self.positions = tf.function(self._positions, _SIGNATURE, autograph=False)
        self.directions = tf.function(self._directions, _SIGNATURE, autograph=False)

    def __call__(self, layout: Layout) -> Detector:
        self.require_fit(layout)
        return NetworkDetector(self, layout)

    def require_fit(self, layout: Layout) -> None:
        if self.model.layout_toml:
            trained = Layout.from_toml(self.model.layout_toml)
            require_same_geometry(trained, self.name, layout, "the given layout", poses=self.model.fusion.fixed_poses)

    def _positions(self, batch: Batch) -> dict[str, tf.Tensor]:
        return self.model.read_positions(self.model(batch))

    def _directions(self, batch: Batch) -> dict[str, tf.Tensor]:
        return self.model.read_directions(self.model(batch), batch["poses"])


class NetworkDetector(Detector):
    def __init__(self, network: Network, layout: Layout) -> None:
        model, area = network.model, layout.area
        super().__init__(layout, model.threshold if area else model.direction_threshold)
        cells = area.cells(model.grid_over(area)) if area else np.zeros((*model.grid, 2))
        geometry = geometry_tensors(layout) | {"cells": cells}
        self._geometry = {name: tf.constant(value[None], tf.float32) for name, value in geometry.items()}
        self._function = network.positions if area else network.directions
        by_mics = _MIC_WINDOWS_AT_ONCE // geometry["mic_mask"].size
        self.windows_at_once = max(1, min(by_mics, _CELL_WINDOWS_AT_ONCE // (cells.size * len(layout.arrays))))

    def heatmaps(self, windows: Floats) -> Floats:
        return self._run(windows)["heatmaps"]

    def candidates(self, windows: Floats) -> Peaks:
        found = self._run(windows)
        if "places" in found:
            return Peaks(found["places"], found["confidence"], found["uncertainty"])
        return find_peaks(found["heatmaps"], self.layout.area)

    def _run(self, windows: Floats) -> dict[str, Floats]:
        audio = tf.constant(by_array(windows, self.layout)[None], tf.float32)
        return {name: value.numpy()[0] for name, value in self._function(self._geometry | {"audio": audio}).items()}
