"""Five ways from the arrays' features to one heatmap (sections 3 and 4.2).

Each is called with the encoder's outputs, poses [layout, array, 3] and cells [layout, y, x, 2], and gives logits
[layout, window, y, x].
"""

from typing import Any

import keras
import tensorflow as tf

from tfssl.layers.circular import CircularBlock
from tfssl.layers.composite import Composite
from tfssl.layers.explicit_transform import ExplicitTransform, to_array_frame
from tfssl.layers.pointwise import Pointwise
from tfssl.models.polar_fusion import PolarFusion

# Nearly every cell is empty, and starting there saves the first few hundred steps.
_EMPTY_LOGIT = -4.0
_FINE = 4
_AZIMUTHS, _POLAR_WIDTH = 180, 8


@keras.saving.register_keras_serializable("tfssl")
class Decoder(Composite):
    """Codes [item, feature] to maps [item, side, side, channel]: dense layers, then a sub-pixel convolution."""

    def __init__(self, width: int, side: int, channels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.coarse_shape = (side // _FINE, side // _FINE, 512 // side)
        self.coarse = keras.Sequential([Pointwise(2 * width, "relu"), Pointwise(32 * side, "relu")])
        self.mix = keras.layers.Conv2D(32, 3, padding="same", activation="relu")
        self.fine = Pointwise(_FINE * _FINE * channels)

    def call(self, codes: tf.Tensor) -> tf.Tensor:
        coarse = tf.reshape(self.coarse(codes), (-1, *self.coarse_shape))
        return tf.nn.depth_to_space(self.fine(self.mix(coarse)), _FINE)


@keras.saving.register_keras_serializable("tfssl")
class MergedFusion(Composite):
    """The arrays' features side by side, decoded together. The one layout is in the weights."""

    fixed_poses = True

    def __init__(self, array_count: int, width: int, reach_m: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.array_count = array_count
        self.decoder = Decoder(width, side=32, channels=1)

    def call(self, encoded: dict[str, tf.Tensor], poses: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
        layouts, _, windows, width = keras.ops.shape(encoded["features"])
        merged = tf.reshape(tf.transpose(encoded["features"], (0, 2, 1, 3)), (-1, self.array_count * width))
        maps = self.decoder(merged)
        return tf.reshape(maps, (layouts, windows, *maps.shape[1:3])) + _EMPTY_LOGIT


@keras.saving.register_keras_serializable("tfssl")
class PlainFusion(Composite):
    """A decoder for each array, then three convolutions over their maps (Figure 2, black).

    All decoders draw in the first array's frame, out to `reach_m`, and are told nothing of where the others stand.
    That array's pose serves only to read the maps at the room's cells.
    """

    fixed_poses = False

    def __init__(self, array_count: int, width: int, reach_m: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        side = 64
        self.decoders = [Decoder(width, side, channels=2) for _ in range(array_count)]
        self.transform = ExplicitTransform(cell_m=2 * reach_m / side)
        self.merge = keras.Sequential(
            [
                keras.layers.Conv2D(12, 3, padding="same", activation="relu"),
                keras.layers.Conv2D(12, 1, activation="relu"),
                keras.layers.Conv2D(1, 1),
            ]
        )

    def call(self, encoded: dict[str, tf.Tensor], poses: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
        codes = self.codes(encoded["features"], poses)
        layouts, _, windows, width = keras.ops.shape(codes)
        maps = [decode(tf.reshape(codes[:, index], (-1, width))) for index, decode in enumerate(self.decoders)]
        maps = tf.stack([tf.reshape(each, (layouts, windows, *each.shape[1:])) for each in maps], axis=1)
        seen = self.transform(maps, self.frames(poses), cells)
        _, _, rows, columns, _, channels = keras.ops.shape(seen)
        stacked = tf.reshape(tf.transpose(seen, (0, 4, 2, 3, 1, 5)), (-1, rows, columns, len(self.decoders) * channels))
        return tf.reshape(self.merge(stacked), (layouts, windows, rows, columns)) + _EMPTY_LOGIT

    def codes(self, features: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
        """What the decoders are given, [layout, array, window, feature]."""
        return features

    def frames(self, poses: tf.Tensor) -> tf.Tensor:
        """The pose [layout, array, 3] in whose frame each decoder draws."""
        return poses[:, :1] + tf.zeros_like(poses)


@keras.saving.register_keras_serializable("tfssl")
class DensePoseFusion(PlainFusion):
    """Adds each array's pose relative to the first, through a dense layer, to its features (Figure 2, blue)."""

    def __init__(self, array_count: int, width: int, reach_m: float, **kwargs: Any) -> None:
        super().__init__(array_count, width, reach_m, **kwargs)
        self.reach_m = reach_m
        self.pose_layer = Pointwise(width // 2, "relu")

    def codes(self, features: tf.Tensor, poses: tf.Tensor) -> tf.Tensor:
        x, y = to_array_frame(poses, poses[:, :1])
        turn = poses[..., 2] - poses[:, :1, 2]
        relative = tf.stack([3 * x / self.reach_m, 3 * y / self.reach_m, tf.cos(turn), tf.sin(turn)], axis=-1)
        return tf.concat([features, self.pose_layer(relative)[:, :, None] + tf.zeros_like(features[..., :1])], axis=-1)


@keras.saving.register_keras_serializable("tfssl")
class ExplicitFusion(PlainFusion):
    """Each decoder draws in its own array's frame, and the explicit transform aligns the maps (Figure 2, red)."""

    def frames(self, poses: tf.Tensor) -> tf.Tensor:
        return poses


@keras.saving.register_keras_serializable("tfssl")
class PolarExplicitFusion(Composite):
    """The explicit transform on polar maps, from one decoder for all arrays.

    A small array hears bearings and hardly any range. A bearing is one unit of a polar map, and a whole ray of a square
    one, so this learns far sooner.
    """

    fixed_poses = False

    def __init__(self, array_count: int, width: int, reach_m: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.decoder = Pointwise(_AZIMUTHS * _POLAR_WIDTH)
        self.blocks = [CircularBlock(_POLAR_WIDTH, dilation) for dilation in (1, 3)]
        self.merge = PolarFusion()

    def call(self, encoded: dict[str, tf.Tensor], poses: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
        features = encoded["features"]
        polar = tf.reshape(self.decoder(features), (*keras.ops.shape(features)[:3], _AZIMUTHS, _POLAR_WIDTH))
        for block in self.blocks:
            polar = block(polar)
        return self.merge({"polar": polar, "live": tf.ones_like(features[..., 0])}, poses, cells)


FUSIONS = {
    "merged": MergedFusion,
    "plain": PlainFusion,
    "fc": DensePoseFusion,
    "et": ExplicitFusion,
    "polar": PolarExplicitFusion,
}
