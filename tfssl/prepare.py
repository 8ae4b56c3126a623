"""Turns recordings, labelled or not, into TFRecords. --audio may name folders of takes."""

import functools
import logging
import sys

from absl import flags

from tfssl.cli import command
from tfssl.cli.flags import audio_paths, define_recordings, define_settings, path_of, read_settings, required_path
from tfssl.data.superposition import Mixing, superposed
from tfssl.data.takes import recorded_clips
from tfssl.data.writing import write_records
from tfssl.geometry.layout import Layout


def define(values: flags.FlagValues) -> None:
    define_recordings(values, labels=True)
    flags.DEFINE_string("output", None, "A new folder for the records.", values)
    define_settings(values, Mixing())


def main(values: flags.FlagValues) -> None:
    layout, output = Layout.load(required_path(values, "layout")), required_path(values, "output")
    mixing = read_settings(values, Mixing())
    labels = required_path(values, "labels") if mixing.superpose else path_of(values, "labels")
    read = functools.partial(recorded_clips, layout, audio_paths(values), labels)
    records = write_records(output, superposed(read, mixing) if mixing.superpose else enumerate(read()))
    kind = "labelled" if records.labelled else "unlabelled"
    logging.getLogger("tfssl").info("Wrote %d %s examples to %s.", records.examples, kind, output)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
