"""The default adaptation: it corrects the input and the layout, and leaves the network alone."""

import dataclasses

import numpy as np

from tfssl.adaptation.agreement import SURE
from tfssl.adaptation.guard import CLEAR, LEAST_GAIN, evidence
from tfssl.adaptation.microphones import ArraySound
from tfssl.adaptation.poses import describe_pose, own_directions, true_poses
from tfssl.adaptation.sample import Sample
from tfssl.models.calibration import Calibration
from tfssl.models.network import Network

_LEAST_WINDOWS = 60
_LEAST_SECTORS = 4
_SECTOR_DEG = 15
_WITNESS_DEG = 5


def calibrate(network: Network, sample: Sample) -> tuple[Calibration, list[str]]:
    """The changes that held-back sound supports, and a sentence on each that was kept or left."""
    calibration, notes = Calibration.none(sample.layout), []
    for index, array in enumerate(sample.layout.arrays):
        calibration, note = _with_microphones(network, sample, calibration, index)
        notes.append(f"Array '{array.name}': {note}.")
    corrected, unheard = true_poses(network, sample, calibration)
    pairs = zip(sample.layout.arrays, corrected.arrays, strict=True)
    changes = [describe_pose(stated, true) for stated, true in pairs if stated != true]
    if not sample.shows_poses:
        changes = ["Poses: not checked, which needs three arrays or --labels."]
    notes += unheard + (changes or ["Poses: the sound supports no change."])
    return dataclasses.replace(calibration, corrected=corrected), notes


def focus_gain(sample: Sample, calibration: Calibration) -> float:
    """The guard's criterion for a whole calibration: the share of focus that it adds, as a mean over the arrays."""
    gains = []
    for array, mics, spacing in zip(sample.layout.arrays, sample.layout.mic_slices, calibration.spacings, strict=True):
        sound, filters = ArraySound(sample.audio[:, mics], array), calibration.filters[mics]
        gains.append(sound.focus(filters, spacing).sum() / sound.focus(0 * filters, 1).sum() - 1)
    return float(np.mean(gains))


def _with_microphones(network: Network, sample: Sample, start: Calibration, index: int) -> tuple[Calibration, str]:
    array, mics, held = sample.layout.arrays[index], sample.layout.mic_slices[index], sample.held
    before = own_directions(network, start, index, sample.audio)
    sectors, sounding = (before.places[:, 0, 0] // _SECTOR_DEG).astype(int), before.confidence[:, 0] > SURE / 2
    counts = np.bincount(sectors[sounding], minlength=360 // _SECTOR_DEG + 1)
    if sounding.sum() < _LEAST_WINDOWS:
        return start, "microphones unchanged, since it heard under 10 s of any source"
    if np.sum(counts >= max(5, 0.02 * counts.sum())) < _LEAST_SECTORS:
        return start, "microphones unchanged, since its sound came from too few directions; move about as you record"

    # A talker who stays long at one place must not teach that place's echoes.
    weights = before.confidence[:, 0] / np.sqrt(counts[sectors] + 5)
    sound = ArraySound(sample.audio[:, mics], array)
    filters, spacings = start.filters.copy(), start.spacings.copy()
    unchanged = sound.focus(filters[mics], 1)[held]
    gains = sound.focus(*sound.fit(weights * ~held))[held] - unchanged
    gain = gains.sum() / unchanged.sum()
    if evidence(gains, before.places[held, 0] // _WITNESS_DEG) < CLEAR or gain < LEAST_GAIN:
        return start, f"microphones unchanged, since {gain:+.1%} of focus on held-back sound is no clear gain"
    filters[mics], spacings[index] = sound.fit(weights)
    return dataclasses.replace(start, filters=filters, spacings=spacings), (
        f"corrected phases by {np.degrees(filters[mics, 1].std()):.0f} degrees and spacing by "
        f"{spacings[index] - 1:+.0%}, which gave held-back sound {gain:+.1%} of focus"
    )
