"""Faults that one array's own channels show."""

import itertools
from collections.abc import Iterator

import numpy as np

from tfssl.audio.health import deaf_mics, mic_names
from tfssl.conventions import Floats
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout
from tfssl.models.classical import search_directions
from tfssl.models.spatial_spectra import SrpPhat, snapshots

_DEAF_SHARE = 0.15
_CLIPPED_SHARE = 1e-3
_LOUDEST_WINDOWS = 60
_BETTER_FIT = 1.12


def channel_faults(layout: Layout, audio: Floats) -> list[str]:
    """A sentence for each fault in windows [window, mic, sample]."""
    faults = []
    for array, mics in zip(layout.arrays, layout.mic_slices, strict=True):
        plain = list(_plain_faults(Layout((array,)), audio[:, mics]))
        faults += plain or _order_faults(array, audio[:, mics])
    return faults


def _plain_faults(layout: Layout, audio: Floats) -> Iterator[str]:
    names, levels = mic_names(layout), audio.std(axis=-1)
    if not levels.any():
        yield f"Array '{layout.arrays[0].name}' is silent."
        return
    loudness = np.median(levels, axis=1)
    loud = loudness >= np.median(loudness)
    deaf, peaks = deaf_mics(audio[loud], layout), np.abs(audio).max(axis=(0, 2), keepdims=True)
    clipped = np.mean(np.abs(audio) >= 0.9999 * peaks, axis=(0, 2))
    for mic, name in enumerate(names):
        if (share := deaf[:, mic].mean()) > _DEAF_SHARE:
            quiet = np.median((levels[loud, mic] / (loudness[loud] + 1e-30))[deaf[:, mic]]) < 0.04
            yield f"The {name} {'is dead' if quiet else 'gives only noise'} in {share:.0%} of the sound."
        elif clipped[mic] > _CLIPPED_SHARE and levels[:, mic].any():
            yield f"The {name} is clipped in {clipped[mic]:.1%} of its samples. Lower the gain."
    # Differences stress the treble, in which even close microphones are unlike.
    treble = np.diff(audio[loud][:_LOUDEST_WINDOWS], 2).swapaxes(0, 1).reshape(len(names), -1).astype(float)
    treble /= np.linalg.norm(treble, axis=1, keepdims=True) + 1e-100
    for first, second in np.argwhere(np.triu(np.abs(treble @ treble.T) > 0.9999, 1)):
        yield f"The {names[second]} duplicates microphone {first}."


def _order_faults(array: Array, audio: Floats) -> list[str]:
    """Whether the delays fit the geometry clearly better with the channels in another order.

    Turning or mirroring a regular ring gives the same ring, so only other arrays or labels can show that.
    """
    heard = snapshots(audio[np.argsort(-np.diff(audio).std(axis=(1, 2)))[:_LOUDEST_WINDOWS]])
    count, directions = len(array.mics), search_directions(array)[::2]
    stated = list(range(count))
    orders = {f"rotated by {step}": stated[step:] + stated[:step] for step in range(1, count)}
    # Every pair of many microphones would take minutes; cables and drivers mostly swap neighbours.
    for first, second in itertools.combinations(stated, 2) if count <= 8 else itertools.pairwise(stated):
        order = orders[f"swapped, {first} with {second}"] = stated.copy()
        order[first], order[second] = second, first

    def fit(order: list[int]) -> Floats:
        return SrpPhat(array.mounted_mics[order], directions)(heard).max(axis=1)

    fits, as_stated = {name: fit(order) for name, order in orders.items()}, fit(stated)
    name = max(fits, key=lambda name: fits[name].mean())
    needed = 1 + (_BETTER_FIT - 1) * min(1, 8 / count)
    if fits[name].mean() < max(needed * float(as_stated.mean()), 0.1) or np.mean(fits[name] > as_stated) < 0.75:
        return []
    channels = np.array(array.channels or stated)[np.argsort(orders[name])].tolist()
    return [
        f"Array '{array.name}': the delays do not fit its geometry. They fit with its microphones {name}; "
        f"try channels = {channels}, then check its yaw."
    ]
