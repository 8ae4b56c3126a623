from pathlib import Path

import keras
import librosa
import numpy as np
import pytest
import tensorflow as tf

from tests.scenes import RATE, free_field, toward, write_take
from tfssl import Localizer, adapt, evaluate, localize
from tfssl.adaptation.classifier import AdaptingDetector, make_adapter
from tfssl.adaptation.entropy import entropy
from tfssl.adaptation.safe_entropy import agreed_targets
from tfssl.adaptation.settings import Entropy
from tfssl.layers.directional_activation import DirectionalActivation
from tfssl.layers.noise_space import noise_space
from tfssl.models.direction import DirectionModel, classes
from tfssl.models.network import Network
from tfssl.models.saving import save_network
from tfssl.simulation.layouts import HEAD_LAYOUT
from tfssl.train import settings_from
from tfssl.training.distribution import make_strategy
from tfssl.training.run import train

AUDIO = free_field(HEAD_LAYOUT, [toward(70)], windows=5, noise=0.1)
BLOCKS = AUDIO[: 6 * 2112].reshape(6, 2112, 4).transpose(0, 2, 1)


def as_complex(parts):
    return np.asarray(parts)[..., 0, :] + 1j * np.asarray(parts)[..., 1, :]


def as_parts(vectors):
    return np.stack([vectors.real, vectors.imag], axis=-2).astype(np.float32)


@pytest.fixture(scope="module")
def network():
    keras.utils.set_random_seed(0)
    model = DirectionModel(4, width=8, layout_toml=HEAD_LAYOUT.to_toml(), direction_threshold=0.0)
    model.build()
    return Network(model)


def test_the_default_sizes_are_the_papers():
    model = DirectionModel(4, layout_toml=HEAD_LAYOUT.to_toml())
    model.build()
    kernels = [tuple(each.shape) for each in model.dense_variables[::2]]
    assert kernels == [(64, 768, 256), (64, 256, 32), (8, 256, 32), (256, 1024), (1024, 1024), (1024, 289)]


def test_features_are_the_noise_eigenvectors():
    frames = librosa.stft(BLOCKS[0], n_fft=512, hop_length=160, window="hamming", center=False)[:, 21:85]
    assert frames.shape == (4, 64, 11)
    columns = np.linalg.eigh(np.einsum("mbt,nbt->bmn", frames.astype(complex), frames.conj()))[1][..., 2::-1]
    overlaps = np.abs(np.einsum("bvm,bmv->bv", as_complex(noise_space(tf.constant(BLOCKS[0]))).conj(), columns))
    np.testing.assert_allclose(overlaps, 1, atol=1e-2)


def test_equation_3():
    vectors = np.random.default_rng(0).standard_normal((2, 5, 2, 4)).astype(np.float32)
    layer = DirectionalActivation(3)
    found, x = layer(vectors.reshape(2, 5, 8)), as_complex(vectors)
    products = np.einsum("bam,bim->bia", layer.real.numpy() - 1j * layer.imag.numpy(), x)
    np.testing.assert_allclose(found, 1 - np.abs(products) / np.linalg.norm(x, axis=-1, keepdims=True), atol=1e-5)


def test_equation_4():
    chances = np.float32([[0.5, 0.25, 0.25], [0.9, 0.05, 0.05]])
    np.testing.assert_allclose(entropy(np.log(chances) + 3), -np.sum(chances * np.log(chances), axis=1), rtol=1e-5)


def test_an_eigenvectors_phase_changes_nothing(network):
    vectors = as_complex(noise_space(tf.constant(BLOCKS)))[None]
    turned = vectors * np.exp(1j * np.random.default_rng(0).uniform(0, 7, (*vectors.shape[:-1], 1)))
    first, second = (network.model({"spectra": as_parts(each)})["logits"].numpy() for each in (vectors, turned))
    assert first.std(axis=1).mean() > 0.01
    np.testing.assert_allclose(first, second, atol=1e-4)


@pytest.mark.parametrize("replicas", [1, 2])
def test_the_update_is_equation_6(network, one_device, replicas):
    vectors = tf.Variable(noise_space(tf.constant(BLOCKS))[None])
    with tf.GradientTape() as tape:
        objective = tf.reduce_mean(entropy(network.model({"spectra": vectors.value()})["logits"]))
    errors, inputs = as_complex(tape.gradient(objective, vectors))[0], as_complex(vectors)[0]
    expected = np.eye(4) - 0.5 * np.einsum("twim,twin->wmn", errors, inputs.conj())

    strategy = one_device if replicas == 1 else make_strategy()
    adapter = make_adapter(network, Entropy("input", entropy_iterations=1, entropy_rate=0.5), strategy)
    adapter.fit_utterance(BLOCKS)
    real, imag = adapter.model.transform.get_weights()
    assert np.abs(expected - np.eye(4)).max() > 1e-3
    np.testing.assert_allclose(real + 1j * imag, expected, atol=1e-5)


@pytest.mark.parametrize("variant", ["input", "whole", "safe"])
def test_only_the_chosen_weights_move_and_each_utterance_starts_afresh(network, one_device, variant):
    before = network.model.get_weights()
    adapter = make_adapter(network, Entropy(variant, entropy_iterations=3), one_device)
    first = adapter.fit_utterance(BLOCKS)
    moved = [each for each, start in zip(adapter.model.weights, before, strict=True) if (each.numpy() != start).any()]
    chosen = adapter.model.dense_variables if variant == "whole" else adapter.model.transform.weights
    assert set(map(id, moved)) == set(map(id, chosen))
    assert all((now == start).all() for now, start in zip(network.model.get_weights(), before, strict=True))
    adapter.fit_utterance(BLOCKS[::-1][:3])
    np.testing.assert_array_equal(adapter.fit_utterance(BLOCKS), first)


def test_safe_targets_follow_neighbours_and_never_add_silence():
    posteriors = np.eye(73)[[15, 16, 0, 40, 15, 0, 15]]
    blocks = np.random.default_rng(0).standard_normal((7, 4, 100)) * np.array([1, 1, 1, 1, 1, 0.01, 1])[:, None, None]
    assert agreed_targets(posteriors, blocks).argmax(axis=1).tolist() == [15, 16, 15, 15, 15, 0, 15]
    silent = np.eye(73)[[0] * 7]
    np.testing.assert_array_equal(agreed_targets(silent, blocks), silent)


def test_classes_hold_azimuth_and_region():
    sources = np.float32([[[(2, 2, 1)], [(1, 4, 2)], [(1.99, 1.98, np.nan)], [(0, 0, 0)]]])
    batch = {"sources": sources, "source_mask": np.float32([[[1], [1], [1], [0]]])}
    pose = {"poses": np.float32([[(1, 2, np.radians(10))]]), "heights": np.float32([[1]])}
    assert classes(batch | pose).numpy().tolist() == [[1 + 70, 1 + 3 * 72 + 16, 1 + 70, 0]]


def test_blocks_come_every_110_ms_and_digital_zeros_give_no_sound(network, one_device):
    audio = np.concatenate([AUDIO[:3872], np.zeros((5280, 4), np.float32)])
    adapter = make_adapter(network, Entropy(), one_device)
    for model in (network, lambda layout: AdaptingDetector(layout, network, adapter)):
        assert [found.time_s for found in Localizer(HEAD_LAYOUT, model).localize(audio, RATE)] == [0.066, 0.176, 0.286]


def test_the_commands_adapt_a_saved_classifier(run, refused, network, tmp_path):
    save_network(network.model, tmp_path / "run" / "model.keras")
    take = write_take(tmp_path, HEAD_LAYOUT, AUDIO, [(0, 0.8, 70)]) | {"model": tmp_path / "run"}
    sound = {name: take[name] for name in ("layout", "audio", "model")}
    paper = ("--entropy_variant=whole", "--entropy_iterations=5", "--entropy_rate=1")
    assert run(adapt, *paper, **sound, method="entropy", output=tmp_path / "adapted")[0] == 0
    plain, live = (run(localize, *flags, **sound)[1] for flags in ((), ("--entropy", *paper)))
    saved = run(localize, **sound | {"model": tmp_path / "adapted"})[1]
    confidence = [np.mean([float(row.split(",")[2]) for row in rows.split()[1:]]) for rows in (plain, live, saved)]
    assert min(confidence[1:]) > confidence[0]
    assert "5 windows, matched within 10 degrees" in run(evaluate, "--entropy", **take)[1]
    assert "direction.flags" in refused(localize, "--entropy", **sound | {"model": "srp"})


def test_a_short_run_hears_directions_and_calls_noise_no_sound(tmp_path, one_device):
    flags = (
        "--width=32",
        "--steps=1000",
        "--examples=8000",
        "--held_out_examples=100",
        "--source_source_counts=0,1,1",
        "--source_source_height_m=1",
        "--source_snr_db=15,30",
    )
    train(
        settings_from(f"--flagfile={Path(__file__).parents[2]}/configs/direction.flags", *flags),
        tmp_path,
        strategy=one_device,
    )
    localizer = Localizer(HEAD_LAYOUT, tmp_path, threshold=0.5)
    assert np.median([found.azimuth_deg for found in localizer.localize(AUDIO, RATE)]) == pytest.approx(70, abs=6)
    assert localizer.localize(free_field(HEAD_LAYOUT, [], windows=10), RATE) == []
