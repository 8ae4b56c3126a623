"""Stores what tensorflow-addons' bilinear transform gives, as the reference for the explicit transform.

tensorflow-addons needs an old TensorFlow, so this runs in an environment of its own:

    python3.11 -m venv reference && reference/bin/pip install 'tensorflow-cpu==2.15.*' tensorflow-addons==0.23.0
    reference/bin/python tools/explicit_transform_reference.py tests/fixtures/explicit_transform.npz
"""

import sys

import numpy as np
import tensorflow_addons as tfa

CELL_M = 0.5
MAP_SHAPE = (9, 13)
ROOM_SHAPE = (7, 11)


def room_to_map(x: float, y: float, yaw: float) -> np.ndarray:
    """The matrix from a room cell's (column, row) to that of a map that is centred on an array at this pose."""
    room_cells = np.array([[CELL_M, 0, CELL_M / 2], [0, CELL_M, CELL_M / 2], [0, 0, 1]])
    pose = np.array([[np.cos(yaw), -np.sin(yaw), x], [np.sin(yaw), np.cos(yaw), y], [0, 0, 1]])
    map_cells = np.array([[1 / CELL_M, 0, (MAP_SHAPE[1] - 1) / 2], [0, 1 / CELL_M, (MAP_SHAPE[0] - 1) / 2], [0, 0, 1]])
    return map_cells @ np.linalg.inv(pose) @ room_cells


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    maps = rng.standard_normal((4, *MAP_SHAPE, 2)).astype(np.float32)
    poses = rng.uniform((0, 0, -np.pi), (5.5, 3.5, np.pi), (4, 3)).astype(np.float32)
    transforms = np.array([room_to_map(*pose).ravel()[:8] for pose in poses], np.float32)
    expected = tfa.image.transform(maps, transforms, interpolation="bilinear", output_shape=ROOM_SHAPE).numpy()
    np.savez_compressed(sys.argv[1], maps=maps, poses=poses, cell_m=CELL_M, expected=expected)
