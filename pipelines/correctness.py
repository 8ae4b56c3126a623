"""Takeda's correctness of the classifier, its adapted variants and other models, for speakers at one place."""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from pipelines.places import ARRAY_HEIGHT_M, MOUTH_HEIGHT_M, Place
from tfssl.adaptation.settings import RATES, Entropy
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_model, load_network
from tfssl.scoring.blocks import correctness, most_likely, true_class
from tfssl.simulation.utterances import heard_blocks

STOPS = (0, 10, 25, 50, 100, 200, 400, 800)
_EARLY = STOPS.index(Entropy().entropy_iterations)
_UTTERANCE_SAMPLES = 4 * SAMPLE_RATE


class Examiner:
    """Scores one run's classifier. A "kind" of correctness is exact, within 5 degrees, or with the region."""

    def __init__(self, run: Path, layout: Layout) -> None:
        from tfssl.adaptation.classifier import make_adapter

        self.network, self.layout = load_network(run), layout
        self.adapters = {name: make_adapter(self.network, Entropy(name)) for name in ("input", "whole", "safe")}

    def utterances(self, place: Place, voices: list[Path]) -> Iterator[tuple[Floats, np.ndarray]]:
        """Each voice's windows, whose middles are the classifier's blocks, and their true classes."""
        model, rng = self.network.model, np.random.default_rng(0)
        truth = int(true_class(place.azimuth_deg, place.distance_m, MOUTH_HEIGHT_M - ARRAY_HEIGHT_M))
        for voice in voices:
            clean = soundfile.read(voice, _UTTERANCE_SAMPLES, dtype="float32")[0]
            blocks, voiced = heard_blocks(rng, clean, place.response, hop=model.hop_samples)
            yield blocks, voiced * truth

    def unadapted(self, place: Place, voices: list[Path]) -> Floats:
        return self._score(place, voices, lambda blocks: self._along("input", blocks, 1))[0]

    def columns(self, place: Place, voices: list[Path]) -> dict[str, Any]:
        """Each column's correctness [kind] at one place."""
        runs = {name: self._score(place, voices, functools.partial(self._along, name)) for name in ("input", "whole")}
        scores = {"Unadapted": runs["input"][0]}
        for name, title in (("input", "LIT"), ("whole", "Whole")):
            scores |= {title: runs[name][-1], f"{title}, early stop": runs[name][_EARLY]}
        scores["Safe"] = self._score(place, voices, lambda b: [most_likely(self.adapters["safe"].fit_utterance(b))])[0]
        for name in ("music", "shipped"):
            scores[name] = self._score(place, voices, functools.partial(self._detected, name))[0]
        return {name: score.tolist() for name, score in scores.items()}

    def curves(self, places: list[Place], voices: list[Path]) -> dict[str, dict[str, list[float]]]:
        """Exact correctness at each stop and for three rates, on one utterance at each of four places."""
        curves: dict[str, dict[str, list[float]]] = {"input": {}, "whole": {}}
        for name, factor in itertools.product(curves, (0.3, 1, 3)):
            self.adapters[name].rate = factor * RATES[name]
            cases = zip(places[1::4], voices, strict=True)
            scores = [self._score(place, [voice], functools.partial(self._along, name)) for place, voice in cases]
            curves[name][f"{factor * RATES[name]:.2g}"] = np.mean(scores, axis=0)[:, 0].tolist()
        return curves

    def _score(self, place: Place, voices: list[Path], answers: Callable[[Floats], list[np.ndarray]]) -> Floats:
        """[answer, kind]"""
        cases = self.utterances(place, voices)
        return np.mean([[correctness(each, truth) for each in answers(blocks)] for blocks, truth in cases], axis=0)

    def _along(self, name: str, blocks: Floats, stops: int = len(STOPS)) -> list[np.ndarray]:
        adapter = self.adapters[name]
        updates = zip(range(STOPS[stops - 1] + 1), adapter.updates(blocks), strict=False)
        return [most_likely(adapter.logits(utterance["spectra"])) for count, utterance in updates if count in STOPS]

    def _detected(self, name: str, blocks: Floats) -> list[np.ndarray]:
        """Another model's strongest direction as a class of no region."""
        detector = load_model(name)(self.layout)
        peaks = detector.detect(blocks)
        classes = 1 + np.rint(peaks.places[:, 0, 0] / 5).astype(int) % 72
        return [np.stack([classes * (peaks.confidence[:, 0] >= detector.threshold), 0 * classes - 1])]
