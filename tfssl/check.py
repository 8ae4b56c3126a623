"""Draws a layout with the error to expect and, with audio, names what is wrong with the set-up.

It exits with 1 if it finds a fault. Yaws and mirror images show only with three arrays, or with --labels.
"""

import sys

from absl import flags

from tfssl import files
from tfssl.adaptation.diagnosis import find_faults
from tfssl.audio.recording import find_takes
from tfssl.cli import command
from tfssl.cli.flags import audio_paths, define_recordings, path_of, required_path
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout


def define(values: flags.FlagValues) -> None:
    define_recordings(values, labels=True)
    flags.DEFINE_string("output", None, "A new picture file. By default, LAYOUT.check.png, which is replaced.", values)


def main(values: flags.FlagValues) -> None:
    from tfssl.display.plan import draw_plan

    layout_path, output = required_path(values, "layout"), path_of(values, "output")
    layout = Layout.load(layout_path)
    if output:
        files.require_new_file(output, (".png", ".svg", ".pdf"))
    faults = None
    if values.audio or values.labels:
        faults = find_faults(layout, find_takes(layout, audio_paths(values)), path_of(values, "labels"))
    for fault in faults or ():
        print(fault)
    with files.atomic(output := output or layout_path.with_suffix(".check.png")) as scratch:
        draw_plan(layout).savefig(scratch)
    print(f"The layout is drawn in {output}.")
    if faults:
        raise InputError(f"the recording shows {len(faults)} fault{'s' * (len(faults) > 1)}.")
    if faults is not None:
        print("The recording shows no fault.")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
