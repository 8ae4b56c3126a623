"""What the pipelines share: runs and scores that are made only once, and tables."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from absl import flags

from tfssl import files
from tfssl.data.manifest import Records
from tfssl.inference.evaluation import evaluate
from tfssl.inference.loading import load_model
from tfssl.train import settings_from
from tfssl.training.settings import Training

CONFIGS = Path(__file__).parents[1] / "configs"
TEST_SEED = 1000
"""No run has this seed, so no run has met a test room."""


def define_runs(values: flags.FlagValues, output: str) -> None:
    flags.DEFINE_string("output", output, "The folder for runs and results. The same command resumes.", values)
    flags.DEFINE_multi_string("train_flag", [], "A flag for every run, such as --train_flag=--steps=100.", values)


def method(name: str, *more_flags: str) -> Training:
    return settings_from(f"--flagfile={CONFIGS / name}.flags", *more_flags)


def trained(settings: Training, output: Path, name: str) -> Path:
    """The folder of a finished run."""
    from tfssl.training.run import train

    train(settings, output / name, data_dir=output / "data")
    return output / name


def remembered(path: Path, compute: Callable[[], Any]) -> Any:
    if not path.exists():
        files.write_text(path, json.dumps(compute(), indent=1))
    return json.loads(path.read_text())


def scored(model: Path | str, records: Records, radius_m: float) -> dict[str, Any]:
    """What `evaluate` gives for a run folder, a baseline or "shipped". A run's scores are kept in its folder."""
    from tfssl.data.pipeline import read_clips

    def compute() -> dict[str, Any]:
        return evaluate(load_model(model), read_clips(records), radius_m=radius_m)

    return remembered(model / f"{records.folder.name}.json", compute) if isinstance(model, Path) else compute()


def spread(values: Iterable[float | None]) -> str:
    """The mean, with the standard deviation where there are several values."""
    known = [value for value in values if value is not None]
    if not known:
        return "-"
    return f"{np.mean(known):.2f}" + (f" ± {np.std(known, ddof=1):.2f}" if len(known) > 1 else "")


def summary(
    scores: Sequence[Mapping[str, Any]], keys: Sequence[str] = ("F1", "Precision", "Recall", "RMSE")
) -> dict[str, str]:
    """Table cells for what `evaluate` gave for one or more seeds."""
    return {key: spread(score[key.lower()] for score in scores) for key in keys}


def report(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Prints rows as a Markdown table, and writes it."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    files.write_text(path, table)
    print(table)
