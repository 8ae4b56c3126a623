"""The heatmap model with the steered encoder, and the heads that read exact sources from it."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfssl.geometry.area import Area
from tfssl.layers.steering import AZIMUTHS, turned
from tfssl.models.base import Batch
from tfssl.models.heatmap import HeatmapModel
from tfssl.models.steered.arrays import describe_arrays
from tfssl.models.steered.bearings import BearingHead, bearing_losses, peak_mask
from tfssl.models.steered.refiner import Refiner, candidate_losses, strongest_peaks

CANDIDATES = 10
_HEATMAP_WEIGHT = 40.0
_CELL_M = 0.2
# The median distance of the refiner's Student distribution, in units of its scale.
_MEDIAN_PER_SCALE = (3 * (2 ** (2 / 3) - 1)) ** 0.5


@keras.saving.register_keras_serializable("tfssl")
class SteeredModel(HeatmapModel):
    """Adds each array's "bearings" (see `BearingHead`) and the refiner's "rounds" of `Candidates` to the outputs."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bearing_head = BearingHead()
        self.refiner = Refiner()

    def call(self, batch: Batch) -> dict[str, Any]:
        outputs = super().call(batch)
        outputs["bearings"] = self.bearing_head(outputs["polar"])
        peaks = strongest_peaks(outputs["logits"], outputs["cells"], CANDIDATES)
        return outputs | {"rounds": self.refiner(outputs, peaks, batch["poses"], batch["area"])}

    def prepared(self, geometry: Batch) -> Batch:
        return describe_arrays(geometry, self.encoder.bands.hertz)

    def supervised_losses(self, outputs: dict[str, Any], batch: Batch, heatmap_loss: str) -> dict[str, tf.Tensor]:
        heatmap = super().supervised_losses(outputs, batch, heatmap_loss)["heatmap"]
        positions = candidate_losses(outputs["rounds"], batch) | {"heatmap": _HEATMAP_WEIGHT * heatmap}
        has_area = tf.cast(batch["area"][:, 1, :1] > batch["area"][:, 0, :1], tf.float32)
        shares = outputs["live"] / tf.maximum(tf.reduce_sum(outputs["live"], axis=1, keepdims=True), 1)
        bearings = bearing_losses(outputs, batch)
        return {name: has_area * loss for name, loss in positions.items()} | {
            name: tf.reduce_sum(shares * loss, axis=1) for name, loss in bearings.items()
        }

    def grid_over(self, area: Area) -> tuple[int, ...]:
        rows, columns = area.grid_shape(_CELL_M)
        return max(rows, 4), max(columns, 4)

    def read_positions(self, outputs: dict[str, Any]) -> dict[str, tf.Tensor]:
        places, logits, log_scales = outputs["rounds"][-1]
        found = {
            "places": places,
            "confidence": tf.sigmoid(logits),
            "uncertainty": _MEDIAN_PER_SCALE * tf.exp(log_scales),
        }
        return super().read_positions(outputs) | found

    def read_directions(self, outputs: dict[str, Any], poses: tf.Tensor) -> dict[str, tf.Tensor]:
        """As `read_positions`, in degrees, for the first array."""
        readings, live = outputs["bearings"][:, 0], outputs["live"][:, 0, :, None]
        heat, offset, log_scale, logits = tf.unstack(readings, axis=-1)
        confidence, best = tf.math.top_k(live * peak_mask(readings) * tf.sigmoid(logits), CANDIDATES)
        azimuths = (AZIMUTHS + offset + poses[:, :1, 2:]) * (180 / np.pi) % 360
        return {
            "heatmaps": turned(live * tf.sigmoid(heat), poses[:, :1, 2:]),
            "places": tf.gather(azimuths, best, batch_dims=2)[..., None],
            "confidence": confidence,
            "uncertainty": tf.exp(tf.gather(log_scale, best, batch_dims=2)) * (180 / np.pi),
        }
