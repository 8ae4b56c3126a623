"""Takeda's Table 2: the direction classifier, trained without echoes, adapted to unseen speakers in reverberant rooms.

The last four speakers test it, in a simulated room like the paper's and on measured responses. With --validation, four
others speak in another room; settings are chosen on those.
"""

import dataclasses
import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from absl import flags
from matplotlib.figure import Figure
from tqdm import tqdm

from pipelines.datasets import link_files, read_arrays, read_rows
from pipelines.results import define_runs, method, remembered, report, trained
from tfssl.adaptation.settings import RATES, Entropy
from tfssl.audio.sound_file import sound_files
from tfssl.cli import command
from tfssl.cli.flags import required_path
from tfssl.conventions import SAMPLE_RATE, Floats
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_model, load_network
from tfssl.scoring.blocks import correctness, most_likely, true_class
from tfssl.simulation.layouts import HEAD_LAYOUT
from tfssl.simulation.noise import diffuse_field
from tfssl.simulation.room import Room
from tfssl.simulation.utterances import heard_blocks

_STOPS = (0, 10, 25, 50, 100, 200, 400, 800)
_EARLY = _STOPS.index(Entropy().entropy_iterations)
_UTTERANCE_SAMPLES = 4 * SAMPLE_RATE
_HEIGHT_M, _MOUTH_M = 1.0, 1.25


@dataclasses.dataclass(frozen=True)
class Place:
    azimuth_deg: float
    distance_m: float
    response: Floats


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/entropy_adaptation")
    flags.DEFINE_string("speech", None, "A folder with one 16 kHz file for each of 20 or more speakers.", values)
    flags.DEFINE_string("responses", None, "Measured responses, whose first four microphones are the array.", values)
    flags.DEFINE_bool("validation", False, "Use other speakers and another room, to choose settings on.", values)


def main(values: flags.FlagValues) -> None:
    output, speakers = Path(values.output), sound_files(required_path(values, "speech"))
    array = HEAD_LAYOUT.arrays[0]
    if values.responses:
        array = Array("head", read_arrays(Path(values.responses))[0].mics[:4], height=_HEIGHT_M)
    Layout((array,)).save(output / "layout.toml")
    heard = link_files(output / "speech", speakers[:-8])
    settings = method("direction", f"--layout={output}/layout.toml", f"--source_sounds={heard}", *values.train_flag)
    test = _Test(trained(settings, output, "run"), Layout((array,)))

    rooms = {"validation": _simulated(array, (6.2, 4.4, 3.0), 0.7)} if values.validation else {}
    if not values.validation:
        free = _simulated(array, (7.83, 5.87, 2.57), 0.0)
        groups = {"training speakers": speakers[:4], "unseen speakers": speakers[-4:]}
        scores = {name: np.mean([test.unadapted(at, voices) for at in free], axis=0) for name, voices in groups.items()}
        report(output / "no_echoes.md", [{"No echoes": name} | _kinds(each) for name, each in scores.items()])
        rooms = {"simulated": _simulated(array, (7.83, 5.87, 2.57), 0.8)}
        rooms |= {"measured": _measured(Path(values.responses))} if values.responses else {}
    voices = speakers[-8:-4] if values.validation else speakers[-4:]
    for room, places in rooms.items():
        results = [
            remembered(output / room / f"{index}.json", functools.partial(test.columns, place, voices))
            for index, place in enumerate(tqdm(places, room, unit="place"))
        ]
        report(output / f"{room}.md", list(_table(places, results)))
    first = next(iter(rooms))
    _plot(output / "curves.png", remembered(output / f"{first}-curves.json", lambda: test.curves(rooms[first], voices)))


class _Test:
    def __init__(self, run: Path, layout: Layout) -> None:
        from tfssl.adaptation.entropy import make_adapter

        self.network, self.layout = load_network(run), layout
        self.adapters = {name: make_adapter(self.network, Entropy(name)) for name in ("input", "whole", "safe")}

    def utterances(self, place: Place, voices: list[Path]) -> Iterator[tuple[Floats, np.ndarray]]:
        """Each voice's windows, whose middles are the classifier's blocks, and their true classes."""
        model, rng = self.network.model, np.random.default_rng(0)
        truth = int(true_class(place.azimuth_deg, place.distance_m, _MOUTH_M - _HEIGHT_M))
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

    def _along(self, name: str, blocks: Floats, stops: int = len(_STOPS)) -> list[np.ndarray]:
        adapter = self.adapters[name]
        updates = zip(range(_STOPS[stops - 1] + 1), adapter.updates(blocks), strict=False)
        return [most_likely(adapter.logits(utterance["spectra"])) for count, utterance in updates if count in _STOPS]

    def _detected(self, name: str, blocks: Floats) -> list[np.ndarray]:
        """Another model's strongest direction as a class of no region."""
        detector = load_model(name)(self.layout)
        peaks = detector.detect(blocks)
        classes = 1 + np.rint(peaks.places[:, 0, 0] / 5).astype(int) % 72
        return [np.stack([classes * (peaks.confidence[:, 0] >= detector.threshold), 0 * classes - 1])]


def _simulated(array: Array, size: tuple[float, float, float], rt60_s: float) -> list[Place]:
    rng, centre = np.random.default_rng(0), np.array([0.45 * size[0], 0.48 * size[1], 0])
    spots = list(itertools.product((1.0, 2.0), range(0, 360, 45)))
    sources = np.array([(far * np.cos(np.radians(at)), far * np.sin(np.radians(at)), _MOUTH_M) for far, at in spots])
    mics = centre + array.offsets + (0, 0, _HEIGHT_M)
    responses = Room(np.zeros(3), np.array(size), rt60_s).responses(
        rng, centre + sources, mics, diffuse_field(rng, mics)
    )
    return [Place(at, far, response) for (far, at), response in zip(spots, responses, strict=True)]


def _measured(folder: Path) -> list[Place]:
    """Sixteen different places, spread over the table."""
    rows = {
        (float(row["distance_m"]), float(row["azimuth_deg"])): row for row in read_rows(folder / "labels.csv")[::-1]
    }
    spots = [sorted(rows)[index] for index in np.linspace(0, len(rows) - 1, 16, dtype=int)]
    return [Place(at, far, soundfile.read(folder / rows[far, at]["file"])[0].T[:4]) for far, at in spots]


def _kinds(score: Floats) -> dict[str, str]:
    names = ("Exact", "Within 5 degrees", "Exact, with the region")
    return {name: f"{100 * value:.1f}" for name, value in zip(names, score, strict=True)}


def _table(places: list[Place], results: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
    for place, result in zip(places, results, strict=True):
        exact = {name: _kinds(score)["Exact"] for name, score in result.items()}
        yield {"Correctness (%)": f"{place.distance_m:g} m, {place.azimuth_deg:g}°"} | exact
    means = {name: _kinds(np.mean([result[name] for result in results], axis=0)) for name in results[0]}
    for kind in means["Safe"]:
        yield {"Correctness (%)": f"Mean: {kind.lower()}"} | {name: mean[kind] for name, mean in means.items()}


def _plot(path: Path, curves: dict[str, dict[str, list[float]]]) -> None:
    figure = Figure((9, 3.6), layout="constrained")
    for axes, (name, rates) in zip(figure.subplots(1, 2, sharey=True), curves.items(), strict=True):
        for rate, curve in rates.items():
            axes.plot(_STOPS, 100 * np.array(curve), ".-", label=f"rate {rate}")
        axes.set(title=f"entropy_variant={name}", xlabel="iterations", ylabel="correctness (%)")
        axes.legend()
    figure.savefig(path)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
