"""How exactly `adapt` recovers a wrong yaw in simulated rooms: blind with three arrays, and from spots with two."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
from absl import flags

from pipelines.results import TEST_SEED, report
from tfssl.adaptation.sample import Sample
from tfssl.cli import command
from tfssl.geometry.array import wrap
from tfssl.geometry.layout import Layout
from tfssl.geometry.presets import preset
from tfssl.inference.loading import load_network
from tfssl.models.calibration import Calibration
from tfssl.settings import Range
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room

_ROOMS = Scenes(layouts="moved", rt60_s=Range(0.25, 0.6), source_height_m=Range(1.2, 1.8), snr_db=Range(20, 35))
_THREE = Layout((*DEFAULT_LAYOUT.arrays, preset("respeaker-6", "third", (0, 0), 0, 1.2)), DEFAULT_LAYOUT.area)


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", "runs/yaw_recovery", "The folder for the table.", values)
    flags.DEFINE_integer("rooms", 12, "Rooms for each case.", lower_bound=1, flag_values=values)


def main(values: flags.FlagValues) -> None:
    cases = {"Three arrays, no labels": 0, "Two arrays, one spot": 1, "Two arrays, two spots, one array mirrored": 2}
    rows = []
    for name, spots in cases.items():
        errors, sides = zip(*(_trial(spots, index) for index in range(values.rooms)), strict=True)
        rows.append(
            {
                "Case": name,
                "Median error (degrees)": f"{np.median(errors):.1f}",
                "Each room's": ", ".join(f"{error:.1f}" for error in sorted(errors)),
                "Right way up": f"{sum(sides)} of {len(sides)}",
            }
        )
    report(Path(values.output) / "table.md", rows)


def _trial(spots: int, index: int) -> tuple[float, bool]:
    """The error that is left in the first array's yaw, and whether it ends the right way up."""
    from tfssl.adaptation.poses import true_poses

    rng, seed = np.random.default_rng(index), (TEST_SEED, index)
    if spots:
        scenes = dataclasses.replace(_ROOMS, places_per_room=spots, source_counts=(1,), source_clearance_m=1)
        clips, turn = simulate_room(scenes, DEFAULT_LAYOUT, seed, 30 * spots), rng.uniform(-180, 180)
    else:
        clips, turn = simulate_room(_ROOMS, _THREE, seed, 750), rng.choice([-1, 1]) * rng.uniform(5, 20)
    true, *others = clips.layout.arrays
    wrong = dataclasses.replace(true, yaw=true.yaw + np.radians(turn), upside_down=spots == 2)
    stated = Layout((wrong, *others), clips.layout.area)
    sample = Sample.of(stated, clips.audio, clips if spots else None)
    found = true_poses(load_network(None), sample, Calibration.none(stated))[0].arrays[0]
    return abs(np.degrees(wrap(found.yaw - true.yaw))), not found.upside_down


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
