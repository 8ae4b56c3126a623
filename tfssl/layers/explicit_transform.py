"""Le Moing's explicit transformation layer (section 3): maps in each array's frame, resampled in the room's."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf


def to_array_frame(points: tf.Tensor, poses: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The (x, y) of room points [..., 2] as seen from poses [..., 3]: the inverse of eq. 4."""
    x, y = points[..., 0] - poses[..., 0], points[..., 1] - poses[..., 1]
    cos, sin = tf.cos(poses[..., 2]), tf.sin(poses[..., 2])
    return cos * x + sin * y, cos * y - sin * x


def to_polar(points: tf.Tensor, poses: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The (range, bearing) of room points [..., 2] as seen from poses [..., 3]. Finite at the array itself."""
    x, y = to_array_frame(points, poses)
    square = x**2 + y**2
    return tf.sqrt(square + 1e-4), tf.atan2(y, tf.where(square < 1e-8, x + 1, x))


def sample_bilinear(maps: tf.Tensor, rows: tf.Tensor, columns: tf.Tensor) -> tf.Tensor:
    """Maps [map, row, column, channel] at fractional indices [map, point]; gives [map, point, channel], 0 outside.

    Four gathers, because TensorFlow's own image transforms have no gradient for the pose, an inexact one for the
    image, and no XLA or LiteRT kernel.
    """
    count, height, width, channels = keras.ops.shape(maps)
    flat = tf.reshape(maps, (-1, channels))
    first_cells = tf.range(count)[:, None] * height * width

    def neighbours(indices: tf.Tensor, size: tf.Tensor) -> list[tuple[tf.Tensor, tf.Tensor]]:
        below, last = tf.floor(indices), tf.cast(size - 1, indices.dtype)
        shares = ((below, 1 - (indices - below)), (below + 1, indices - below))
        return [
            (tf.cast(tf.clip_by_value(at, 0, last), tf.int32), tf.where((at >= 0) & (at <= last), share, 0))
            for at, share in shares
        ]

    return tf.add_n(
        [
            tf.gather(flat, first_cells + row * width + column) * (row_share * column_share)[..., None]
            for row, row_share in neighbours(rows, height)
            for column, column_share in neighbours(columns, width)
        ]
    )


@keras.saving.register_keras_serializable("tfssl")
class ExplicitTransform(keras.layers.Layer):
    """Resamples square-celled maps that are centred on their arrays. It has no weights.

    Call arguments:
        maps: [layout, array, window, y, x, channel] in each array's own frame, with cells of `cell_m`.
        poses: [layout, array, 3], each array's (x, y, yaw).
        cells: [layout, y, x, 2], the room points to sample at.

    Returns:
        [layout, array, y, x, window, channel]. Windows come late because they share the sampling points, which
        makes the gathers few and long.
    """

    def __init__(self, cell_m: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell_m = cell_m
        self.built = True

    def call(self, maps: tf.Tensor, poses: tf.Tensor, cells: tf.Tensor) -> tf.Tensor:
        maps, rows, columns = self.indices(maps, cells[:, None], poses[:, :, None, None])
        layouts, arrays, windows, height, width, channels = keras.ops.shape(maps)
        stacked = tf.reshape(tf.transpose(maps, (0, 1, 3, 4, 2, 5)), (-1, height, width, windows * channels))
        points = (layouts * arrays, -1)
        sampled = sample_bilinear(stacked, tf.reshape(rows, points), tf.reshape(columns, points))
        return tf.reshape(sampled, (*keras.ops.shape(rows), windows, channels))

    def indices(self, maps: tf.Tensor, points: tf.Tensor, poses: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The maps to sample, and the fractional rows and columns at which the points lie in them."""
        x, y = to_array_frame(points, poses)
        return maps, y / self.cell_m + (maps.shape[3] - 1) / 2, x / self.cell_m + (maps.shape[4] - 1) / 2


@keras.saving.register_keras_serializable("tfssl")
class PolarTransform(ExplicitTransform):
    """The explicit transform for maps of [ring, azimuth], which reach to any range.

    Ring r lies at `cell_m` x 2^r. The first ring serves nearer points too, and the last serves farther ones.
    """

    def indices(self, maps: tf.Tensor, points: tf.Tensor, poses: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        ranges, bearings = to_polar(points, poses)
        rings, azimuths = maps.shape[3:5]
        closed = tf.concat([maps, maps[..., :1, :]], axis=4)
        rows = tf.clip_by_value(tf.math.log(ranges / self.cell_m) / np.log(2), 0, rings - 1)
        return closed, rows, tf.where(bearings < 0, bearings + 2 * np.pi, bearings) * (azimuths / (2 * np.pi))
