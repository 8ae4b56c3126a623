"""The shipped model beside both baselines on real recordings: a walking talker, and sources around one ReSpeaker."""

import collections
import sys
from pathlib import Path

import numpy as np
from absl import flags

from pipelines.datasets import read_arrays, read_rows
from pipelines.results import report, summary
from tfssl import Layout, Localizer, Position
from tfssl.cli import command
from tfssl.conventions import WINDOW_S
from tfssl.data.takes import recorded_clips
from tfssl.geometry.area import Area
from tfssl.inference.evaluation import evaluate
from tfssl.inference.loading import load_model
from tfssl.scoring.peaks import distances

_MEETING_ROOM = Area((-2.0, 2.0), (-3.0, 3.0))
_MODELS = ("shipped", "srp", "music")
_RADIUS_DEG = 10


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "runs/real_recordings", "The folder for the tables and layouts.", values)
    flags.DEFINE_string("av163", None, "A folder with mics.csv, estimated_track.csv and the take.", values)
    flags.DEFINE_string("respeaker", None, "A folder with mics.csv, labels.csv and audio/.", values)
    flags.DEFINE_multi_string("model", [], "A further model to score on the walking talker.", values)


def main(values: flags.FlagValues) -> None:
    output = Path(values.output)
    if values.av163:
        layout = Layout(read_arrays(Path(values.av163)), _MEETING_ROOM)
        layout.save(output / "av163.toml")
        folder = Path(values.av163)
        rows = [_walk(folder, Localizer(layout, model), model) for model in (*_MODELS, *values.model)]
        report(output / "av163.md", [*rows, _walk(folder, Localizer(layout, track=True), "shipped, its longest track")])
    if values.respeaker:
        report(output / "respeaker.md", [_directions(Path(values.respeaker), model) for model in _MODELS])


def _walk(folder: Path, localizer: Localizer, name: str) -> dict[str, str]:
    """Compares each step of the estimated track with the strongest detection in the window that holds its middle."""
    track = read_rows(folder / "estimated_track.csv")
    strongest: dict[int, Position] = {}
    rows = localizer.localize(folder / track[0]["file"])
    longest = collections.Counter(row.track for row in rows).most_common(1)
    kept = [row for row in rows if row.track == longest[0][0]]
    for found in kept:
        strongest.setdefault(int(found.time_s / WINDOW_S), found)
    gaps = [
        np.hypot(found.x - float(row["x"]), found.y - float(row["y"]))
        for row in track
        if (found := strongest.get(int((float(row["start_s"]) + float(row["end_s"])) / 2 / WINDOW_S)))
    ]
    talking = [row for row in rows if float(track[0]["start_s"]) <= row.time_s <= float(track[-1]["end_s"])]
    return {
        "Model": name,
        "Median distance (m)": f"{np.median(gaps):.3f}" if gaps else "-",
        "Windows with a detection": f"{len(gaps) / len(track):.0%}",
        "Share of all rows": f"{len(kept) / max(1, len(rows)):.0%}",
        "Of those from the first word to the last": f"{len(set(kept) & set(talking)) / max(1, len(talking)):.0%}",
    }


def _directions(folder: Path, model: str) -> dict[str, str]:
    """Scores every window against all of its take's labels, and looks for each label among the take's main modes."""
    layout, labelled = Layout(read_arrays(folder)), collections.defaultdict(list)
    for row in read_rows(folder / "labels.csv"):
        labelled[row["file"]].append([float(row["azimuth_deg"])])
    errors = []
    for file, truth in labelled.items():
        found = np.array([[each.azimuth_deg] for each in Localizer(layout, model).localize(folder / file)])
        errors += distances(np.array(truth)[:, None], _modes(found, len(truth))).min(axis=1, initial=180).tolist()
    clips = recorded_clips(layout, [folder / "audio"], folder / "labels.csv")
    score = evaluate(load_model(model), clips, radius_deg=_RADIUS_DEG)
    return {
        "Model": model,
        **summary([score], ("F1", "Precision", "Recall")),
        "Each label's distance from a main mode (degrees)": ", ".join(f"{error:.0f}" for error in errors),
    }


def _modes(azimuths: np.ndarray, count: int) -> np.ndarray:
    """The `count` densest of azimuths [detection, 1], well apart."""
    modes: list[np.ndarray] = []
    while len(azimuths) and len(modes) < count:
        gaps = distances(azimuths[:, None], azimuths)
        best = np.exp(-((gaps / _RADIUS_DEG) ** 2)).sum(axis=1).argmax()
        modes.append(azimuths[best])
        azimuths = azimuths[gaps[best] > 2 * _RADIUS_DEG]
    return np.reshape(modes, (-1, 1))


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
