"""The places from which Takeda's test speakers talk: in a simulated room, or with measured responses."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import soundfile

from pipelines.datasets import read_rows
from tfssl.conventions import Floats
from tfssl.geometry.array import Array
from tfssl.simulation.noise import diffuse_field
from tfssl.simulation.room import Room

ARRAY_HEIGHT_M, MOUTH_HEIGHT_M = 1.0, 1.25


@dataclasses.dataclass(frozen=True)
class Place:
    """Where a speaker stands, and the response [mic, sample] from there."""

    azimuth_deg: float
    distance_m: float
    response: Floats


def simulated_places(array: Array, size: tuple[float, float, float], rt60_s: float) -> list[Place]:
    rng, centre = np.random.default_rng(0), np.array([0.45 * size[0], 0.48 * size[1], 0])
    spots = list(itertools.product((1.0, 2.0), range(0, 360, 45)))
    sources = np.array(
        [(far * np.cos(np.radians(at)), far * np.sin(np.radians(at)), MOUTH_HEIGHT_M) for far, at in spots]
    )
    mics = centre + array.offsets + (0, 0, ARRAY_HEIGHT_M)
    responses = Room(np.zeros(3), np.array(size), rt60_s).responses(
        rng, centre + sources, mics, diffuse_field(rng, mics)
    )
    return [Place(at, far, response) for (far, at), response in zip(spots, responses, strict=True)]


def measured_places(folder: Path) -> list[Place]:
    """Sixteen different places, spread over the table."""
    rows = {
        (float(row["distance_m"]), float(row["azimuth_deg"])): row for row in read_rows(folder / "labels.csv")[::-1]
    }
    spots = [sorted(rows)[index] for index in np.linspace(0, len(rows) - 1, 16, dtype=int)]
    return [Place(at, far, soundfile.read(folder / rows[far, at]["file"])[0].T[:4]) for far, at in spots]
