"""Acoustics from a user's measured impulse responses."""

import functools
from pathlib import Path

import numpy as np
import soxr
from scipy.spatial.distance import cdist

from tfssl.audio.channels import mic_channels
from tfssl.audio.sound_file import open_sound
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.errors import InputError
from tfssl.geometry.array import Array, turn
from tfssl.geometry.layout import Layout
from tfssl.scoring.labels import Labels
from tfssl.simulation.acoustics import Acoustics, diffuse_fields, spaced_places
from tfssl.simulation.faults import draw_devices
from tfssl.simulation.layouts import draw_layout
from tfssl.simulation.settings import Scenes, table_file

_LONGEST_S = 1.5
_RANGE_TOLERANCE = 0.2
_LEAST_CROSSING = np.sin(np.radians(20))


def measured_acoustics(rng: np.random.Generator, scenes: Scenes, layout: Layout) -> Acoustics:
    """Some of the responses that `scenes.responses` lists; docs/simulation.md describes the table."""
    if scenes.layouts == "fixed":
        paths, places = _read_table(Path(scenes.responses), layout)
        chosen = rng.permutation(len(paths))[: scenes.places_per_room]
        places, parts = places[chosen], [[_read_response(paths[index], layout.arrays)] for index in chosen]
    else:
        if scenes.layouts != "moved" or len(layout.arrays) != 2 or layout.arrays[0].mics != layout.arrays[1].mics:
            raise InputError("measured responses need layouts=fixed, or layouts=moved with two of the measured device.")
        device = Array("measured", layout.arrays[0].mics, channels=layout.arrays[0].channels)
        paths, places = _read_table(Path(scenes.responses), Layout((device,)))
        layout, places, pairs = _compose(rng, scenes, layout, places[:, :2] - device.centre)
        parts = [[_read_response(paths[index], layout.arrays[:1]) for index in pair] for pair in pairs]
    length = max(part.shape[1] for row in parts for part in row)
    responses = [np.concatenate([np.pad(part, ((0, 0), (0, length - part.shape[1]))) for part in row]) for row in parts]
    devices = draw_devices(rng, scenes, layout)
    return Acoustics(layout, devices, places, np.stack(responses), diffuse_fields(rng, layout, devices))


def _compose(
    rng: np.random.Generator, scenes: Scenes, layout: Layout, heard: Floats
) -> tuple[Layout, Floats, np.ndarray]:
    """Two poses of one device, and the places where two of its measured bearings cross.

    Bearings are exact, and each array's range is within a fifth of the measured one.

    Args:
        heard: The measured places [response, 2] about the device's centre, in its own frame.

    Returns:
        The layout, places [place, 3], and the two responses [place, 2] that stand for each.
    """
    for _ in range(2000):
        moved = draw_layout(rng, scenes, layout)
        first, second = moved.arrays
        ours, theirs, baseline = turn(heard, first.yaw)[:, None], turn(heard, second.yaw), second.centre - first.centre
        crossing = _cross(ours, theirs) + 1e-12
        stretches = np.stack([_cross(baseline, theirs) / crossing, _cross(baseline, ours) / crossing])
        places = first.centre + stretches[0, ..., None] * ours
        assert moved.area
        fits = (np.abs(stretches - 1) < _RANGE_TOLERANCE).all(axis=0)
        fits &= np.abs(crossing) > _LEAST_CROSSING * np.hypot(*ours.T).T * np.hypot(*theirs.T)
        fits &= ((moved.area.low < places) & (places < moved.area.high)).all(axis=-1)
        pairs = rng.permutation(np.argwhere(fits))[: scenes.places_per_room]
        found = places[*pairs.T]
        if spaced_places(rng, cdist(found, found), max(1, *scenes.source_counts), scenes.source_spacing_m.low):
            return moved, np.c_[found, np.full(len(found), np.nan)], pairs
    raise InputError(
        f"no poses let the places in {scenes.responses} serve both arrays. Give responses from more azimuths, with "
        "their distance_m, or lower source_spacing_m."
    )


def _cross(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


@functools.lru_cache(maxsize=2)
def _read_table(path: Path, layout: Layout) -> tuple[list[Path], Floats]:
    """Each response's file and its source's place [response, 3]."""
    table = table_file(path)
    rows = Labels.load(table, layout).rows
    for row in rows:
        if not (row.file and row.place):
            raise InputError(f"{table}: line {row.line} needs a response's file and its source's place.")
    return [table.parent / row.file.replace("\\", "/") for row in rows], np.array([row.place for row in rows])


def _read_response(path: Path, arrays: tuple[Array, ...]) -> Floats:
    """[mic, sample]"""
    with open_sound(path) as file:
        channels = mic_channels(arrays, file.channels, str(path))
        samples = file.read(int(_LONGEST_S * file.samplerate), "float32", always_2d=True)[:, channels]
        if not (np.isfinite(samples).all() and samples.any()):
            raise InputError(f"{path} is silent, or has samples that are not finite numbers.")
        return soxr.resample(samples, file.samplerate, SAMPLE_RATE).T
