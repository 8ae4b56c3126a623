"""Takeda's Table 2: the direction classifier, trained without echoes, adapted to unseen speakers in reverberant rooms.

The last four speakers test it, in a simulated room like the paper's and on measured responses. With --validation, four
others speak in another room; settings are chosen on those.
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from matplotlib.figure import Figure
from tqdm import tqdm

from pipelines.correctness import STOPS, Examiner
from pipelines.datasets import link_files, read_arrays
from pipelines.places import ARRAY_HEIGHT_M, Place, measured_places, simulated_places
from pipelines.results import define_runs, method, remembered, report, trained
from tfssl.audio.sound_file import sound_files
from tfssl.cli import command
from tfssl.cli.flags import required_path
from tfssl.conventions import Floats
from tfssl.geometry.array import Array
from tfssl.geometry.layout import Layout
from tfssl.simulation.layouts import HEAD_LAYOUT


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/entropy_adaptation")
    flags.DEFINE_string("speech", None, "A folder with one 16 kHz file for each of 20 or more speakers.", values)
    flags.DEFINE_string("responses", None, "Measured responses, whose first four microphones are the array.", values)
    flags.DEFINE_bool("validation", False, "Use other speakers and another room, to choose settings on.", values)


def main(values: flags.FlagValues) -> None:
    output, speakers = Path(values.output), sound_files(required_path(values, "speech"))
    array = HEAD_LAYOUT.arrays[0]
    if values.responses:
        array = Array("head", read_arrays(Path(values.responses))[0].mics[:4], height=ARRAY_HEIGHT_M)
    Layout((array,)).save(output / "layout.toml")
    heard = link_files(output / "speech", speakers[:-8])
    settings = method("direction", f"--layout={output}/layout.toml", f"--source_sounds={heard}", *values.train_flag)
    test = Examiner(trained(settings, output, "run"), Layout((array,)))

    rooms = {"validation": simulated_places(array, (6.2, 4.4, 3.0), 0.7)} if values.validation else {}
    if not values.validation:
        free = simulated_places(array, (7.83, 5.87, 2.57), 0.0)
        groups = {"training speakers": speakers[:4], "unseen speakers": speakers[-4:]}
        scores = {name: np.mean([test.unadapted(at, voices) for at in free], axis=0) for name, voices in groups.items()}
        report(output / "no_echoes.md", [{"No echoes": name} | _kinds(each) for name, each in scores.items()])
        rooms = {"simulated": simulated_places(array, (7.83, 5.87, 2.57), 0.8)}
        rooms |= {"measured": measured_places(Path(values.responses))} if values.responses else {}
    voices = speakers[-8:-4] if values.validation else speakers[-4:]
    for room, places in rooms.items():
        results = [
            remembered(output / room / f"{index}.json", functools.partial(test.columns, place, voices))
            for index, place in enumerate(tqdm(places, room, unit="place"))
        ]
        report(output / f"{room}.md", list(_table(places, results)))
    first = next(iter(rooms))
    _plot(output / "curves.png", remembered(output / f"{first}-curves.json", lambda: test.curves(rooms[first], voices)))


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
            axes.plot(STOPS, 100 * np.array(curve), ".-", label=f"rate {rate}")
        axes.set(title=f"entropy_variant={name}", xlabel="iterations", ylabel="correctness (%)")
        axes.legend()
    figure.savefig(path)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
