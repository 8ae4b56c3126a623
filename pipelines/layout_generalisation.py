"""Le Moing's Table 2: the plain, fully-connected and explicit-transform models on layouts that they never met.

With --music, runs hear classical and funk and are tested on a held-out piece of each.
"""

import dataclasses
import sys
from pathlib import Path
from typing import NamedTuple

from absl import flags

from pipelines.charts import save_bars
from pipelines.datasets import define_music, split_music
from pipelines.results import TEST_SEED, define_runs, method, report, scored, spread, trained
from tfssl.cli import command
from tfssl.data.writing import cached_records
from tfssl.simulation.layouts import DEFAULT_LAYOUT


class Row(NamedTuple):
    flagfile: str
    more_flags: tuple[str, ...]
    papers_f1: float | None = None


_FIXED, _SQUARE = "--source_layouts=fixed", "--fusion=et"
_AS_LONG = tuple(f"--{name}={getattr(method('fc'), name)}" for name in ("steps", "batch_size", "examples"))
# The square maps get the other two models' settings, so that the paper's three differ in their fusion alone.
ROWS = {
    "fc-fixed": Row("fc", (_FIXED,), 0.09),
    "square-fixed": Row("fc", (_SQUARE, _FIXED), 0.62),
    "plain": Row("plain", (), 0.35),
    "fc": Row("fc", (), 0.54),
    "square": Row("fc", (_SQUARE,), 0.80),
    "polar": Row("et", _AS_LONG),
    "polar-long": Row("et", ()),
}


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/layout_generalisation")
    define_music(values)


def main(values: flags.FlagValues) -> None:
    output = Path(values.output)
    sounds = split_music(values.music, output / "music")
    shared = [f"--source_sounds={sounds['train']}", f"--target_sounds={sounds['train']}", *values.train_flag]
    unseen = dataclasses.replace(method("et", *shared).target, sounds=sounds["test"])
    test = cached_records(output / "data" / "test", unseen, DEFAULT_LAYOUT, examples=5000, seed=(TEST_SEED,))
    runs = {name: trained(method(row.flagfile, *row.more_flags, *shared), output, name) for name, row in ROWS.items()}
    scores = {name: scored(runs.get(name, name), test, 0.3) for name in (*runs, "music", "shipped")}
    papers = {name: row.papers_f1 for name, row in ROWS.items()}
    rows = [
        {
            "Model": name,
            "F1": spread([score["f1"]]),
            "F1 at the best threshold": spread([score["best"]["f1"]]),
            "RMSE": spread([score["rmse"]]),
            "Paper's F1": spread([papers.get(name)]),
        }
        for name, score in scores.items()
    ]
    report(output / "table.md", rows)
    ours = {name: [score["f1"]] for name, score in scores.items()}
    theirs = {name: [f1] for name, f1 in papers.items() if f1}
    save_bars(output / "figure.png", {"tfssl": ours, "paper": theirs}, "F1 at 0.3 m on unseen layouts")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
