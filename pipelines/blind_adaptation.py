"""`adapt` on faulty set-ups: how much of the loss each method wins back, and how well focus tracks F1."""

import dataclasses
import functools
import sys
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from scipy import stats

from pipelines.datasets import read_arrays
from pipelines.results import TEST_SEED, remembered, report
from tfssl.adaptation.sample import Sample
from tfssl.audio.clips import Clips
from tfssl.cli import command
from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import Model, load_network
from tfssl.scoring.metrics import match
from tfssl.settings import Range
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room

_UNLABELLED, _TESTED = 600, 300
_SOUND = Scenes(
    layouts="random",
    array_counts=(2, 3, 3, 4),
    rt60_s=Range(0.25, 0.6),
    wall_margin_m=Range(0.2, 1),
    irregular_share=0.5,
    source_counts=(1, 1, 2),
    source_spacing_m=Range(1, 1),
    source_height_m=Range(1, 1.8),
    snr_db=Range(20, 35),
    unsynchronised_share=1,
)
_FAULTS: dict[str, Any] = {
    "gain_error_db": Range(1, 3),
    "phase_error_deg": Range(12, 28),
    "spacing_error": Range(0.07, 0.07),
    "yaw_error_deg": Range(6, 6),
}
# What else each kind of room has: with sound devices too, and only with faulty ones.
_KINDS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "devices": ({}, {}),
    "and a body's shadow": ({}, {"shadow_db": Range(6, 12)}),
    "and a fan": ({"fan_db": Range(-12, -12)}, {}),
    "and 1 s of echoes": ({"rt60_s": Range(1, 1)}, {}),
}


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "runs/blind_adaptation", "The folder for results. The same command resumes.", values)
    flags.DEFINE_list("methods", ["auto", "entropy", "adversarial"], "The methods to compare.", values)
    flags.DEFINE_integer("rooms", 20, "How many set-ups.", lower_bound=1, flag_values=values)
    flags.DEFINE_string("sounds", "", "A folder of sounds. By default, the synthesiser's.", values)
    flags.DEFINE_string("responses", None, "A folder of one array's measured responses, for every fifth room.", values)


def main(values: flags.FlagValues) -> None:
    output, kinds = Path(values.output), dict(_KINDS)
    layouts = dict.fromkeys(kinds, DEFAULT_LAYOUT)
    if values.responses:
        (device,) = read_arrays(Path(values.responses))
        pair_of = tuple(dataclasses.replace(device, name=name) for name in "ab")
        layouts["measured"] = Layout(pair_of, DEFAULT_LAYOUT.area)
        kinds["measured"] = ({"responses": values.responses, "layouts": "moved"}, {})
    rooms = []
    for index in range(values.rooms):
        kind = list(kinds)[index % len(kinds)]
        sound = dataclasses.replace(_SOUND, sounds=values.sounds, **kinds[kind][0])
        case = (sound, dataclasses.replace(sound, **_FAULTS | kinds[kind][1]), layouts[kind], index)
        rooms.append({"kind": kind})
        for name in values.methods:
            path = output / f"{index}-{name}-{sound.checksum()}.json"
            rooms[-1] |= remembered(path, functools.partial(_trial, *case, name))
    report(output / "rooms.md", [_room_row(room, values.methods) for room in rooms])
    report(output / "table.md", [_summary(rooms, name) for name in values.methods])


def _trial(sound: Scenes, faulty: Scenes, layout: Layout, index: int, name: str) -> dict[str, Any]:
    """One room twice, with the same sounds at the same places: with sound devices, and with faulty ones."""
    from tfssl.adaptation.adapting import fit
    from tfssl.adaptation.calibrating import focus_gain

    network = load_network(None)
    good, clips = (
        simulate_room(each, layout, (TEST_SEED, 1, index), _UNLABELLED + _TESTED) for each in (sound, faulty)
    )
    sample, test = Sample.of(clips.layout, clips.audio[:_UNLABELLED]), clips[_UNLABELLED:]
    adapted = fit(network, sample, name)[0]
    before, after = _counts(network, test), _counts(adapted, test)
    draws = np.random.default_rng(0).integers(_TESTED, size=(300, _TESTED))
    result = {"f1": _f1(after), "error": np.std([_f1(after[draw]) - _f1(before[draw]) for draw in draws])}
    if adapted.calibration:
        result["criterion"] = focus_gain(Sample.of(test.layout, test.audio), adapted.calibration)
    sound_f1 = _f1(_counts(network, good[_UNLABELLED:]))
    return {"arrays": len(clips.layout.arrays), "sound": sound_f1, "faulty": _f1(before), name: result}


def _counts(model: Model, clips: Clips) -> Floats:
    """[window, 2]: twice the matches, and the found and true sources together."""
    detector = model(clips.layout)
    found = detector.detect(clips.audio).above(detector.threshold)
    scores = [match(ours, truth[:, :2], 0.5) for ours, truth in zip(found, clips.sources or [], strict=True)]
    return np.array([(2 * score.matches, score.found + score.true) for score in scores], float)


def _f1(counts: Floats) -> float:
    return float(np.divide(*counts.sum(axis=0)))


def _room_row(room: dict[str, Any], methods: list[str]) -> dict[str, str]:
    scores = {"Sound": room["sound"], "Faulty": room["faulty"]} | {name: room[name]["f1"] for name in methods}
    return {"Faults": room["kind"], "Arrays": room["arrays"]} | {key: f"{f1:.2f}" for key, f1 in scores.items()}


def _summary(rooms: list[dict[str, Any]], name: str) -> dict[str, str]:
    gains, losses = np.transpose(
        [(room[name]["f1"] - room["faulty"], room["sound"] - room["faulty"]) for room in rooms]
    )
    criteria = [room[name].get("criterion", np.nan) for room in rooms]
    # A method that changes no room leaves nothing to rank.
    correlation = stats.spearmanr(criteria, gains).statistic if np.ptp([criteria, gains], axis=1).all() else np.nan
    return {
        "Method": name,
        "Mean F1 lost": f"{losses.mean():.3f}",
        "Won back": f"{gains.sum() / losses.sum():.0%}",
        "Change of F1: least, median, most": ", ".join(f"{each:+.2f}" for each in np.quantile(gains, [0, 0.5, 1])),
        "Rooms worse by 2 standard errors": str(np.sum(gains < [-2 * room[name]["error"] for room in rooms])),
        "Rank correlation of focus and F1 gains": "-" if np.isnan(correlation) else f"{correlation:.2f}",
    }


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
