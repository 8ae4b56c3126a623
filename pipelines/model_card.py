"""How a model for any arrays scores beside the baselines: in rooms, in exactness, in its confidence, and on noise."""

import dataclasses
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from absl import flags

from pipelines.results import TEST_SEED, report
from tfssl.audio.clips import Clips
from tfssl.cli import command
from tfssl.conventions import Floats
from tfssl.geometry.area import Area
from tfssl.geometry.layout import Layout
from tfssl.inference.evaluation import evaluate
from tfssl.inference.loading import load_model
from tfssl.scoring.metrics import pair
from tfssl.scoring.peaks import distances
from tfssl.settings import Range
from tfssl.simulation.layouts import DEFAULT_LAYOUT, draw_layout
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room

_ROOMS = Scenes(
    layouts="random",
    places_per_room=12,
    rt60_s=Range(0.2, 0.7),
    wall_margin_m=Range(0.2, 1),
    irregular_share=0.5,
    source_counts=(0, 1, 1, 2, 2, 3),
    source_spacing_m=Range(1, 1),
    source_height_m=Range(1, 1.8),
    snr_db=Range(15, 35),
    diffuse_noise_share=0.3,
    unsynchronised_share=1,
)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "runs/model_card", "The folder for the tables.", values)
    flags.DEFINE_string("model", "shipped", "The model to score.", values)
    flags.DEFINE_string("sounds", "", "A folder of sounds that it was not trained on.", values)
    flags.DEFINE_integer("rooms", 80, "Rooms of 12 windows in each set.", lower_bound=1, flag_values=values)


def main(values: flags.FlagValues) -> None:
    output, models = Path(values.output), (values.model, "srp", "music")

    def rooms(scenes: Scenes, count: int = values.rooms) -> list[Clips]:
        scenes = dataclasses.replace(scenes, sounds=values.sounds)
        return [simulate_room(scenes, DEFAULT_LAYOUT, (TEST_SEED, index), 12) for index in range(count)]

    ordinary = rooms(_ROOMS)
    sets = {
        "No echoes, 0.3 m": (rooms(Scenes(layouts="moved", places_per_room=12)), 0.3),
        "Rooms, 0.5 m": (ordinary, 0.5),
        "Rooms, one source, 0.5 m": (rooms(dataclasses.replace(_ROOMS, source_counts=(1,))), 0.5),
        "Rooms, one array, 10 degrees": ([clips.at_first_arrays() for clips in ordinary], 0.5),
    }
    scores = {name: [evaluate(load_model(m), clips, radius_m=r) for m in models] for name, (clips, r) in sets.items()}
    # Baselines get the threshold that is best on the test itself.
    f1 = {name: [ours["f1"], *(each["best"]["f1"] for each in others)] for name, (ours, *others) in scores.items()}
    rows = [{"F1": name} | {m: f"{x:.2f}" for m, x in zip(models, each, strict=True)} for name, each in f1.items()]
    report(output / "scores.md", rows)
    report(output / "confidence.md", list(_calibration(values.model, ordinary)))

    lone = dataclasses.replace(_ROOMS, source_counts=(1,), sounds=values.sounds)
    among = rooms(dataclasses.replace(lone, array_counts=(8,), source_clearance_m=0.4))
    report(output / "exactness.md", list(_exactness(models[:2], lone, among)))
    noise = rooms(dataclasses.replace(_ROOMS, source_counts=(0,), diffuse_noise_share=0.6, places_per_room=1), 200)
    report(output / "noise.md", [_false_alarms(model, noise) for model in models])


def _calibration(model: str, rooms: list[Clips]) -> Iterator[dict[str, str]]:
    marks: list[tuple[float, ...]] = []
    for clips in rooms:
        peaks = load_model(model)(clips.layout).detect(clips.audio)
        for *window, sources in zip(
            peaks.places, peaks.confidence, peaks.uncertainty, clips.sources or [], strict=True
        ):
            places, confidence, uncertainty = (each[window[1] > 0.1] for each in window)
            gaps = distances(places[:, None], sources[:, :2])
            right = np.isin(np.arange(len(places)), pair(gaps, 0.5)[0])
            marks += zip(confidence, right, uncertainty, gaps.min(axis=1, initial=np.inf), strict=True)
    confidence, right, uncertainty, errors = np.transpose(marks)
    for low in (0.1, 0.3, 0.5, 0.7, 0.9):
        chosen = (low < confidence) & (confidence <= low + 0.2)
        yield {
            "Confidence": f"{low:.1f} to {min(1, low + 0.2):.1f}",
            "Detections": str(chosen.sum()),
            "Right within 0.5 m": f"{right[chosen].mean():.0%}",
            "Median uncertainty (m)": f"{np.median(uncertainty[chosen]):.2f}",
            "Median error (m)": f"{np.median(errors[chosen]):.2f}",
        }


def _exactness(models: tuple[str, ...], lone: Scenes, among: list[Clips]) -> Iterator[dict[str, str]]:
    """The median error of the strongest candidate, by the number of arrays and the distance from the nearest."""
    for count in (2, 3, 4, 6, 8):
        fewer = [clips.at_first_arrays(count, area=True) for clips in among]
        beyond = (_beyond_the_arrays(lone, count, index) for index in range(2 * len(among)))
        (ranges, *errors), (far_ranges, *far_errors) = (_errors(models, each) for each in (fewer, beyond))
        spans = {
            "under 0.8 m": [each[ranges < 0.8] for each in errors],
            "all": errors,
            "4.5 to 5.5 m": [each[far_ranges < 5.5] for each in far_errors],
        }
        cells = {f"{name}: {' / '.join(models)} (windows)": _medians(span) for name, span in spans.items()}
        yield {"Arrays": str(count)} | cells


def _medians(errors: list[Floats]) -> str:
    """Each model's median error, and the number of windows."""
    windows = len(errors[0])
    return " / ".join(f"{np.median(each):.2f}" for each in errors) + f" ({windows})" if windows >= 10 else "-"


def _beyond_the_arrays(scenes: Scenes, count: int, index: int) -> Clips:
    """Sources 4.5 m or more from every array. A room full of arrays has no such place, so it is made 7 m longer."""
    seed = (TEST_SEED, count, index)
    layout = draw_layout(
        np.random.default_rng(seed), dataclasses.replace(scenes, array_counts=(count,)), DEFAULT_LAYOUT
    )
    assert layout.area
    longer = Area((0, max(array.position[0] for array in layout.arrays) + 7), layout.area.y)
    far = dataclasses.replace(scenes, layouts="fixed", source_clearance_m=4.5)
    return simulate_room(far, Layout(layout.arrays, longer), (*seed, 1), 12)


def _errors(models: tuple[str, ...], rooms: Iterable[Clips]) -> Floats:
    """[1 + model, window]: each lone source's distance from its nearest array, then each model's error."""
    columns = []
    for clips in rooms:
        truth = np.concatenate(clips.sources or [])[:, :2]
        found = (load_model(model)(clips.layout).detect(clips.audio).places[:, 0] for model in models)
        columns.append([_nearest(clips.layout, truth), *(distances(places, truth) for places in found)])
    return np.concatenate(columns, axis=1)


def _nearest(layout: Layout, places: Floats) -> Floats:
    return np.stack([distances(places, array.centre) for array in layout.arrays]).min(axis=0)


def _false_alarms(model: str, rooms: list[Clips]) -> dict[str, str]:
    def share(runs: list[Clips]) -> str:
        detectors = [load_model(model)(clips.layout) for clips in runs]
        alarms = [
            d.detect(clips.audio).confidence[:, 0] >= d.threshold for d, clips in zip(detectors, runs, strict=True)
        ]
        return f"{np.mean(alarms):.1%}"

    lone = [clips.at_first_arrays() for clips in rooms]
    return {"Windows of noise with a detection": model, "Positions": share(rooms), "Directions": share(lone)}


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
