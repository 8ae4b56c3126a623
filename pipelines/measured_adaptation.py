"""S, S+, the reversal ensemble and R with the explicit transform, on scenes composed from measured responses.

The places at the middle distance are the test, and the others are the target to train on or adapt to.
"""

import csv
import dataclasses
import sys
from pathlib import Path
from typing import Any

from absl import flags

from pipelines.charts import save_bars
from pipelines.datasets import define_music, read_arrays, read_rows, split_music
from pipelines.results import TEST_SEED, define_runs, method, report, scored, spread, summary, trained
from tfssl.cli import command
from tfssl.cli.flags import required_path
from tfssl.data.writing import cached_records
from tfssl.geometry.layout import Layout
from tfssl.simulation.layouts import DEFAULT_LAYOUT

METHODS = ("s", "s_plus", "grint_grout", "r")
_FLAGS = ("--fusion=polar", "--encoders=shared", "--target_faulty_share=0", "--target_site_seed=")
_SCENES = ("layouts=moved", "examples_per_room=96", "source_spacing_m=1.2")


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/measured_adaptation")
    flags.DEFINE_string("responses", None, "A folder with mics.csv, and labels.csv with distance_m.", values)
    define_music(values)
    flags.DEFINE_integer("seeds", 3, "How many seeds.", lower_bound=1, flag_values=values)


def main(values: flags.FlagValues) -> None:
    output, responses = Path(values.output), required_path(values, "responses").resolve()
    (device,) = read_arrays(responses)
    pair = [dataclasses.replace(device, name=each.name, position=each.position) for each in DEFAULT_LAYOUT.arrays]
    layout = Layout(tuple(pair), DEFAULT_LAYOUT.area)
    layout.save(output / "layout.toml")
    _split_by_place(responses, output)
    sounds = split_music(values.music, output / "music")
    scenes = (*_SCENES, f"sounds={sounds['train']}")
    shared = [
        *_FLAGS,
        *(f"--{domain}_{flag}" for domain in ("source", "target") for flag in scenes),
        *(f"--layout={output}/layout.toml", f"--target_responses={output}/train.csv", *values.train_flag),
    ]
    held_out = dataclasses.replace(method("s", *shared).target, responses=f"{output}/test.csv", sounds=sounds["test"])
    test = cached_records(output / "data" / "test", held_out, layout, examples=2000, seed=(TEST_SEED,))
    models: dict[str, list[Any]] = {
        name: [trained(method(name, *shared, f"--seed={s}"), output, f"{name}-{s}") for s in range(values.seeds)]
        for name in METHODS
    }
    models |= {"music": ["music"], "shipped": ["shipped"]}
    scores = {name: [scored(model, test, 1.0) for model in each] for name, each in models.items()}
    rows = [
        {"Method": name} | summary(each) | {"F1 at the best threshold": spread(score["best"]["f1"] for score in each)}
        for name, each in scores.items()
    ]
    report(output / "table.md", rows)
    f1 = {name: [score["f1"] for score in each] for name, each in scores.items()}
    save_bars(output / "figure.png", {"held-out places": f1}, "F1 at 1 m")


def _split_by_place(responses: Path, output: Path) -> None:
    rows = [row | {"file": str(responses / row["file"])} for row in read_rows(responses / "labels.csv")]
    distances = sorted({float(row["distance_m"]) for row in rows})
    for name in ("train", "test"):
        with (output / f"{name}.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, list(rows[0]))
            table.writeheader()
            is_test = name == "test"
            table.writerows(r for r in rows if (float(r["distance_m"]) == distances[len(distances) // 2]) == is_test)


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
