"""Takeda and Komatani's classifier (section 2.2): 72 azimuths in each of 4 regions, and "no sound"."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfssl.layers.band_dense import BandDense
from tfssl.layers.directional_activation import DirectionalActivation
from tfssl.layers.explicit_transform import to_polar
from tfssl.layers.input_transform import LinearInputTransform
from tfssl.layers.noise_space import BINS, BLOCK_HOP, BLOCK_SAMPLES, noise_space
from tfssl.layers.steering import AZIMUTHS, turned
from tfssl.models.base import Batch, LocalizingModel
from tfssl.scoring.blocks import REGIONS, true_class
from tfssl.simulation.faults import DEFAULT_HEIGHT_M

CLASSES = 1 + REGIONS * len(AZIMUTHS)
_BLOCKS = 8


def classes(batch: Batch) -> tf.Tensor:
    """Each window's class [layout, window] in the array's frame."""
    source, heights = batch["sources"][:, :, 0], batch["heights"]
    distance, bearing = to_polar(source, batch["poses"])
    rise = source[..., 2] - tf.where(heights == 0, DEFAULT_HEIGHT_M, heights)
    numbers = true_class(bearing * (180 / np.pi), distance, rise, keras.ops)
    return tf.cast(numbers * batch["source_mask"][..., 0], tf.int32)


def by_azimuth(posteriors: tf.Tensor) -> tf.Tensor:
    """Posteriors [..., class] summed over regions, as [..., azimuth]. What they lack of 1 is "no sound"."""
    return tf.add_n(tf.split(posteriors[..., 1:], REGIONS, axis=-1))


def _centred_sigmoid(values: tf.Tensor) -> tf.Tensor:
    """A sigmoid, less its mean and at unit slope. The next layer can undo both, and learns far sooner."""
    return 4 * tf.sigmoid(values) - 2


@keras.saving.register_keras_serializable("tfssl")
class DirectionModel(LocalizingModel):
    """Gives "logits" [layout, window, class] for one array. At `width` 256, every size is the paper's."""

    window_samples, hop_samples = BLOCK_SAMPLES, BLOCK_HOP

    def __init__(self, mic_count: int, width: int = 256, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mic_count, self.width = mic_count, width
        narrow = max(1, width // 8)
        self.transform = LinearInputTransform(trainable=False)
        self.activation = DirectionalActivation(width)
        self.sub_bands = [BandDense(width, _centred_sigmoid), BandDense(narrow, _centred_sigmoid)]
        self.partly_integrated = BandDense(narrow, _centred_sigmoid)
        self.classifier = [keras.layers.Dense(4 * width, _centred_sigmoid) for _ in range(2)]
        self.classifier.append(keras.layers.Dense(CLASSES))

    @property
    def dense_variables(self) -> list[keras.Variable]:
        """The weights of the whole fully-connected network."""
        layers = (*self.sub_bands, self.partly_integrated, *self.classifier)
        return [variable for layer in layers for variable in layer.weights]

    def spectra(self, audio: tf.Tensor) -> tf.Tensor:
        vectors = noise_space(audio[:, :, 0, : self.mic_count])
        return tf.ensure_shape(vectors, (None, None, BINS, self.mic_count - 1, 2, self.mic_count))

    def call(self, batch: Batch) -> dict[str, tf.Tensor]:
        vectors = batch["spectra"] if "spectra" in batch else self.spectra(batch["audio"])
        layouts, windows = keras.ops.shape(vectors)[:2]
        by_bin = tf.reshape(tf.transpose(vectors, (2, 0, 1, 3, 4, 5)), (BINS, -1, 2 * self.mic_count))
        image = self.activation(self.transform(by_bin))
        hidden = 4 * (tf.reshape(image, (BINS, -1, (self.mic_count - 1) * self.width)) - 1 + 0.9 / self.mic_count**0.5)
        for layer in self.sub_bands:
            hidden = layer(hidden)
        hidden = self.partly_integrated(_side_by_side(hidden, _BLOCKS))
        hidden = _side_by_side(hidden, 1)[0]
        for layer in self.classifier:
            hidden = layer(hidden)
        heard = tf.reduce_any(vectors[:, :, 0] != 0, axis=(2, 3, 4))[..., None]
        return {"logits": tf.where(heard, tf.reshape(hidden, (layouts, windows, CLASSES)), 40 * tf.one_hot(0, CLASSES))}

    def supervised_losses(self, outputs: dict[str, Any], batch: Batch, heatmap_loss: str) -> dict[str, tf.Tensor]:
        """Cross-entropy, in the windows that have one source or none."""
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(classes(batch), outputs["logits"])
        return {"class": tf.where(tf.reduce_sum(batch["source_mask"], axis=-1) > 1, 0.0, losses)}

    def read_directions(self, outputs: dict[str, Any], poses: tf.Tensor) -> dict[str, tf.Tensor]:
        """The mean of the likeliest three neighbouring azimuths, and their chance; or 0 if "no sound" is likelier."""
        chances = by_azimuth(tf.nn.softmax(outputs["logits"]))
        before, after = tf.roll(chances, 1, -1), tf.roll(chances, -1, -1)
        near = before + chances + after
        azimuths = AZIMUTHS + AZIMUTHS[1] * (after - before) / (near + 1e-20) + poses[:, :1, 2:]
        confidence, best = tf.math.top_k(near)
        return {
            "heatmaps": turned(chances, poses[:, :1, 2:]),
            "places": tf.gather(azimuths * (180 / np.pi) % 360, best, batch_dims=2)[..., None],
            "confidence": tf.where(confidence > 1 - tf.reduce_sum(chances, -1, keepdims=True), confidence, 0),
            "uncertainty": confidence * np.nan,
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"mic_count": self.mic_count, "width": self.width}


def _side_by_side(bands: tf.Tensor, groups: int) -> tf.Tensor:
    """Joins neighbouring bands' features: [band, item, feature] to [group, item, band in the group x feature]."""
    count, _, width = bands.shape
    grouped = tf.transpose(tf.reshape(bands, (groups, count // groups, -1, width)), (0, 2, 1, 3))
    return tf.reshape(grouped, (groups, -1, count // groups * width))
