"""A KerasTuner search over the discriminators' sizes and the weights of their losses."""

import dataclasses
import itertools
import logging
from pathlib import Path
from typing import Any

import keras_tuner
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from tfssl import files
from tfssl.data.pipeline import read_clips
from tfssl.errors import InputError
from tfssl.inference.evaluation import evaluate, model_labelled
from tfssl.inference.loading import load_model
from tfssl.settings import as_flagfile
from tfssl.training.domains import gather_domains, open_inputs
from tfssl.training.loop import DivergenceError
from tfssl.training.run import train
from tfssl.training.run_folder import RunFolder
from tfssl.training.settings import Training

_JUDGED_EXAMPLES = 2000
_log = logging.getLogger(__name__)


def tune(settings: Training, folder: Path, trials: int, data_dir: Path) -> Training:
    """Runs trials until there are `trials`, and writes best.flags. Each trial is a run folder of its own.

    The score is F1 on the target's held-out labels or, where it has none, on the shipped model's: the agreement.
    """
    if not settings.discriminators:
        raise InputError("there is nothing to tune without --discriminators.")
    layout, given = open_inputs(settings)
    with RunFolder(folder).claimed(settings):
        target = gather_domains(settings, layout, given, data_dir)["target"]
    assert target.train
    shards = -(-_JUDGED_EXAMPLES // target.train.shards[0].examples)
    judged = [model_labelled(clips) for clips in itertools.islice(read_clips(target.train), shards)]

    def run_trial(name: str, values: dict[str, Any]) -> dict[str, float]:
        metrics = train(dataclasses.replace(settings, **values), folder / name, data_dir=data_dir)
        scores = {"agreement": evaluate(load_model(folder / name), judged, radius_m=settings.radius_m)["f1"]}
        if metrics and "target" in metrics["scores"]:
            scores["f1"] = list(metrics["scores"]["target"].values())[-1]["f1"]
        return scores

    class Search(keras_tuner.RandomSearch):
        def run_trial(self, trial: Any, **_: Any) -> dict[str, float]:
            name, values = f"trial-{int(trial.trial_id)}", trial.hyperparameters.values
            try:
                scores = run_trial(name, values)
            except DivergenceError:
                scores = {objective: 0.0}
            except Exception as error:
                # KerasTuner would print anything else and go on to the next trial.
                raise keras_tuner.errors.FatalError from error
            _log.info("%s: %s", name, ", ".join(f"{key} {value:.3g}" for key, value in (values | scores).items()))
            _log_trial(folder / name / "logs", name, values, scores, settings.steps)
            return scores

    objective = "f1" if target.shown.labelled else "agreement"
    search = Search(
        objective=keras_tuner.Objective(objective, "max"),
        max_trials=trials,
        seed=settings.seed + 1,
        hyperparameters=_space(settings.discriminators),
        directory=folder,
        project_name="search",
    )
    try:
        search.search(verbose=0)
    except keras_tuner.errors.FatalError as error:
        raise error.__cause__ or error from None
    best = dataclasses.replace(settings, **search.get_best_hyperparameters()[0].values)
    files.write_text(folder / "best.flags", as_flagfile(best))
    return best


def _space(levels: tuple[str, ...]) -> keras_tuner.HyperParameters:
    space = keras_tuner.HyperParameters()
    for level in levels:
        space.Choice(f"{level}_width", [16, 32, 64, 128])
        space.Int(f"{level}_depth", 2, 5)
        space.Float(f"{level}_weight", 3e-4, 3e-2, sampling="log")
    return space


def _log_trial(logs: Path, name: str, values: dict[str, Any], scores: dict[str, float], step: int) -> None:
    writer = tf.summary.create_file_writer(str(logs))
    with writer.as_default(step):
        hparams.hparams(values, name)
        for key, score in scores.items():
            tf.summary.scalar(f"trial/{key}", score)
    writer.close()
