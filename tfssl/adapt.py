"""Fits a model to your arrays and room, from a few unlabelled minutes in which sources move about.

It keeps only what helps on held-back sound, and says what it did. Labels of a few spots fix each array's yaw.
Takeda's classifier is the exception: it adapts by entropy, with no guard.
"""

import sys

from absl import flags

from tfssl import files
from tfssl.adaptation.settings import Entropy
from tfssl.audio.recording import find_takes
from tfssl.cli import command
from tfssl.cli.flags import (
    audio_paths,
    define_model,
    define_recordings,
    define_settings,
    path_of,
    read_settings,
    required_path,
)
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_network


def define(values: flags.FlagValues) -> None:
    define_recordings(values, labels=True)
    define_model(values)
    flags.DEFINE_string("output", None, "A new folder for the model, the corrected layout and a figure.", values)
    methods = "auto corrects the input and the layout. entropy and adversarial change the network."
    flags.DEFINE_enum("method", "auto", ("auto", "entropy", "adversarial"), methods, values, case_sensitive=False)
    define_settings(values, Entropy())


def main(values: flags.FlagValues) -> None:
    layout, output = Layout.load(required_path(values, "layout")), required_path(values, "output")
    labels, entropy = path_of(values, "labels"), read_settings(values, Entropy())
    files.require_unused(output)
    takes, model = find_takes(layout, audio_paths(values)), load_network(values.model)
    from tfssl.adaptation.adapting import adapt

    print(*adapt(model, layout, takes, output, labels=labels, method=values.method, entropy=entropy), sep="\n")
    print(f"Use it with --model={output} and the same layout file.")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
