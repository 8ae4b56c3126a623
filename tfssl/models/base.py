"""What training, saving and inference ask of any network."""

from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from tfssl import files
from tfssl.conventions import WINDOW_SAMPLES
from tfssl.data.geometry import by_array, geometry_tensors
from tfssl.geometry.layout import Layout
from tfssl.scoring.peaks import APART_M
from tfssl.simulation.layouts import DEFAULT_LAYOUT

FORMAT_VERSION = 1

type Batch = dict[str, tf.Tensor]
"""Windows grouped by layout. Every tensor leads with the layout axis; see `tfssl.data.schema.parse` for the rest."""


class LocalizingModel(keras.Model):
    """Called with a batch that has "audio", or the "spectra" that `spectra` makes of it; gives named outputs.

    Attributes:
        threshold, direction_threshold: The confidence from which a position, or a direction, counts as a source.
        apart_m: Positions nearer than this are taken for one source.
        layout_toml: The layout that the model is tied to, if any.
        fixed_poses: Whether it is tied to that layout's poses too.
        compiles_spectra: Whether training computes `spectra` in the compiled step, and not in tf.data.
    """

    window_samples = hop_samples = WINDOW_SAMPLES
    fixed_poses = False
    compiles_spectra = False

    def __init__(
        self,
        threshold: float = 0.5,
        direction_threshold: float = 0.5,
        apart_m: float = APART_M,
        layout_toml: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.threshold, self.direction_threshold = threshold, direction_threshold
        self.apart_m, self.layout_toml = apart_m, layout_toml

    def spectra(self, audio: tf.Tensor) -> tf.Tensor:
        """The features of audio [layout, window, array, mic, sample] that need no weights."""
        raise NotImplementedError

    def prepared(self, geometry: Batch) -> Batch:
        """What batches of one layout may bring along, so that it is not computed again for each. It has no weights."""
        return {}

    def supervised_losses(self, outputs: dict[str, Any], batch: Batch, heatmap_loss: str) -> dict[str, tf.Tensor]:
        """Named losses [layout, window] against a batch's labels."""
        raise NotImplementedError

    def build(self, _: Any = None) -> None:
        """Makes the weights by a pass over silence, since no batch's shapes alone describe them."""
        self.built = True
        self.silent_outputs()

    def silent_outputs(self) -> dict[str, Any]:
        """The outputs for one window of silence."""
        layout = Layout.from_toml(self.layout_toml) if self.layout_toml else DEFAULT_LAYOUT
        silence = by_array(np.zeros((1, layout.mic_count, WINDOW_SAMPLES), np.float32), layout)
        batch = {name: value[None] for name, value in (geometry_tensors(layout) | {"audio": silence}).items()}
        return self.call(tf.nest.map_structure(tf.constant, batch))

    def copy(self, **parts: keras.layers.Layer) -> Self:
        """A model with weights of its own, in the present strategy's scope. New parts take the old ones' weights."""
        twin = self.from_config(self.get_config() | parts)
        twin.build()
        twin.set_weights(self.get_weights())
        return twin

    def get_config(self) -> dict[str, Any]:
        names = ("name", "threshold", "direction_threshold", "apart_m", "layout_toml")
        return {name: getattr(self, name) for name in names} | {"format_version": FORMAT_VERSION}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        config = dict(config)
        files.require_known_format("it", config.pop("format_version"), FORMAT_VERSION)
        layers = {name: value for name, value in config.items() if isinstance(value, dict)}
        return cls(**config | {name: keras.saving.deserialize_keras_object(value) for name, value in layers.items()})
