"""Runs of a few seconds."""

import numpy as np

from tfssl.models.saving import read_network

TINY = [
    *("--steps=5", "--width=8", "--batch_size=4", "--windows_per_layout=2", "--source_array_counts=2"),
    *("--examples=8", "--target_examples=8", "--held_out_examples=2", "--source_places_per_room=12"),
]


def weights(path):
    return np.concatenate([each.ravel() for each in read_network(path).get_weights()])
