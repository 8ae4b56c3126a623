"""Layouts to simulate: the paper's, and random ones."""

import dataclasses
import math

import numpy as np
from scipy.spatial.distance import pdist

from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.area import Area
from tfssl.geometry.array import Array, as_points, turn
from tfssl.geometry.layout import Layout
from tfssl.geometry.presets import PRESETS, preset
from tfssl.simulation.settings import Scenes

_WIDE_M = (0.4, 1.9)

DEFAULT_LAYOUT = Layout(
    (
        preset("respeaker-usb", "south", (3.0, 0.3), 0.0, height=1.2),
        preset("respeaker-usb", "west", (0.3, 3.0), math.radians(-90), height=1.2),
    ),
    Area((0.0, 6.0), (0.0, 6.0)),
)
"""Le Moing's 6 x 6 m with two arrays. The paper names neither the devices nor their poses."""

HEAD_LAYOUT = Layout((preset("pepper", "head", (0.0, 0.0), 0.0, height=1.0),))
"""A robot's four microphones in free field, in place of Takeda's NAO."""


def draw_layout(rng: np.random.Generator, scenes: Scenes, layout: Layout) -> Layout:
    if scenes.layouts == "fixed":
        return layout
    if scenes.layouts == "moved":
        if layout.area is None:
            raise InputError("layouts=moved needs a layout with an [area] to move the arrays about in.")
        return Layout(_scattered(rng, layout.arrays, layout.area, apart_m=1.5), layout.area)

    count = int(rng.choice(scenes.array_counts))
    width, depth = rng.uniform(3, 9.5), rng.uniform(3, 7.5)
    area = Area((0.0, width), (0.0, depth))
    # Many microphones cost much and teach little, so large devices come only alone or in pairs.
    most_mics = int(rng.choice([4, 8, 12], p=[0.5, 0.44, 0.06] if count <= 2 else [0.15, 0.85, 0]))
    devices = [_random_mics(rng, most_mics) for _ in range(count)]
    if scenes.wide_share and rng.random() < scenes.wide_share:
        devices = [_widened(rng, mics) for mics in devices]
    if rng.random() < 0.4:
        devices = devices[:1] * count
    heights = rng.uniform(0.6, 1.6, count) if rng.random() < 0.85 else rng.uniform(0.2, 2.4, count)
    if rng.random() < 0.3:
        heights[:] = heights[0]
    arrays = [
        Array(f"array{index}", as_points(mics), height=float(height))
        for index, (mics, height) in enumerate(zip(devices, heights, strict=True))
    ]
    return Layout(_scattered(rng, tuple(arrays), area, apart_m=rng.uniform(0.6, 2.8)), area)


def _scattered(rng: np.random.Generator, arrays: tuple[Array, ...], area: Area, *, apart_m: float) -> tuple[Array, ...]:
    """The arrays at random poses, `apart_m` from each other or as near to that as the area allows."""
    while True:
        places = rng.uniform(area.low, area.high, (len(arrays), 2))
        if pdist(places).min(initial=np.inf) >= apart_m:
            break
        apart_m *= 0.99
    return tuple(
        dataclasses.replace(array, position=(x, y), yaw=rng.uniform(-np.pi, np.pi))
        for array, (x, y) in zip(arrays, places.tolist(), strict=True)
    )


def _widened(rng: np.random.Generator, mics: Floats) -> Floats:
    """A device [mic, 3] spread out on the plan, as over a table or along a screen."""
    across_m = np.exp(rng.uniform(*np.log(_WIDE_M)))
    return np.c_[mics[:, :2] * (across_m / pdist(mics[:, :2]).max()), mics[:, 2]]


def _random_mics(rng: np.random.Generator, most: int) -> Floats:
    """A device [mic, 3] of at most `most` microphones: a preset, a ring, a line, or a flat or solid scatter."""
    while True:
        shape = rng.choice(["preset", "ring", "line", "flat", "solid"], p=[0.22, 0.36, 0.1, 0.1, 0.22])
        count = int(rng.choice([3, 4, 4, 4]) if most == 4 else rng.integers(most // 2, most + 1))
        radius = float(np.clip(0.05 * np.exp(0.45 * rng.standard_normal()), 0.02, 0.2))
        if shape == "preset":
            mics = list(PRESETS.values())[rng.integers(len(PRESETS))].mounted_mics
        elif shape == "ring":
            rim = count - (count > 4 and rng.random() < 0.3)
            mics = np.zeros((count, 3))
            mics[:rim] = [turn(np.array([radius, 0, 0]), angle) for angle in np.arange(rim) * 2 * np.pi / rim]
        elif shape == "line":
            count = 2 if rng.random() < 0.2 else count
            steps = np.cumsum(rng.uniform(0.3, 2, count) if rng.random() < 0.5 else np.ones(count))
            mics = np.outer(steps / np.ptp(steps), [3 * radius, 0, 0])
        else:
            mics = rng.standard_normal((count, 3)) * [1, 1, 0.7 * (shape == "solid")]
            mics *= radius * rng.uniform(0.8, 1.2, (count, 1)) / np.linalg.norm(mics, axis=1, keepdims=True)
        least_gap = radius * 2.4 / len(mics) if shape in ("flat", "solid") else 0
        if len(mics) <= most and pdist(mics).min() > max(0.008, least_gap):
            return turn(mics - mics.mean(axis=0), rng.uniform(0, 2 * np.pi))
