"""Scores a model or a baseline on TFRecords, or on labelled recordings."""

import json
import sys

from absl import flags

from tfssl import files
from tfssl.cli import command
from tfssl.cli.flags import (
    audio_paths,
    define_entropy,
    define_model,
    define_recordings,
    model_of,
    path_of,
    required_path,
)
from tfssl.cli.reports import score_table
from tfssl.data.manifest import Records
from tfssl.data.takes import recorded_clips
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.evaluation import evaluate


def define(values: flags.FlagValues) -> None:
    define_model(values)
    flags.DEFINE_string("data", None, "A folder of labelled records, in place of --layout, --audio, --labels.", values)
    define_recordings(values, labels=True)
    flags.DEFINE_float("radius_m", 0.5, "How near a position must be to count.", 0.001, flag_values=values)
    flags.DEFINE_float("radius_deg", 10.0, "How near a direction must be to count.", 0.001, flag_values=values)
    flags.DEFINE_string("output", None, "A new file for the scores as JSON.", values)
    define_entropy(values)


def main(values: flags.FlagValues) -> None:
    if output := path_of(values, "output"):
        files.require_new_file(output)
    if bool(data := path_of(values, "data")) == bool(values.layout or values.audio or values.labels):
        raise InputError("give either --data, or --layout with --audio and --labels.")
    if data:
        if values.entropy:
            raise InputError("--entropy adapts to whole utterances, so it needs --audio in place of --data.")
        records = Records.open(data)
        records.require_labels()
        from tfssl.data.pipeline import read_clips

        clips = read_clips(records)
    else:
        layout = Layout.load(required_path(values, "layout"))
        clips = recorded_clips(layout, audio_paths(values), required_path(values, "labels"))
    result = evaluate(model_of(values), clips, radius_m=values.radius_m, radius_deg=values.radius_deg)
    print(f"{result['windows']} windows, matched within {result['radius']:g} {result['unit']}")
    print(score_table({"at the model's threshold": result, "at the best one for these": result["best"]}))
    if output:
        files.write_text(output, json.dumps(result, indent=2) + "\n")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
