"""Trains the shipped model from nothing, on built-in sounds alone. It takes about 75 minutes of one core, and 25 GB."""

import shutil
import sys
from pathlib import Path

from absl import flags

from pipelines.results import define_runs, method, trained
from tfssl.cli import command
from tfssl.models.locations import SHIPPED, model_file

RECIPE = (
    "--examples=320000",
    "--held_out_examples=2560",
    "--steps=28000",
    "--learning_rate=0.002",
    "--decay_share=0.3",
)


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/shipped_model")
    flags.DEFINE_bool("install", False, "Replace the package's weights with the result.", values)


def main(values: flags.FlagValues) -> None:
    run = trained(method("steered", *RECIPE, *values.train_flag), Path(values.output), "run")
    if values.install:
        shutil.copyfile(model_file(run), SHIPPED)
    print(f"The model is {model_file(run)}. Score it with pipelines.model_card --model={run}.")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
