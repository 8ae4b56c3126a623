"""Judging a model on a run's held-out records: thresholds, scores and pictures."""

import itertools
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure

from tfssl.audio.clips import Clips
from tfssl.data.pipeline import read_clips
from tfssl.display.heatmaps import draw_heatmaps
from tfssl.inference.evaluation import evaluate
from tfssl.models.network import Network
from tfssl.training.domains import Domain
from tfssl.training.settings import Training


def choose_thresholds(network: Network, domains: Mapping[str, Domain], settings: Training) -> None:
    """Sets the thresholds of the best F1 on validation data: the target's only where its labels are trained on."""
    records = domains["target"].validation or domains["source"].validation
    assert records
    model = network.model
    if records.shards[0].layout.area:
        model.threshold = evaluate(network, read_clips(records), radius_m=settings.radius_m)["best"]["threshold"]
    if hasattr(model, "read_directions"):
        lone_arrays = map(Clips.at_first_arrays, read_clips(records))
        model.direction_threshold = evaluate(network, lone_arrays)["best"]["threshold"]


def score(network: Network, domain: Domain, settings: Training, shards: int | None = None) -> dict[str, Any]:
    """What `evaluate` gives on a labelled domain's held-out records, or on their first few shards."""
    return evaluate(network, itertools.islice(read_clips(domain.shown), shards), radius_m=settings.radius_m)


def picture(networks: Mapping[str, Network], domain: Domain, windows: int = 6) -> Figure:
    """Each model's heatmaps of the same few windows, against the truth where it is known."""
    clips = next(read_clips(domain.shown))
    clips = clips[:: -(-len(clips) // windows)]
    detectors = {name: network(clips.layout) for name, network in networks.items()}
    maps = {name: detector.survey(clips.audio).heatmaps for name, detector in detectors.items()}
    return draw_heatmaps(maps, clips, domain.description)
