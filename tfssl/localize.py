"""Finds the sources in a recording: one row for each source in each 0.16 s window."""

import sys

from absl import flags

from tfssl import files
from tfssl.cli import command
from tfssl.cli.flags import audio_paths, define_model, define_recordings, path_of, required_path
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.detections import WRITERS, columns, write_csv
from tfssl.inference.localizer import Localizer


def define(values: flags.FlagValues) -> None:
    define_recordings(values, labels=False)
    define_model(values)
    flags.DEFINE_string("output", None, "A new .csv or .jsonl file. By default, CSV goes to standard output.", values)
    flags.DEFINE_float("hop_s", None, "Time from one window to the next. By default, its length.", flag_values=values)
    flags.DEFINE_float("threshold", None, "Least confidence to report. By default, the model's.", flag_values=values)


def main(values: flags.FlagValues) -> None:
    layout, output = Layout.load(required_path(values, "layout")), path_of(values, "output")
    if output:
        if output.suffix.lower() not in WRITERS:
            raise InputError(f"{output} must end in {' or '.join(WRITERS)}.")
        files.require_unused(output)
    localizer = Localizer(layout, values.model, values.hop_s, values.threshold)
    detections = localizer.iterate(audio_paths(values))
    if not output:
        write_csv(sys.stdout, columns(layout), detections)
        return
    with files.atomic(output) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        WRITERS[output.suffix.lower()](stream, columns(layout), detections)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
