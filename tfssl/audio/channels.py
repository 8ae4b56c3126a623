"""Which channels of a recording are a layout's microphones."""

from collections.abc import Sequence

import numpy as np

from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout


def mic_channels(arrays: Sequence[Array], channels: int, name: str) -> list[int]:
    """The channel of each microphone, in a recording called `name` that holds these arrays one after another.

    It may hold every device's full stream, or their microphone channels alone. Arrays on one sound card are one device.
    """
    devices = _devices(arrays)
    picks = [np.concatenate([arrays[index].mic_channels for index in device]) for device in devices]
    widths = [arrays[device[0]].stream_channels or 0 for device in devices]
    streams = [max(width, int(pick.max()) + 1) for width, pick in zip(widths, picks, strict=True)]
    mics = [len(pick) for pick in picks]
    # A device of unknown width may have any number of channels after the last that the layout names.
    open_ended = len(devices) == 1 and arrays[0].channels is not None and not widths[0]
    if channels == sum(streams) or (open_ended and channels > sum(streams)):
        return _side_by_side(arrays, devices, picks, streams)
    if channels == sum(mics):
        return _side_by_side(arrays, devices, [pick.argsort().argsort() for pick in picks], mics)

    owner = f"array '{arrays[0].name}'" if len(arrays) == 1 else "the layout"
    needs = f"{sum(mics)} microphones" + (f" in a stream of {sum(streams)} channels" if streams != mics else "")
    if channels <= 2 * len(arrays) and any(array.device in ("respeaker-usb", "respeaker-xvf3800") for array in arrays):
        remedy = "A ReSpeaker's 1- or 2-channel firmware hides its microphones: record with the 6-channel firmware."
    elif channels > 1024:
        remedy = "Audio must be shaped [sample, channel]."
    else:
        remedy = "Check the layout, and give the audio once for all arrays or once for each."
    raise InputError(f"{name} has {channels} channel{'s' * (channels != 1)}, but {owner} has {needs}. {remedy}")


def require_samples(audio: np.ndarray) -> None:
    if audio.ndim != 2 or audio.dtype.kind not in "fi":
        raise InputError(f"audio must be numbers shaped [sample, channel], not {audio.dtype} {list(audio.shape)}.")


def mic_samples(raw: np.ndarray, channels: list[int], name: str, start_s: float, sample_rate: float) -> Floats:
    """These channels [sample, mic] of a block [sample, channel] that begins at `start_s`, if all are finite."""
    whole = channels == list(range(raw.shape[1]))
    block = np.ascontiguousarray(raw if whole else raw.take(channels, axis=1), np.float32)
    if not np.isfinite(block).all():
        sample, mic = np.argwhere(~np.isfinite(block))[0]
        raise InputError(
            f"{name} has a sample that is not a finite number, in channel {channels[mic]} "
            f"(counting from 0) at {start_s + sample / sample_rate:.3f} s."
        )
    return block


def as_streams(audio: Floats, layout: Layout) -> Floats:
    """Microphones [sample, mic] in the order that `mic_channels` expects of a file that holds only them."""
    return audio[:, np.argsort(mic_channels(layout.arrays, layout.mic_count, "the audio"))]


def _devices(arrays: Sequence[Array]) -> list[list[int]]:
    """Each device's arrays: those with the same `input` and different channels."""
    devices: list[list[int]] = []
    for index, array in enumerate(arrays):
        same = [device for device in devices if array.input and arrays[device[0]].input == array.input]
        if same and not any(set(array.mic_channels) & set(arrays[other].mic_channels) for other in same[0]):
            same[0].append(index)
        else:
            devices.append([index])
    return devices


def _side_by_side(
    arrays: Sequence[Array], devices: list[list[int]], picks: Sequence[np.ndarray], widths: Sequence[int]
) -> list[int]:
    channels = np.concatenate([start + pick for start, pick in zip(np.cumsum([0, *widths[:-1]]), picks, strict=True)])
    owners = [index for device in devices for index in device for _ in arrays[index].mics]
    return [int(channel) for channel in channels[np.argsort(owners, kind="stable")]]
