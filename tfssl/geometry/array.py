"""A microphone array and its pose in the room."""

import dataclasses
import functools
from typing import Any

import numpy as np

from tfssl.conventions import Floats
from tfssl.errors import InputError

MAX_MICS = 32
MAX_APERTURE_M = 2.0
MIN_SPACING_M = 0.002
_LINE_TOLERANCE_M = 0.002

type Point = tuple[float, float, float]


def wrap(angles: Any, period: float = 2 * np.pi) -> Any:
    """Angles as their equals within half a period of 0."""
    return (angles + period / 2) % period - period / 2


def turn(points: Floats, angle: float) -> Floats:
    """Turns points [..., 2 or 3] counter-clockwise about the vertical."""
    cos, sin, size = np.cos(angle), np.sin(angle), points.shape[-1]
    return points @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])[:size, :size]


def unit_vectors(azimuths: Floats, elevations: Floats) -> Floats:
    """The direction [elevation x azimuth, 3] of every pair of these angles."""
    level, rise = np.cos(elevations)[:, None], np.sin(elevations)[:, None]
    return np.stack(np.broadcast_arrays(level * np.cos(azimuths), level * np.sin(azimuths), rise), -1).reshape(-1, 3)


def as_points(mics: Floats) -> tuple[Point, ...]:
    """Coordinates [mic, 3] as the immutable value that an `Array` holds."""
    return tuple((x, y, z) for x, y, z in mics.tolist())


@dataclasses.dataclass(frozen=True)
class Array:
    """Microphones that share one clock.

    Attributes:
        mics: Each microphone's (x, y, z) in the device's own frame.
        position: Where that frame's origin stands on the plan.
        height: The origin's height above the floor, if known.
        yaw: Radians counter-clockwise from the room's +x to the array's +x.
        upside_down: Whether the device is rolled over about its own x axis.
        channels: Which channels of the device's stream are the microphones; None for all of them.
        stream_channels: How many channels that stream has, if known.
        device: The preset that gave the geometry, if any.
        input: The sound card that the device appears as, if named.
    """

    name: str
    mics: tuple[Point, ...]
    position: tuple[float, float] = (0.0, 0.0)
    height: float | None = None
    yaw: float = 0.0
    upside_down: bool = False
    channels: tuple[int, ...] | None = None
    stream_channels: int | None = None
    device: str | None = None
    input: str | None = None

    def __post_init__(self) -> None:
        count = len(self.mics)
        if not 2 <= count <= MAX_MICS:
            raise InputError(f"array '{self.name}' has {count} microphones; an array needs 2 to {MAX_MICS}.")
        gaps = np.linalg.norm(self.mounted_mics[:, None] - self.mounted_mics, axis=-1)
        if gaps.max() > MAX_APERTURE_M:
            raise InputError(
                f"array '{self.name}' is {gaps.max():g} m across, and the limit is {MAX_APERTURE_M:g} m. "
                "Give mics in metres, not in centimetres or millimetres."
            )
        for first, second in np.argwhere(np.triu(gaps < MIN_SPACING_M, 1)):
            raise InputError(
                f"array '{self.name}' has microphones {first} and {second} (counting from 0) at one point, "
                f"less than {MIN_SPACING_M * 1000:g} mm apart. Check its mics."
            )
        if np.ptp(self.mounted_mics[:, :2], axis=0).max() < MIN_SPACING_M:
            raise InputError(f"array '{self.name}' is a vertical line, which hears no bearing. Check its mics.")
        if self.channels is not None and not len(self.channels) == len(set(self.channels)) == count:
            raise InputError(
                f"array '{self.name}' has {count} microphones, so it needs {count} different channels, "
                f"not {list(self.channels)}."
            )

    @property
    def mic_channels(self) -> list[int]:
        """Each microphone's channel in its device's stream."""
        return list(self.channels or range(len(self.mics)))

    @functools.cached_property
    def mounted_mics(self) -> Floats:
        """Microphones [mic, 3] in the array's frame as seen from above, so mirrored if it is upside down."""
        return np.array(self.mics, float) * ((1, -1, -1) if self.upside_down else 1)

    @functools.cached_property
    def offsets(self) -> Floats:
        """Microphones [mic, 3] relative to the array's origin, along the room's axes."""
        return turn(self.mounted_mics, self.yaw)

    @functools.cached_property
    def centre(self) -> Floats:
        """The middle of the microphones on the plan, from which bearings are taken."""
        return self.position + self.offsets[:, :2].mean(axis=0)

    @functools.cached_property
    def line_angle(self) -> float | None:
        """The room angle of the line that the microphones form on the plan, or None if they form no line.

        Such an array cannot tell its two sides apart. Of the line's two ends, this is the one that leaves the
        array's own +y on its left; or its +x, if the line runs along y.
        """
        plan = self.mounted_mics[:, :2] - self.mounted_mics[:, :2].mean(axis=0)
        along, across = np.linalg.svd(plan)[2]
        if np.abs(plan @ across).max() > _LINE_TOLERANCE_M:
            return None
        end = along * (np.sign(along[0]) if abs(along[0]) > 1e-6 else -np.sign(along[1]))
        return float(np.arctan2(end[1], end[0]) + self.yaw)
