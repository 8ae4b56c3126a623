"""Writes a model for one layout as a LiteRT file or a SavedModel: audio in, heatmap and sources out."""

import logging
import sys

from absl import flags

from tfssl import files
from tfssl.cli import command
from tfssl.cli.flags import define_model, required_path
from tfssl.geometry.layout import Layout
from tfssl.inference.loading import load_network


def define(values: flags.FlagValues) -> None:
    define_model(values)
    flags.DEFINE_string("layout", None, "The layout file.", values)
    flags.DEFINE_string("output", None, "A new .tflite file, or a new folder for a SavedModel.", values)


def main(values: flags.FlagValues) -> None:
    layout, output = Layout.load(required_path(values, "layout")), required_path(values, "output")
    files.require_unused(output)
    network = load_network(values.model)
    from tfssl.models.export import export

    export(network, layout, output)
    logging.getLogger("tfssl").info("Wrote %s, which finds the same sources as Keras.", output)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
