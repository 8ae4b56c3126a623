"""The arrays' true poses, from labelled spots and from agreement among the arrays."""

import dataclasses

import numpy as np

from tfssl.adaptation.agreement import Bearings, agreed_poses
from tfssl.adaptation.sample import Sample
from tfssl.adaptation.spots import spotted_pose
from tfssl.conventions import Floats
from tfssl.geometry.array import Array, wrap
from tfssl.geometry.layout import Layout
from tfssl.models.calibration import Calibration
from tfssl.models.network import Network
from tfssl.scoring.peaks import Peaks


def true_poses(network: Network, sample: Sample, calibration: Calibration) -> tuple[Layout, list[str]]:
    """Labelled spots fix the yaws first, and agreement among three arrays or more does the rest.

    Returns:
        The layout, and a sentence for each array that the spots could not check.
    """
    arrays, fixed, unheard = list(sample.layout.arrays), [], []
    for index, array in enumerate(arrays) if (spots := sample.spots) else ():
        assert spots
        if spotted := spotted_pose(
            array, own_directions(network, calibration, index, spots.audio), spots.sources or []
        ):
            arrays[index] = spotted
            fixed.append(index)
        else:
            unheard.append(f"Array '{array.name}': it heard no steady direction at the labelled times.")
    layout = Layout(tuple(arrays), sample.layout.area)
    if len(arrays) >= 3:
        calibration = dataclasses.replace(calibration, corrected=layout)
        heard = [own_directions(network, calibration, index, sample.audio) for index in range(len(arrays))]
        agreed = agreed_poses(layout, Bearings.of(heard), sample.held, fixed_yaws=fixed)
        # Bearings of different sources can be made to cross too. The network pairs them by their spectra.
        if agreed != layout:
            layout = max((layout, agreed), key=lambda poses: _sureness(network, calibration, poses, sample))
    return layout, unheard


def describe_pose(stated: Array, true: Array) -> str:
    turn = float(np.degrees(wrap(true.yaw - stated.yaw)))
    facts = [
        f"is mirrored (upside_down = {str(true.upside_down).lower()})" * (true.upside_down != stated.upside_down),
        f"has yaw_deg = {np.degrees(true.yaw):.1f}, {turn:+.1f} from the stated one" * bool(turn),
        f"stands at ({true.position[0]:.2f}, {true.position[1]:.2f})" * (true.position != stated.position),
    ]
    return f"Array '{stated.name}': it {', and '.join(filter(None, facts))}."


def own_directions(network: Network, calibration: Calibration, index: int, audio: Floats) -> Peaks:
    """One array's directions in its own frame."""
    alone = calibration.of_array(index)
    return network.calibrated(alone)(alone.stated).detect(audio[:, calibration.stated.mic_slices[index]])


def _sureness(network: Network, calibration: Calibration, poses: Layout, sample: Sample) -> float:
    """The mean confidence of held-back windows' best positions."""
    detector = network.calibrated(dataclasses.replace(calibration, corrected=poses))(sample.layout)
    return float(detector.detect(sample.audio[sample.held]).confidence[:, 0].mean())
