"""Geometries of common devices, from published configurations. None was checked against hardware."""

import dataclasses

from tfssl.errors import InputError, suggestion
from tfssl.geometry.array import Array


def _device(name: str, stream_channels: int, first_channel: int, plan_mm: list[tuple[float, float]]) -> Array:
    mics = tuple((x / 1000, y / 1000, 0.0) for x, y in plan_mm)
    channels = tuple(range(first_channel, first_channel + len(mics)))
    return Array(name, mics, channels=channels, stream_channels=stream_channels, device=name)


# docs/layouts.md names the source of each.
# fmt: off
PRESETS = {device.name: device for device in [
    _device("respeaker-usb", 6, 1, [(-32, 0), (0, -32), (32, 0), (0, 32)]),
    _device("respeaker-4-hat", 4, 0, [(-40.5, 0), (0, 40.5), (40.5, 0), (0, -40.5)]),
    _device("respeaker-6", 8, 0, [(-23.2, 40.1), (-46.3, 0), (-23.2, -40.1), (23.2, -40.1), (46.3, 0), (23.2, 40.1)]),
    _device("respeaker-xvf3800", 6, 2, [(33, -33), (33, 33), (-33, 33), (-33, -33)]),
    _device("matrix-creator", 8, 0, [(20.09, -48.5), (-20.09, -48.5), (-48.5, -20.09), (-48.5, 20.09),
                                     (-20.09, 48.5), (20.09, 48.5), (48.5, 20.09), (48.5, -20.09)]),
    _device("matrix-voice", 8, 0, [(0, 0), (-38.13, 3.58), (-20.98, 32.04), (11.97, 36.38),
                                   (35.91, 13.32), (32.81, -19.77), (5, -37.97), (-26.57, -27.58)]),
    _device("minidsp-uma8", 8, 0, [(0, 0), (0, 43), (37.2, 21.5), (37.2, -21.5),
                                   (0, -43), (-37.2, -21.5), (-37.2, 21.5)]),
    _device("ps-eye", 4, 0, [(0, -30), (0, 10), (0, -10), (0, 30)]),
    _device("kinect-v1", 4, 0, [(113, 0), (-36, 0), (-76, 0), (-113, 0)]),
    _device("pepper", 4, 0, [(-26.7, 34.3), (-26.7, -34.3), (31.3, 34.3), (31.3, -34.3)]),
]}
# fmt: on


def preset(device: str, name: str, position: tuple[float, float], yaw: float, height: float | None = None) -> Array:
    """A named device, placed in a room."""
    if device.lower() not in PRESETS:
        raise InputError(f"there is no device '{device}'. {suggestion(device, PRESETS)}")
    return dataclasses.replace(PRESETS[device.lower()], name=name, position=position, yaw=yaw, height=height)
