"""Training from TFRecords against the same step on a batch held in memory."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tfssl.data.writing import simulate_records
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.training.settings import Training
from tools.benchmark.measure import seconds

_TURNS, _STEPS = 21, 50


def input_pipeline(folder: Path) -> Iterator[str]:
    from tfssl.training.assembly import make_model
    from tfssl.training.distribution import make_strategy
    from tfssl.training.loop import distributed_step, domain_batches
    from tfssl.training.trainer import Trainer

    settings = Training()
    records = simulate_records(folder, settings.source, DEFAULT_LAYOUT, examples=settings.examples, seed=(0,))
    # Otherwise the system would write the records out while the steps are timed.
    os.sync()
    with make_strategy().scope():
        trainer = Trainer(make_model(settings, DEFAULT_LAYOUT), settings)
    for adversarial in (False, True):
        batches = domain_batches(trainer, {"source": records, "target": records}, adversarial=adversarial)
        steps = [
            distributed_step(trainer, each, adversarial=adversarial)
            for each in (batches, batches.take(8).cache().repeat())
        ]
        # They take turns, so that a change in the machine's pace falls on both; the first turn compiles.
        turns = [[np.mean([seconds(step) for _ in range(_STEPS)]) for step in steps] for _ in range(_TURNS)]
        stored, held = np.transpose(turns[1:])
        kind, share = "adversarial" if adversarial else "supervised", np.median(held / stored)
        yield f"{kind} steps take {1e3 * np.median(stored):.1f} ms from records, {share:.0%} of the speed from memory"
