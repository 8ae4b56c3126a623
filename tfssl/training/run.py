"""A whole training run, from settings to a model and its scores."""

import contextlib
import json
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tqdm import tqdm

from tfssl import files
from tfssl.models.network import Network
from tfssl.models.saving import read_network, save_network
from tfssl.settings import checksum
from tfssl.training.assembly import make_model
from tfssl.training.board import Board
from tfssl.training.checkpoints import restore_checkpoint, save_checkpoint
from tfssl.training.distribution import chief_first, is_chief, make_strategy, meet
from tfssl.training.domains import Domain, gather_domains, layouts_to_meet, open_inputs
from tfssl.training.loop import domain_batches, run_steps
from tfssl.training.review import choose_thresholds, picture, score
from tfssl.training.run_folder import RunFolder, fingerprints
from tfssl.training.settings import Training
from tfssl.training.trainer import Trainer


def train(
    settings: Training, path: Path, *, data_dir: Path | None = None, strategy: tf.distribute.Strategy | None = None
) -> dict[str, Any] | None:
    """Trains into a run folder, or goes on from its checkpoint.

    Args:
        data_dir: Where runs share simulated records, and the supervised steps that they have in common.

    Returns:
        What metrics.json holds; None on any worker but the chief.
    """
    folder, strategy = RunFolder(path), strategy or make_strategy()
    layout, given = open_inputs(settings)
    folder.check(settings)
    if folder.metrics.exists():
        return json.loads(files.read_text(folder.metrics)) if is_chief(strategy) else None

    data_dir = data_dir or path / "data"
    common = data_dir / f"start-{checksum(settings.supervised, settings.supervised_steps, fingerprints(settings))}.npz"
    keras.utils.set_random_seed(settings.seed)
    with strategy.scope():
        trainer = Trainer(make_model(settings, layout, layouts_to_meet(settings, layout, given)), settings)
    with chief_first(strategy), folder.claimed(settings) if is_chief(strategy) else contextlib.nullcontext():
        domains = gather_domains(settings, layout, given, data_dir)
        records = {name: domain.train for name, domain in domains.items() if domain.train}
        # Records that cannot fill a batch are refused now, while the folder can still be taken back.
        domain_batches(trainer, records, adversarial=bool(settings.discriminators))
    if folder.checkpoint.exists():
        restore_checkpoint(trainer.state, folder.checkpoint)
    elif common.exists():
        restore_checkpoint(trainer.supervised_state, common)
    meet(strategy)

    if not is_chief(strategy):
        for stop in (settings.supervised_steps, settings.steps):
            for _ in run_steps(trainer, records, stop, folder.checkpoint):
                pass
        return None

    network = Network(trainer.localizer)
    with (
        contextlib.closing(Board(path / "logs", settings, network, domains)) as board,
        tqdm(desc="Training", initial=trainer.step, total=settings.steps, unit="step", mininterval=2) as progress,
    ):
        phases = [(settings.supervised_steps, folder.source_only_model)] if settings.has_source_only else []
        for stop, file in [*phases, (settings.steps, folder.model)]:
            for step, logs in enumerate(run_steps(trainer, records, stop, folder.checkpoint), trainer.step + 1):
                board.add(step, logs)
                progress.update()
            if trainer.step == stop:
                choose_thresholds(network, domains, settings)
                save_network(trainer.localizer, file)
                if stop < settings.steps:
                    save_checkpoint(trainer.supervised_state, common)
    return _report(network, folder, domains, settings)


def _report(network: Network, folder: RunFolder, domains: dict[str, Domain], settings: Training) -> dict[str, Any]:
    networks = {"trained": network}
    if settings.has_source_only:
        networks = {"source_only": Network(read_network(folder.source_only_model)), "adapted": network}
    with files.atomic(folder.path / "heatmaps.png") as scratch:
        picture(networks, domains["target"]).savefig(scratch)
    labelled = {name: domain for name, domain in domains.items() if domain.shown.labelled}
    metrics = {
        "steps": {name: settings.supervised_steps if name == "source_only" else settings.steps for name in networks},
        "domains": {
            name: f"{domain.description}, {'test' if domain.test else 'validation'} set"
            for name, domain in labelled.items()
        },
        "scores": {
            name: {model: score(each, domain, settings) for model, each in networks.items()}
            for name, domain in labelled.items()
        },
    }
    # This file marks the run as finished, so it comes last.
    files.write_text(folder.metrics, json.dumps(metrics, indent=2) + "\n")
    return metrics
