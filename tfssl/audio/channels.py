"""Which channels of a recording are a layout's microphones."""

from collections.abc import Sequence

import numpy as np

from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout


def mic_channels(arrays: Sequence[Array], channels: int, name: str) -> list[int]:
    """The channel of each microphone, in a recording called `name` that holds these arrays one after another.

    It may hold every device's full stream, or their microphone channels alone.
    """
    picks = [np.array(array.channels or range(len(array.mics))) for array in arrays]
    streams = [array.stream_channels or int(pick.max()) + 1 for array, pick in zip(arrays, picks, strict=True)]
    mics = [len(pick) for pick in picks]
    # A device of unknown width may have any number of channels after the last that the layout names.
    open_ended = arrays[-1].channels is not None and arrays[-1].stream_channels is None and len(arrays) == 1
    if channels == sum(streams) or (open_ended and channels > sum(streams)):
        return _side_by_side(picks, streams)
    if channels == sum(mics):
        return _side_by_side([pick.argsort().argsort() for pick in picks], mics)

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


def _side_by_side(picks: Sequence[np.ndarray], widths: Sequence[int]) -> list[int]:
    starts = np.cumsum([0, *widths[:-1]])
    return [int(start + channel) for start, pick in zip(starts, picks, strict=True) for channel in pick]


def as_streams(audio: Floats, layout: Layout) -> Floats:
    """Microphones [sample, mic] in the order that `mic_channels` expects of a file that holds only them."""
    orders = [np.argsort(array.channels or range(len(array.mics))) for array in layout.arrays]
    return audio[:, _side_by_side(orders, [len(order) for order in orders])]
