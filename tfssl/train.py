"""Trains a heatmap model, supervised or adversarially, and simulates the data that it is not given.

The same command again resumes a run. Flags that start with source_ and target_ describe the two simulated domains.
"""

import sys

from absl import flags

from tfssl.cli import command
from tfssl.cli.flagfiles import parse_arguments
from tfssl.cli.flags import define_settings, path_of, read_settings, required_path
from tfssl.cli.reports import score_table
from tfssl.training.run_folder import RunFolder
from tfssl.training.settings import Training


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("run_dir", "runs/default", "The folder for the model, its scores and its logs.", values)
    flags.DEFINE_string("data_dir", None, "Where runs share simulated records and supervised steps.", values)
    define_settings(values, Training())


def settings_from(*arguments: str) -> Training:
    """The settings that this command would take from these arguments."""
    values = flags.FlagValues()
    define(values)
    parse_arguments(values, arguments)
    return read_settings(values, Training())


def main(values: flags.FlagValues) -> None:
    folder = RunFolder(required_path(values, "run_dir"))
    settings = read_settings(values, Training())
    folder.check(settings)
    from tfssl.training.run import train

    metrics = train(settings, folder.path, data_dir=path_of(values, "data_dir"))
    if metrics is None:
        return
    for domain, models in metrics["scores"].items():
        within = "{radius:g} {unit}".format_map(next(iter(models.values())))
        print(f"\n{metrics['domains'][domain]}, matched within {within}")
        print(score_table({name.replace("_", " "): scores for name, scores in models.items()}))
    print(f"\nThe model, metrics.json and heatmaps.png are in {folder.path}.")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
