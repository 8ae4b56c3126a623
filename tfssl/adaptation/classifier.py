"""The direction classifier, adapted once to some takes or afresh to each utterance."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tfssl.adaptation.entropy import EntropyAdapter
from tfssl.adaptation.safe_entropy import SafeAdapter
from tfssl.adaptation.settings import Entropy
from tfssl.audio.recording import Recording
from tfssl.audio.windows import cut_windows
from tfssl.conventions import Floats
from tfssl.data.geometry import geometry_tensors
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import Model
from tfssl.models.detector import Detector, read_peaks
from tfssl.models.direction import DirectionModel
from tfssl.models.network import Network
from tfssl.scoring.peaks import Peaks
from tfssl.training.distribution import make_strategy

_FIRST_RUNS = 6


def make_adapter(model: Model, settings: Entropy, strategy: tf.distribute.Strategy | None = None) -> EntropyAdapter:
    if not (isinstance(model, Network) and isinstance(model.model, DirectionModel)):
        raise InputError("adapting to each utterance needs a --model that was trained with configs/direction.flags.")
    with (strategy or make_strategy()).scope():
        return (SafeAdapter if settings.entropy_variant == "safe" else EntropyAdapter)(model.model, settings)


def fit_classifier(network: Network, takes: Sequence[Recording], settings: Entropy) -> tuple[Network, list[str]]:
    """The classifier as adapted to about the first minute of the takes, and a sentence on that."""
    runs = (windows for take in takes for _, windows in cut_windows(take.blocks(), network.model.hop_samples))
    blocks = np.concatenate(list(itertools.islice(runs, _FIRST_RUNS)))
    adapter = make_adapter(network, settings)
    adapter.fit_utterance(blocks)
    note = f"Adapted the classifier to {len(blocks)} blocks, as one utterance, with no guard."
    return Network(adapter.model.copy()), [note]


def adapting_afresh(model: Model, settings: Entropy) -> Model:
    """The classifier as a model whose detectors adapt to each utterance."""
    return functools.partial(AdaptingDetector, model=model, adapter=make_adapter(model, settings))


class AdaptingDetector(Detector):
    """Adapts afresh to each run of blocks that it is given: an utterance, or up to 10 s of a longer take."""

    windows_at_once = 128

    def __init__(self, layout: Layout, model: Model, adapter: EntropyAdapter) -> None:
        self._plain, self._adapter = model(layout), adapter
        super().__init__(layout, self._plain.threshold)
        self.window_samples, self.hop_samples = self._plain.window_samples, self._plain.hop_samples

    def look(self, windows: Floats) -> tuple[Peaks, Floats]:
        logits = self._adapter.fit_utterance(windows)
        poses = geometry_tensors(self.layout)["poses"][None]
        found = self._adapter.model.read_directions({"logits": logits[None]}, poses)
        return read_peaks({name: value.numpy()[0] for name, value in found.items()}, self.layout)
