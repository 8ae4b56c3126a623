from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tfssl.geometry.area import Area
from tfssl.layers.explicit_transform import ExplicitTransform, PolarTransform

STORED = np.load(Path(__file__).parents[1] / "fixtures" / "explicit_transform.npz")
CELLS = Area((0, 5.5), (0, 3.5)).cells((7, 11))


def transform(maps, poses, layer=ExplicitTransform, dtype="float32"):
    """Maps [array, row, column, channel] in the room's cells."""
    maps, poses, cells = (tf.cast(each, dtype)[None] for each in (maps, poses, CELLS))
    return layer(0.5, dtype=dtype)(maps[:, :, None], poses, cells)[0, :, :, :, 0]


def test_it_agrees_with_tensorflow_addons():
    assert np.count_nonzero(STORED["expected"]) > 300
    np.testing.assert_allclose(transform(STORED["maps"], STORED["poses"]), STORED["expected"], atol=2e-5)


def test_x_and_y_are_not_swapped():
    maps = np.zeros((1, 9, 13, 1))
    maps[0, 4 + 1, 6 + 4] = 1  # 2 m ahead of the array and 0.5 m to its left.
    seen = transform(maps, [(1.25, 0.75, np.pi / 2)])[0, ..., 0].numpy()
    assert CELLS[seen > 0.5].tolist() == [[0.75, 2.75]]


def test_a_polar_map_draws_a_ray():
    maps = np.zeros((1, 4, 72, 1))
    maps[0, :, 3] = 1  # 15 degrees.
    seen = transform(maps, [(1.0, 0.5, np.radians(30))], PolarTransform)[0, ..., 0].numpy()
    np.testing.assert_allclose(CELLS[seen > 0.5], [(1.25 + step, 0.75 + step) for step in np.arange(6) / 2])


@pytest.mark.parametrize("layer", [ExplicitTransform, PolarTransform])
def test_gradients_agree_with_finite_differences(layer):
    inputs = [tf.constant(STORED[name][:1], tf.float64) for name in ("maps", "poses")]
    exact, numeric = tf.test.compute_gradient(
        tf.function(lambda maps, poses: tf.reduce_sum(tf.sin(transform(maps, poses, layer, "float64")))), inputs, 1e-6
    )
    for ours, theirs in zip(exact, numeric, strict=True):
        assert np.abs(theirs).max() > 0.1
        np.testing.assert_allclose(ours, theirs, atol=1e-5)
