"""The default adaptation: it corrects the input and the layout, and leaves the network alone."""

import dataclasses
import math

import numpy as np

from tfssl.adaptation.guard import CLEAR, LEAST_GAIN, evidence
from tfssl.adaptation.microphones import ArraySound
from tfssl.adaptation.poses import SURE, Bearings, agreed_poses
from tfssl.adaptation.sample import Sample
from tfssl.adaptation.spots import spotted_pose
from tfssl.conventions import Floats
from tfssl.geometry.array import Array, wrap
from tfssl.geometry.layout import Layout
from tfssl.models.calibration import Calibration
from tfssl.models.network import Network
from tfssl.scoring.peaks import Peaks

_LEAST_WINDOWS = 60
_LEAST_SECTORS = 4
_SECTOR_DEG = 15
_WITNESS_DEG = 5
_FAULTY_YAW = np.radians(8)
_FAULTY_SHIFT_M = 0.3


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


def true_poses(network: Network, sample: Sample, calibration: Calibration) -> tuple[Layout, list[str]]:
    """Labelled spots fix the yaws first, and agreement among three arrays or more does the rest.

    Returns:
        The layout, and a sentence for each array that the spots could not check.
    """
    arrays, fixed, unheard = list(sample.layout.arrays), [], []
    for index, array in enumerate(arrays) if (spots := sample.spots) else ():
        assert spots
        if spotted := spotted_pose(array, _heard(network, calibration, index, spots.audio), spots.sources or []):
            arrays[index] = spotted
            fixed.append(index)
        else:
            unheard.append(f"Array '{array.name}': it heard no steady direction at the labelled times.")
    layout = Layout(tuple(arrays), sample.layout.area)
    if len(arrays) >= 3:
        calibration = dataclasses.replace(calibration, corrected=layout)
        heard = [_heard(network, calibration, index, sample.audio) for index in range(len(arrays))]
        agreed = agreed_poses(layout, Bearings.of(heard), sample.held, fixed_yaws=fixed)
        # Bearings of different sources can be made to cross too. The network pairs them by their spectra.
        if agreed != layout:
            layout = max((layout, agreed), key=lambda poses: _sureness(network, calibration, poses, sample))
    return layout, unheard


def focus_gain(sample: Sample, calibration: Calibration) -> float:
    """The guard's criterion for a whole calibration: the share of focus that it adds, as a mean over the arrays."""
    gains = []
    for array, mics, spacing in zip(sample.layout.arrays, sample.layout.mic_slices, calibration.spacings, strict=True):
        sound, filters = ArraySound(sample.audio[:, mics], array), calibration.filters[mics]
        gains.append(sound.focus(filters, spacing).sum() / sound.focus(0 * filters, 1).sum() - 1)
    return float(np.mean(gains))


def pose_faults(network: Network, sample: Sample) -> list[str]:
    """The poses that are wrong by more than a careful owner's would be, and the arrays that missed the spots."""
    true, unheard = true_poses(network, sample, Calibration.none(sample.layout))
    return unheard + [
        describe_pose(stated, found)
        for stated, found in zip(sample.layout.arrays, true.arrays, strict=True)
        if found.upside_down != stated.upside_down
        or np.cos(found.yaw - stated.yaw) < np.cos(_FAULTY_YAW)
        or math.dist(found.position, stated.position) > _FAULTY_SHIFT_M
    ]


def describe_pose(stated: Array, true: Array) -> str:
    turn = float(np.degrees(wrap(true.yaw - stated.yaw)))
    facts = [
        f"is mirrored (upside_down = {str(true.upside_down).lower()})" * (true.upside_down != stated.upside_down),
        f"has yaw_deg = {np.degrees(true.yaw):.1f}, {turn:+.1f} from the stated one" * bool(turn),
        f"stands at ({true.position[0]:.2f}, {true.position[1]:.2f})" * (true.position != stated.position),
    ]
    return f"Array '{stated.name}': it {', and '.join(filter(None, facts))}."


def _with_microphones(network: Network, sample: Sample, start: Calibration, index: int) -> tuple[Calibration, str]:
    array, mics, held = sample.layout.arrays[index], sample.layout.mic_slices[index], sample.held
    before = _heard(network, start, index, sample.audio)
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


def _heard(network: Network, calibration: Calibration, index: int, audio: Floats) -> Peaks:
    """One array's directions in its own frame."""
    alone = calibration.of_array(index)
    return network.calibrated(alone)(alone.stated).detect(audio[:, calibration.stated.mic_slices[index]])


def _sureness(network: Network, calibration: Calibration, poses: Layout, sample: Sample) -> float:
    """The mean confidence of held-back windows' best positions."""
    detector = network.calibrated(dataclasses.replace(calibration, corrected=poses))(sample.layout)
    return float(detector.detect(sample.audio[sample.held]).confidence[:, 0].mean())
