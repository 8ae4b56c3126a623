"""`check`: what is wrong with a set-up, as its recordings show it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfssl.adaptation.channel_faults import channel_faults
from tfssl.adaptation.sample import Sample
from tfssl.audio.recording import Recording
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_network
from tfssl.models.calibration import Calibration

_FAR_APART_S = 0.25
_FAULTY_YAW = np.radians(8)
_FAULTY_SHIFT_M = 0.3


def find_faults(layout: Layout, takes: Sequence[Recording], labels: Path | None) -> list[str]:
    """A sentence for each fault. Poses are judged only once the channels are sound."""
    sample = Sample.from_takes(layout, takes, labels)
    faults = channel_faults(layout, sample.audio)
    if not faults and sample.shows_poses:
        faults = _pose_faults(sample)
    streams = [stream for take in takes for stream in take.streams if abs(stream.start_s) > _FAR_APART_S]
    return faults + [f"{each.name} starts {each.start_s:+.2f} s from its take's first file." for each in streams]


def _pose_faults(sample: Sample) -> list[str]:
    """The poses that are wrong by more than a careful owner's would be, and the arrays that missed the spots."""
    network = load_network(None)
    from tfssl.adaptation.poses import describe_pose, true_poses

    true, unheard = true_poses(network, sample, Calibration.none(sample.layout))
    return unheard + [
        describe_pose(stated, found)
        for stated, found in zip(sample.layout.arrays, true.arrays, strict=True)
        if found.upside_down != stated.upside_down
        or np.cos(found.yaw - stated.yaw) < np.cos(_FAULTY_YAW)
        or math.dist(found.position, stated.position) > _FAULTY_SHIFT_M
    ]
