"""Trains the shipped model from nothing, on built-in sounds alone. It takes 4 to 5 hours of two cores, and 85 GB."""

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
# The third stage alone is less exact than the second where two sources share one array's bearing.
_SECOND_SHARE = 0.2
# Arrays as wide as a table.
_FOURTH = (
    *(*_LATER_ROOMS, "--seed=3", "--steps=36000", "--learning_rate=0.0008", "--decay_share=1"),
    *("--source_beaming_share=0.6", "--source_wide_share=0.06"),
)


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/shipped_model")
    flags.DEFINE_bool("install", False, "Replace the package's weights with the result.", values)


def main(values: flags.FlagValues) -> None:
    output = Path(values.output)
    first = trained(method("steered", *_FIRST, *values.train_flag), output, "run")
    second = trained(method("steered", *_SECOND, f"--initial_model={first}", *values.train_flag), output, "second")
    third = trained(method("steered", *_THIRD, f"--initial_model={second}", *values.train_flag), output, "third")
    average = output / "average.keras"
    # A run resumes only from the same initial bytes, and each saved file holds its own date.
    if not average.exists():
        save_average(model_file(second), model_file(third), average)
    fourth = trained(method("steered", *_FOURTH, f"--initial_model={average}", *values.train_flag), output, "fourth")
    model = output / "model.keras"
    shutil.copyfile(model_file(fourth), model)
    if values.install:
        shutil.copyfile(model, SHIPPED)
    print(f"The model is {model}. Score it with pipelines.model_card --model={model}.")


def save_average(second: Path, third: Path, path: Path) -> None:
    """Saves the third stage's model, with its weights moved part of the way back to the second's."""
    from tfssl.models.saving import read_network, save_network

    model = read_network(third)
    pairs = zip(read_network(second).get_weights(), model.get_weights(), strict=True)
    model.set_weights([_SECOND_SHARE * earlier + (1 - _SECOND_SHARE) * later for earlier, later in pairs])
    save_network(model, path)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
