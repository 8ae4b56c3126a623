"""Le Moing's Table 2: the plain, fully-connected and explicit-transform models on layouts that they never met."""

import sys
from pathlib import Path

from absl import flags

from pipelines.charts import save_bars
from pipelines.results import TEST_SEED, define_runs, method, report, scored, spread, trained
from tfssl.cli import command
from tfssl.data.writing import cached_records
from tfssl.simulation.layouts import DEFAULT_LAYOUT

# F1 in the paper, by model and by the layouts that it was trained on.
PAPER = {("fc", "fixed"): 0.09, ("et", "fixed"): 0.62, ("plain", "moved"): 0.35, ("fc", "moved"): 0.54}
PAPER |= {("et", "moved"): 0.80}


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/layout_generalisation")


def main(values: flags.FlagValues) -> None:
    output, unseen = Path(values.output), method("et", *values.train_flag).target
    test = cached_records(output / "data" / "test", unseen, DEFAULT_LAYOUT, examples=5000, seed=(TEST_SEED,))
    scores = {}
    for name, layouts in PAPER:
        settings = method(name, f"--source_layouts={layouts}", *values.train_flag)
        scores[name, layouts] = scored(trained(settings, output, f"{name}-{layouts}"), test, 0.3)
    scores |= {(name, "-"): scored(name, test, 0.3) for name in ("music", "shipped")}
    rows = [
        {
            "Model": name,
            "Trained on layouts": layouts,
            "F1": spread([score["f1"]]),
            "RMSE": spread([score["rmse"]]),
            "Paper's F1": spread([PAPER.get((name, layouts))]),
        }
        for (name, layouts), score in scores.items()
    ]
    report(output / "table.md", rows)
    ours = {", ".join(key): [score["f1"]] for key, score in scores.items()}
    theirs = {", ".join(key): [f1] for key, f1 in PAPER.items()}
    save_bars(output / "figure.png", {"tfssl": ours, "paper": theirs}, "F1 at 0.3 m on unseen layouts")


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
