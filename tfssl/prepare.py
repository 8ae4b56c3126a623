"""Turns recordings, labelled or not, into TFRecords. --audio may name folders of takes."""

import logging
import sys

from absl import flags

from tfssl.cli import command
from tfssl.cli.flags import audio_paths, define_recordings, path_of, required_path
from tfssl.data.takes import recorded_clips
from tfssl.data.writing import write_records
from tfssl.geometry.layout import Layout


def define(values: flags.FlagValues) -> None:
    define_recordings(values, labels=True)
    flags.DEFINE_string("output", None, "A new folder for the records.", values)


def main(values: flags.FlagValues) -> None:
    layout, output = Layout.load(required_path(values, "layout")), required_path(values, "output")
    records = write_records(output, recorded_clips(layout, audio_paths(values), path_of(values, "labels")))
    kind = "labelled" if records.labelled else "unlabelled"
    logging.getLogger("tfssl").info("Wrote %d %s examples to %s.", records.examples, kind, output)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
