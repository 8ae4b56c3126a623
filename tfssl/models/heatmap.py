"""The heatmap model: an encoder for each array, and a fusion that draws the room."""

from typing import Any

import keras
import tensorflow as tf

from tfssl.geometry.area import Area
from tfssl.layers.input_transform import transform_input
from tfssl.models.base import Batch, LocalizingModel


def cell_centres(area: tf.Tensor, shape: tuple[int, ...]) -> tf.Tensor:
    """The centres [layout, y, x, 2] of a grid of `shape` over each area [layout, 2, 2]."""
    rows, columns = ((tf.range(size, dtype=tf.float32) + 0.5) / tf.cast(size, tf.float32) for size in shape)
    shares = tf.stack([columns + 0 * rows[:, None], rows[:, None] + 0 * columns], axis=-1)
    low, high = area[:, None, None, 0], area[:, None, None, 1]
    return low + shares * (high - low)


def render(sources: tf.Tensor, mask: tf.Tensor, cells: tf.Tensor, sigma_m: float) -> tf.Tensor:
    """Draws a Gaussian at each source [layout, window, source, 2+] over cells; gives [layout, window, y, x]."""
    across = (cells[:, None, None, :1, :, 0] - sources[..., 0, None, None]) ** 2
    up = (cells[:, None, None, :, :1, 1] - sources[..., 1, None, None]) ** 2
    bumps = mask[..., None, None] * tf.exp(across / (-2 * sigma_m**2)) * tf.exp(up / (-2 * sigma_m**2))
    return tf.reduce_max(bumps, axis=2)


@keras.saving.register_keras_serializable("tfssl")
class HeatmapModel(LocalizingModel):
    """Spectra and geometry in; "logits" [layout, window, y, x] and the encoder's outputs out.

    Attributes:
        grid: The heatmap's (rows, columns), unless a batch brings its own "cells".
        sigma_m: The width of the Gaussian drawn at each source.
    """

    compiles_spectra = True

    def __init__(
        self,
        encoder: keras.layers.Layer,
        fusion: keras.layers.Layer,
        grid: tuple[int, int] = (32, 32),
        sigma_m: float = 0.3,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.encoder, self.fusion = encoder, fusion
        self.grid, self.sigma_m, self.fixed_poses = tuple(grid), sigma_m, fusion.fixed_poses

    def spectra(self, audio: tf.Tensor) -> tf.Tensor:
        return self.encoder.stft(audio)

    def call(self, batch: Batch) -> dict[str, Any]:
        if "spectra" not in batch:
            batch = batch | {"spectra": self.spectra(batch["audio"])}
        if "corrections" in batch:
            batch = batch | {"spectra": transform_input(batch["spectra"], batch["corrections"])}
        cells = batch["cells"] if "cells" in batch else cell_centres(batch["area"], self.grid)
        encoded = self.encoder(batch)
        return encoded | {"cells": cells, "logits": self.fusion(encoded, batch["poses"], cells)}

    def supervised_losses(self, outputs: dict[str, Any], batch: Batch, heatmap_loss: str) -> dict[str, tf.Tensor]:
        """With "mse", this is Le Moing's eq. 1."""
        truth = render(batch["sources"], batch["source_mask"], outputs["cells"], self.sigma_m)
        if heatmap_loss == "mse":
            errors = (tf.sigmoid(outputs["logits"]) - truth) ** 2
        else:
            errors = tf.nn.sigmoid_cross_entropy_with_logits(truth, outputs["logits"])
        return {"heatmap": tf.reduce_mean(errors, axis=(2, 3))}

    def grid_over(self, area: Area) -> tuple[int, ...]:
        """The (rows, columns) of the heatmap to draw over an area."""
        return self.grid

    def read_positions(self, outputs: dict[str, Any]) -> dict[str, tf.Tensor]:
        """What a detector needs of the outputs: "heatmaps", and the fields of `Peaks` if the model finds its own."""
        return {"heatmaps": tf.sigmoid(outputs["logits"])}

    def get_config(self) -> dict[str, Any]:
        parts = {name: keras.saving.serialize_keras_object(getattr(self, name)) for name in ("encoder", "fusion")}
        return super().get_config() | parts | {"grid": self.grid, "sigma_m": self.sigma_m}
