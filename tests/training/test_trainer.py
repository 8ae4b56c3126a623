import keras
import numpy as np
import pytest
import tensorflow as tf

from tfssl.data.pipeline import training_batches
from tfssl.data.writing import simulate_records
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.settings import Scenes
from tfssl.training import trainer as trainer_module
from tfssl.training.assembly import make_model
from tfssl.training.distribution import make_strategy
from tfssl.training.loop import distributed_step
from tfssl.training.optimizers import FusedAdam
from tfssl.training.settings import Training
from tfssl.training.trainer import Trainer

SMALL = {"width": 8, "batch_size": 4, "windows_per_layout": 2, "intermediate_weight": 0.7, "output_weight": 0.3}
BOTH = ("intermediate", "output")


def make_trainer(strategy, **settings):
    keras.utils.set_random_seed(0)
    settings = Training(**SMALL | settings)
    with strategy.scope():
        return Trainer(make_model(settings, DEFAULT_LAYOUT), settings)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    records = simulate_records(tmp_path_factory.mktemp("data"), Scenes(), DEFAULT_LAYOUT, examples=8, seed=(0,))
    stft = make_model(Training(**SMALL), DEFAULT_LAYOUT).encoder.stft
    source, target = training_batches(records, stft, layouts=2, windows=2, seed=(0,)).take(2)
    return {"source": source, "target": {name: target[name] for name in target.keys() - {"sources", "source_mask"}}}


@pytest.mark.parametrize(
    ("objective", "levels", "clip_norm"),
    [("reversal", BOTH[1:], 0), ("flipping", BOTH[:1], 0.01), ("reversal", BOTH, 0)],
)
def test_a_step_on_two_replicas_equals_a_step_on_one(data, one_device, monkeypatch, objective, levels, clip_norm):
    # Adam would hide a wrong scale, and would magnify rounding.
    for name in ("localizer_optimizer", "discriminator_optimizer"):
        monkeypatch.setattr(trainer_module, name, lambda _: keras.optimizers.SGD(1.0))
    changes = []
    assert make_strategy().num_replicas_in_sync == 2
    for strategy in (one_device, make_strategy()):
        trainer = make_trainer(strategy, objective=objective, discriminators=levels, clip_norm=clip_norm)
        before = np.concatenate([each.numpy().ravel() for each in trainer.trainable_variables])
        logs = distributed_step(trainer, tf.data.Dataset.from_tensors(data), adversarial=True)()
        changes.append((np.concatenate([each.numpy().ravel() for each in trainer.trainable_variables]) - before, logs))
    (alone, alone_logs), (shared, shared_logs) = changes
    assert np.abs(alone).max() > 1e-3
    np.testing.assert_allclose(shared, alone, atol=1e-6)
    assert shared_logs == pytest.approx(alone_logs, rel=1e-5)


@pytest.mark.parametrize("objective", ["reversal", "flipping"])
def test_gradients_are_those_of_the_equations(data, objective):
    trainer = make_trainer(tf.distribute.get_strategy(), objective=objective, discriminators=BOTH, heatmap_loss="mse")
    model, cross_entropy = trainer.localizer, keras.losses.BinaryCrossentropy(from_logits=True)
    offsets = DEFAULT_LAYOUT.area.cells((32, 32)) - data["source"]["sources"].numpy()[..., None, None, :2]
    bumps = np.exp(-np.sum(offsets**2, axis=-1) / (2 * 0.3**2)) * data["source"]["source_mask"].numpy()[..., None, None]

    with tf.GradientTape(persistent=True) as tape:
        outputs = {domain: model(batch) for domain, batch in data.items()}

        def equation_3(level, source_label, target_label):
            judge = trainer.discriminators[level]
            source, target = (judge(judge.view(outputs[domain])) for domain in ("source", "target"))
            return cross_entropy(source_label + 0 * source, source) + cross_entropy(target_label + 0 * target, target)

        localizer_loss = tf.reduce_mean((tf.sigmoid(outputs["source"]["logits"]) - bumps.max(axis=2)) ** 2)
        for level in BOTH:
            opposed = -equation_3(level, 1, 0) if objective == "reversal" else equation_3(level, 0, 1)
            localizer_loss += SMALL[f"{level}_weight"] * opposed
        discriminator_loss = sum(equation_3(level, 1, 0) for level in BOTH)

    expected = tape.gradient(localizer_loss, model.trainable_variables)
    expected += tape.gradient(discriminator_loss, trainer.discriminator_variables)
    localizer_gradients, discriminator_gradients, _ = trainer.gradients(data, adversarial=True)
    for ours, theirs in zip(localizer_gradients + discriminator_gradients, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-7, rtol=1e-3)


def test_fused_adam_is_adam():
    results = []
    for optimizer in (FusedAdam(0.1, beta_1=0.5), keras.optimizers.Adam(0.1, beta_1=0.5)):
        weights = keras.Variable([1.0, -2.0, 0.5])
        for step in range(5):
            optimizer.apply([tf.sin(weights.value + step)], [weights])
        results.append(weights.numpy())
    np.testing.assert_allclose(*results, atol=1e-5)
