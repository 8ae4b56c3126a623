"""Tracks against single windows, on simulated takes of one to three talkers who walk and pause."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
from absl import flags
from tqdm import trange

from pipelines.results import TEST_SEED, report
from tfssl.audio.windows import cut_windows
from tfssl.cli import command
from tfssl.conventions import WINDOW_S
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_model
from tfssl.inference.tracking import Dynamics, Tracker
from tfssl.scoring.labels import true_places
from tfssl.scoring.metrics import Score, match
from tfssl.scoring.peaks import Peaks
from tfssl.scoring.tracks import identity_switches
from tfssl.settings import Range
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.settings import Scenes
from tfssl.simulation.walking import Take, simulate_take

_ROOMS = Scenes(
    layouts="random",
    rt60_s=Range(0.2, 0.6),
    wall_margin_m=Range(0.2, 1),
    places_per_room=12,
    source_height_m=Range(1.2, 1.8),
    snr_db=Range(15, 35),
    diffuse_noise_share=0.3,
)
_TAKE_S = 30


@dataclasses.dataclass(frozen=True)
class Heard:
    """A take without its sound, and the shipped model's candidates in it."""

    take: Take
    peaks: Peaks
    threshold: float

    def scores(self, dynamics: Dynamics | None = None) -> tuple[Score, Score, int]:
        """The score of single windows, the score of tracks, and the tracks' identity switches."""
        take, peaks = self.take, self.peaks
        tracker, radius = Tracker(take.layout, WINDOW_S, dynamics), 0.5 if take.layout.area else 10
        truth = np.stack([true_places(each, take.layout) for each in take.places])
        rows = list(map(tracker.update, peaks.places, peaks.confidence, peaks.uncertainty, strict=True))
        tracked = [np.reshape([row[0] for row in window], (-1, truth.shape[-1])) for window in rows]
        single, together = (
            sum((match(f, t[talks], radius) for f, t, talks in zip(found, truth, take.talking, strict=True)), Score())
            for found in (peaks.above(self.threshold), tracked)
        )
        identities = [[row[3] for row in window] for window in rows]
        return single, together, identity_switches(tracked, identities, truth, take.talking, radius)


def hear_takes(count: int, seed: int, sounds: str) -> dict[str, list[Heard]]:
    """Each take as positions from all arrays, and as directions from the first."""
    heard: dict[str, list[Heard]] = {"positions": [], "directions": []}
    for index in trange(count, desc="Simulating", unit="take"):
        rng, scenes = np.random.default_rng((seed, index)), dataclasses.replace(_ROOMS, sounds=sounds)
        take = simulate_take(rng, scenes, DEFAULT_LAYOUT, _TAKE_S, 1 + index % 3)
        ((_, windows),) = cut_windows([take.audio])
        for name, layout in zip(heard, (take.layout, Layout(take.layout.arrays[:1])), strict=True):
            detector = load_model("shipped")(layout)
            silent = dataclasses.replace(take, layout=layout, audio=take.audio[:0].copy())
            heard[name].append(Heard(silent, detector.detect(windows[:, : layout.mic_count]), detector.threshold))
    return heard


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "runs/tracking", "The folder for the table.", values)
    flags.DEFINE_integer("takes", 18, f"How many takes of {_TAKE_S} s.", lower_bound=3, flag_values=values)
    flags.DEFINE_string("sounds", "", "A folder of speech. By default, the synthesiser's.", values)


def main(values: flags.FlagValues) -> None:
    rows = []
    for name, takes in hear_takes(values.takes, TEST_SEED, values.sounds).items():
        for talkers in ((1,), (2,), (3,), (1, 2, 3)):
            chosen = [each for each in takes if each.take.talking.shape[1] in talkers]
            single, tracked, switches = zip(*(each.scores() for each in chosen), strict=True)
            minutes = sum(each.take.talking.size for each in chosen) * WINDOW_S / 60
            rows.append(
                {
                    "Task": name,
                    "Talkers": ", ".join(map(str, talkers)),
                    "F1 of single windows": f"{sum(single, Score()).f1:.3f}",
                    "F1 of tracks": f"{sum(tracked, Score()).f1:.3f}",
                    "Switches a talker-minute": f"{sum(switches) / minutes:.1f}",
                }
            )
    report(Path(values.output) / "table.md", rows)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
