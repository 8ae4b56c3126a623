"""Le Moing's Table 1 and Figure 3 on the simulated stand-in target: every method, with equal steps, over seeds.

With --music, runs hear classical and funk, are tested on a held-out piece of each, and are tested again on jazz.
"""

import dataclasses
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags
from scipy import stats

from pipelines.charts import save_bars
from pipelines.datasets import define_music, split_music
from pipelines.results import TEST_SEED, define_runs, method, report, scored, spread, summary, trained
from tfssl.cli import command
from tfssl.data.manifest import Records
from tfssl.data.writing import cached_records
from tfssl.inference.evaluation import evaluate, model_labelled
from tfssl.inference.loading import load_model
from tfssl.simulation.layouts import DEFAULT_LAYOUT

# Precision and recall in the paper's Table 1.
PAPER = {
    "s": (0.80, 0.48),
    "s_plus": (0.84, 0.57),
    "r": (0.95, 0.71),
    "r_and_s": (0.96, 0.71),
    "grint": (0.81, 0.57),
    "lfint": (0.71, 0.44),
    "grout": (0.68, 0.67),
    "lfout": (0.64, 0.67),
    "grint_grout": (0.82, 0.72),
    "lfint_lfout": (0.65, 0.60),
    "grint_grout_plus": (0.76, 0.71),
    "lfint_lfout_plus": (0.72, 0.65),
}
_TEST_EXAMPLES = 2000


def define(values: flags.FlagValues) -> None:
    define_runs(values, "runs/domain_adaptation")
    flags.DEFINE_list("methods", list(PAPER), "Flagfiles in configs/ to compare.", values)
    flags.DEFINE_integer("seeds", 3, "How many seeds; the paper has 5.", lower_bound=1, flag_values=values)
    define_music(values)


def main(values: flags.FlagValues) -> None:
    output = Path(values.output)
    sounds = split_music(values.music, output / "music")
    heard = sounds.pop("train")
    shared = [f"--source_sounds={heard}", f"--target_sounds={heard}", *values.train_flag]
    target = method("s", *shared).target
    tests = {
        name: cached_records(
            output / "data" / name,
            dataclasses.replace(target, sounds=folder),
            DEFAULT_LAYOUT,
            examples=_TEST_EXAMPLES,
            seed=(TEST_SEED,),
        )
        for name, folder in sounds.items()
    }
    models: dict[str, list[Any]] = {name: [] for name in values.methods} | {"music": ["music"], "shipped": ["shipped"]}
    for seed in range(values.seeds):
        for name in values.methods:
            models[name].append(trained(method(name, *shared, f"--seed={seed}"), output, f"{name}-{seed}"))
    scores = {
        test: {name: [scored(model, records, 1.0) for model in each] for name, each in models.items()}
        for test, records in tests.items()
    }
    report(output / "table.md", [_row(name, each, scores) for name, each in models.items()])
    f1 = {test: {name: [score["f1"] for score in each] for name, each in of.items()} for test, of in scores.items()}
    save_bars(output / "figure.png", f1, "F1 at 1 m on the stand-in target")
    runs = [run for name in values.methods for run in models[name]]
    _report_agreement(output / "agreement.md", runs, tests["test"])
    if {"s", "r", "grout"} <= set(values.methods):
        _report_gap(output / "gap.md", {name: models[name] for name in values.methods}, f1)
        unlike = trained(method("grout", *shared, "--source_source_counts=2"), output, "grout-mismatched")
        pair = {"1 or 2, as the target": models["grout"][0], "always 2": unlike}
        rows = [
            {"Sources in the source": name} | summary([scored(run, tests["test"], 1.0)]) for name, run in pair.items()
        ]
        report(output / "mismatch.md", rows)


def _validation_f1(run: Path) -> float:
    """A run's F1 on its own held-out target examples. This chooses among methods, so that the test chooses nothing."""
    return list(json.loads((run / "metrics.json").read_text())["scores"]["target"].values())[-1]["f1"]


def _report_gap(path: Path, runs: dict[str, list[Path]], f1: dict[str, dict[str, list[float]]]) -> None:
    """The share of the F1 between S and R that the best unsupervised method wins, with and without random rooms."""
    unsupervised = [name for name in runs if method(name).discriminators]
    ranked = sorted(unsupervised, key=lambda name: -np.mean([_validation_f1(run) for run in runs[name]]))
    rows = []
    for best in dict.fromkeys([ranked[0], next(name for name in ranked if not name.endswith("_plus"))]):
        means = {test: [np.mean(each[name]) for name in ("s", best, "r")] for test, each in f1.items()}
        rows.append({"Method": best} | {test: f"{(x - s) / (r - s):.0%}" for test, (s, x, r) in means.items()})
    report(path, rows)


def _report_agreement(path: Path, runs: list[Path], test: Records) -> None:
    """How well the score that `tune` uses without labels ranks these runs."""
    from tfssl.data.pipeline import read_clips

    clips = [model_labelled(each) for each in read_clips(test)]
    blind = [evaluate(load_model(run), clips, radius_m=1.0)["f1"] for run in runs]
    true = [scored(run, test, 1.0)["f1"] for run in runs]
    report(path, [{"Runs": len(runs), "Rank correlation with F1": spread([stats.spearmanr(blind, true).statistic])}])


def _row(name: str, models: list[Any], scores: dict[str, dict[str, list[dict[str, Any]]]]) -> dict[str, str]:
    test, (precision, recall) = scores["test"][name], PAPER.get(name, (0, 0))
    return {
        "Method": name,
        "Validation F1": spread(_validation_f1(run) for run in models if name in PAPER),
        **{f"F1, {title}": spread(score["f1"] for score in each[name]) for title, each in scores.items()},
        "F1 at the best threshold": spread(score["best"]["f1"] for score in test),
        **summary(test, ("Precision", "Recall", "RMSE")),
        "Paper's F1": spread([2 * precision * recall / (precision + recall)] if recall else []),
    }


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
