"""Simulates labelled examples as TFRecords or, with --demo, one recording to try the other commands on."""

import logging
import sys

from absl import flags

from tfssl.cli import command
from tfssl.cli.flags import define_settings, path_of, read_settings, required_path
from tfssl.data.writing import simulate_records
from tfssl.geometry.layout import Layout
from tfssl.simulation.demo import DEMO_SCENES, write_demo
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.settings import Scenes


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("output", None, "A new folder for the records or the demo.", values)
    flags.DEFINE_string("layout", None, "The layout file. By default, two arrays in 6 x 6 m.", values)
    flags.DEFINE_integer("examples", 10_000, "How many 0.16 s examples.", lower_bound=1, flag_values=values)
    flags.DEFINE_integer("seed", 0, "The same seed gives the same bytes.", lower_bound=0, flag_values=values)
    flags.DEFINE_integer("workers", None, "Processes; by default, one a core.", lower_bound=1, flag_values=values)
    flags.DEFINE_bool("demo", False, "Write audio.wav, labels.csv and layout.toml of walking talkers.", values)
    flags.DEFINE_float("seconds", 20.0, "The demo's length.", 2, 3600, values)
    define_settings(values, Scenes())


def main(values: flags.FlagValues) -> None:
    output, layout_path = required_path(values, "output"), path_of(values, "layout")
    layout = Layout.load(layout_path) if layout_path else DEFAULT_LAYOUT
    log = logging.getLogger("tfssl")
    if values.demo:
        write_demo(output, read_settings(values, DEMO_SCENES), layout, seed=values.seed, seconds=values.seconds)
        log.info("Wrote a simulated recording, its labels and its layout to %s.", output)
        return
    scenes = read_settings(values, Scenes())
    simulate_records(output, scenes, layout, examples=values.examples, seed=(values.seed,), workers=values.workers)
    log.info("Wrote %d simulated examples to %s.", values.examples, output)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
