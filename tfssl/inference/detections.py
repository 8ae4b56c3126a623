"""What a localizer reports, and the files that hold it."""

import csv
import dataclasses
import json
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np

from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout
from tfssl.scoring.peaks import Peaks


@dataclasses.dataclass(frozen=True, slots=True)
class Position:
    """A source in the window centred at `time_s`, in metres in the room frame.

    `uncertainty_m` is the typical distance to the true place; None where the model gives none.
    """

    time_s: float
    x: float
    y: float
    confidence: float
    uncertainty_m: float | None = None


@dataclasses.dataclass(frozen=True, slots=True)
class Direction:
    """A source in the window centred at `time_s`, in degrees from 0 up to 360, counter-clockwise from the room's +x.

    A line of microphones cannot tell its sides apart: the source is then at `azimuth_deg` or at `mirror_deg`.
    """

    time_s: float
    azimuth_deg: float
    confidence: float
    uncertainty_deg: float | None = None
    mirror_deg: float | None = None


Detection = Position | Direction


def detections(times_s: Floats, peaks: Peaks, threshold: float, line_angle: float | None) -> Iterator[Detection]:
    """The peaks that reach the threshold, rounded well below their error."""
    chosen = np.nonzero((peaks.confidence >= threshold) & (peaks.confidence > 0))
    columns = (times_s[chosen[0]], peaks.places[chosen], peaks.confidence[chosen], peaks.uncertainty[chosen])
    rounded = (np.round(column.astype(float), 4).tolist() for column in columns)
    for time_s, place, confidence, error in zip(*rounded, strict=True):
        uncertainty = None if np.isnan(error) else error
        if len(place) == 2:
            yield Position(time_s, place[0], place[1], confidence, uncertainty)
        else:
            mirror = None if line_angle is None else round(float(2 * np.degrees(line_angle) - place[0]) % 360, 4) % 360
            yield Direction(time_s, place[0] % 360, confidence, uncertainty, mirror)


def columns(layout: Layout) -> list[str]:
    names = [field.name for field in dataclasses.fields(Position if layout.area else Direction)]
    return [name for name in names if name != "mirror_deg" or layout.arrays[0].line_angle is not None]


def write_csv(stream: TextIO, names: list[str], found: Iterable[Detection]) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(names)
    writer.writerows([getattr(each, name) for name in names] for each in found)


def write_jsonl(stream: TextIO, names: list[str], found: Iterable[Detection]) -> None:
    stream.writelines(json.dumps({name: getattr(each, name) for name in names}) + "\n" for each in found)


WRITERS = {".csv": write_csv, ".jsonl": write_jsonl}
