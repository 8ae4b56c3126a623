"""Adaptation of a heatmap network's own weights: by entropy, or adversarially."""

import dataclasses
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import trange

from tfssl.adaptation.entropy import entropy
from tfssl.adaptation.guard import CLEAR, evidence
from tfssl.adaptation.sample import Sample
from tfssl.audio.clips import Clips
from tfssl.conventions import Floats
from tfssl.data.writing import write_records
from tfssl.models.classical import ClassicalDetector
from tfssl.models.network import Network
from tfssl.models.saving import read_network, save_network
from tfssl.scoring.metrics import match
from tfssl.settings import Range
from tfssl.simulation.settings import Scenes
from tfssl.training.optimizers import FusedAdam
from tfssl.training.run import train
from tfssl.training.settings import Training

_BATCH = 8
_ENTROPY_STEPS = 60
_RATE = 1e-4
_ADVERSARIAL = Training(
    examples=2000,
    held_out_examples=500,
    steps=300,
    batch_size=_BATCH,
    learning_rate=_RATE,
    clip_norm=10,
    radius_m=0.5,
    discriminators=("intermediate", "output"),
    adversarial_share=1,
    source=Scenes(
        examples_per_room=50,
        rt60_s=Range(0.2, 0.7),
        wall_margin_m=Range(0.1, 2),
        irregular_share=0.6,
        source_counts=(0, 1, 1, 1, 1, 2, 2),
        source_spacing_m=Range(0.5, 1),
        source_height_m=Range(1, 1.8),
        snr_db=Range(10, 40),
    ),
)


def by_entropy(network: Network, sample: Sample) -> Network:
    """Takeda's eq. 4 for a heatmap: the entropy of a softmax over the area, in the windows that hold a source."""
    adapted = Network(network.model.copy())
    model, detector, optimizer = adapted.model, adapted(sample.layout), FusedAdam(_RATE)
    audio = sample.audio[~sample.held]
    audio = audio[detector.detect(audio).confidence[:, 0] > detector.threshold]
    variables = model.encoder.trainable_variables
    optimizer.build(variables)

    @tf.function(autograph=False)
    def step(batch: dict[str, tf.Tensor]) -> None:
        with tf.GradientTape() as tape:
            logits = tf.reshape(model(batch)["logits"], (_BATCH, -1))
            loss = tf.reduce_mean(entropy(logits))
        gradients = tape.gradient(loss, variables, unconnected_gradients="zero")
        optimizer.apply([tf.convert_to_tensor(each) for each in gradients], variables)

    rng = np.random.default_rng(0)
    for _ in trange(_ENTROPY_STEPS * (len(audio) >= _BATCH), desc="Adapting", unit="step", mininterval=2):
        step(detector.batch(rng.choice(audio, _BATCH, replace=False)))
    return adapted


def adversarially(network: Network, sample: Sample) -> Network:
    """Le Moing's ensemble of gradient reversals, between the sample and simulated rooms of the same layout."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_network(network.model, folder / "start.keras")
        write_records(folder / "target", [(0, Clips(sample.layout, sample.audio[~sample.held]))])
        settings = dataclasses.replace(
            _ADVERSARIAL, initial_model=f"{folder}/start.keras", target_data=f"{folder}/target"
        )
        train(settings, folder / "run")
        return Network(read_network(folder / "run" / "model.keras"))


def guarded(before: Network, after: Network, sample: Sample) -> tuple[Network, str]:
    """Keeps new weights only if they agree clearly better with MUSIC on held-back sound.

    Both methods raise a network's own confidence whether or not it is right, so the judge is one that did not learn.
    """
    audio, music = sample.audio[sample.held], ClassicalDetector(sample.layout, "music")
    reference = music.detect(audio).above(music.threshold)

    def agreement(network: Network) -> Floats:
        detector = network(sample.layout)
        found = detector.detect(audio).above(detector.threshold)
        return np.array([match(ours, theirs, 0.5).f1 for ours, theirs in zip(found, reference, strict=True)])

    gains = agreement(after) - agreement(before)
    places = np.array([np.rint(each[0] / 0.5) if len(each) else (0, 0) for each in reference])
    change = f"agreement with MUSIC on held-back sound changed by {gains.mean():+.3f}"
    if evidence(gains, places) < CLEAR:
        return before, f"Network unchanged: {change}, which is no clear gain."
    return after, f"Network adapted: {change}."
