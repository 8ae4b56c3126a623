"""What a localizer reports."""

import dataclasses
import math

from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout


@dataclasses.dataclass(frozen=True, slots=True)
class Position:
    """A source in the window centred at `time_s`, in metres in the room frame.

    `uncertainty_m` is the typical distance to the true place; None where the model gives none. `track` is set
    only when tracking.
    """

    time_s: float
    x: float
    y: float
    confidence: float
    track: int | None = None
    uncertainty_m: float | None = None


@dataclasses.dataclass(frozen=True, slots=True)
class Direction:
    """A source in the window centred at `time_s`, in degrees from 0 up to 360, counter-clockwise from the room's +x.

    A line of microphones cannot tell its sides apart: the source is then at `azimuth_deg` or at `mirror_deg`.
    """

    time_s: float
    azimuth_deg: float
    confidence: float
    track: int | None = None
    uncertainty_deg: float | None = None
    mirror_deg: float | None = None


type Detection = Position | Direction


def detection(
    time_s: float, place: Floats, confidence: float, uncertainty: float, track: int | None, *, line_angle: float | None
) -> Detection:
    """A source at a place [2 or 1], rounded well below its error."""
    error = None if math.isnan(uncertainty) else round(float(uncertainty), 3)
    time_s, confidence = round(float(time_s), 4), round(float(confidence), 3)
    if len(place) == 2:
        return Position(time_s, round(float(place[0]), 3), round(float(place[1]), 3), confidence, track, error)
    azimuth = float(place[0])
    mirror = None if line_angle is None else round((2 * math.degrees(line_angle) - azimuth) % 360, 2) % 360
    return Direction(time_s, round(azimuth % 360, 2) % 360, confidence, track, error, mirror)


def columns(layout: Layout, *, track: bool) -> list[str]:
    """The fields that mean something for this layout."""
    unused = {"mirror_deg": layout.arrays[0].line_angle is None, "track": not track}
    return [
        each.name for each in dataclasses.fields(Position if layout.area else Direction) if not unused.get(each.name)
    ]
