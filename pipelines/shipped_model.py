"""Trains the shipped model from nothing, on built-in sounds alone. It takes about 3 hours of two cores, and 65 GB."""

import shutil
import sys
from pathlib import Path

from absl import flags

from pipelines.results import define_runs, method, trained
from tfssl.cli import command
from tfssl.models.locations import SHIPPED, model_file

_FIRST = (
    "--examples=320000",
    "--held_out_examples=2560",
    "--steps=28000",
    "--learning_rate=0.002",
    "--decay_share=0.3",
)
# More noise alone, and devices whose bodies cast shadows.
_LATER_ROOMS = (
    *("--examples=256000", "--held_out_examples=2560", "--source_examples_per_room=96", "--source_places_per_room=16"),
    *("--source_source_counts=0,0,1,1,1,1,2,2,2,2,2,2,2,3,3,3,4", "--source_diffuse_noise_share=0.45"),
    *("--source_shadow_db=0,8", "--source_shadow_share=0.25"),
)
_SECOND = (*_LATER_ROOMS, "--seed=1", "--steps=26000", "--learning_rate=0.001", "--decay_share=1")
# Sources that beam their treble, and half as many bands.
_THIRD = (
    *(*_LATER_ROOMS, "--seed=2", "--steps=40000", "--learning_rate=0.0015", "--decay_share=0.75"),
    *("--source_beaming_share=0.6", "--band_bins=2"),
)


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/shipped_model")
    flags.DEFINE_bool("install", False, "Replace the package's weights with the result.", values)


def main(values: flags.FlagValues) -> None:
    output = Path(values.output)
    run = trained(method("steered", *_FIRST, *values.train_flag), output, "run")
    for name, stage in (("second", _SECOND), ("third", _THIRD)):
        run = trained(method("steered", *stage, f"--initial_model={run}", *values.train_flag), output, name)
    if values.install:
        shutil.copyfile(model_file(run), SHIPPED)
    print(f"The model is {model_file(run)}. Score it with pipelines.model_card --model={run}.")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
