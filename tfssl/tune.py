"""Searches for the best discriminator sizes and loss weights, and writes them as a flagfile.

It takes train's flags. The same command again resumes the search, and a higher --trials extends it.
"""

import contextlib
import sys

from absl import flags

from tfssl import train
from tfssl.cli import command
from tfssl.cli.flags import path_of, read_settings, required_path
from tfssl.training.run_folder import RunFolder
from tfssl.training.settings import Training


def define(values: flags.FlagValues) -> None:
    train.define(values)
    values.set_default("run_dir", "runs/tune")
    flags.DEFINE_integer("trials", 10, "How many settings to try.", lower_bound=1, flag_values=values)


def main(values: flags.FlagValues) -> None:
    folder, settings = required_path(values, "run_dir"), read_settings(values, Training())
    RunFolder(folder).check(settings)
    from tfssl.training.tuning import tune

    with contextlib.redirect_stdout(sys.stderr):
        tune(settings, folder, values.trials, path_of(values, "data_dir") or folder / "data")
    print(f"The best settings are in {folder / 'best.flags'}.")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
