import json
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.scenes import RATE, ROOM, free_field, write_take
from tests.training.tiny import TINY, weights
from tfssl import InputError, Layout, Localizer, prepare
from tfssl.data.manifest import Records
from tfssl.models.saving import read_network
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.train import settings_from
from tfssl.training import loop
from tfssl.training.run import train


@pytest.fixture(scope="module")
def finished(tmp_path_factory, one_device):
    folder = tmp_path_factory.mktemp("finished") / "run"
    train(settings_from(*TINY), folder, strategy=one_device)
    return folder


def test_a_run_reports_both_models_on_a_stand_in(finished):
    metrics = json.loads((finished / "metrics.json").read_text())
    assert metrics["domains"]["target"] == "Stand-in target (simulated), test set"
    assert set(metrics["scores"]["target"]) == {"source_only", "adapted"}
    assert (
        metrics["scores"]["target"]["adapted"]["threshold"]
        == metrics["scores"]["source"]["adapted"]["best"]["threshold"]
    )
    assert (finished / "heatmaps.png").read_bytes().startswith(b"\x89PNG")
    logged = EventAccumulator(str(finished / "logs")).Reload().Tags()["tensors"]
    assert {"flags", "loss/source_heatmap", "accuracy/output_discriminator", "f1/target", "heatmaps/target"} <= set(
        logged
    )


def test_a_learned_model_refuses_another_layout_and_names_both(finished):
    assert Localizer(DEFAULT_LAYOUT, finished, threshold=0).localize(free_field(DEFAULT_LAYOUT, [(2, 2)]), RATE)
    with pytest.raises(InputError, match=r"respeaker-usb at \(3, 0.3\).*respeaker-6 at \(4, 0.3\)"):
        Localizer(ROOM, finished)


def test_other_settings_are_refused_by_name(finished):
    with pytest.raises(InputError, match="--output_weight was '.*' and is now '0.5'"):
        train(settings_from(*TINY, "--output_weight=0.5"), finished)


def test_shared_supervised_steps_change_nothing(finished, tmp_path, one_device):
    train(settings_from(*TINY), tmp_path / "run", data_dir=finished / "data", strategy=one_device)
    assert "loss/source_heatmap" in EventAccumulator(str(tmp_path / "run" / "logs")).Reload().Tags()["tensors"]
    np.testing.assert_array_equal(weights(tmp_path / "run" / "model.keras"), weights(finished / "model.keras"))


def test_a_recording_can_be_the_target_and_its_labels_change_nothing(run, tmp_path, one_device):
    flags = write_take(tmp_path, ROOM, free_field(ROOM, [(2, 2)], windows=8), [(0, 2, 2, 2)])
    run(prepare, layout=flags["layout"], audio=flags["audio"], output=tmp_path / "unlabelled")
    run(prepare, **flags, output=tmp_path / "labelled")
    for name in ("unlabelled", "labelled"):
        records = Records.open(tmp_path / name)
        if records.labelled:
            # Labelled records lose their last shard to testing, so this one gets a spare.
            spare = records.shards[0].__class__(**vars(records.shards[0]) | {"group": 1})
            Records(records.folder, records.origin, (*records.shards, spare)).write_manifest()
        settings = settings_from(*TINY, f"--target_data={tmp_path / name}")
        train(settings, tmp_path / f"{name}_run", data_dir=tmp_path / "data", strategy=one_device)
    first, second = (tmp_path / f"{name}_run" / "model.keras" for name in ("unlabelled", "labelled"))
    np.testing.assert_array_equal(weights(first), weights(second))
    assert read_network(first).threshold == read_network(second).threshold
    assert Localizer(Layout.load(flags["layout"]), first, threshold=0).localize(flags["audio"])


def test_a_loss_that_turns_nan_stops_the_run_and_keeps_a_good_checkpoint(tmp_path, data_dir, one_device, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_S", 0)
    settings = settings_from(*TINY, "--discriminators=", "--learning_rate=1e30")
    with pytest.raises(InputError, match="no longer finite at step 2. The last good checkpoint stays"):
        train(settings, tmp_path / "run", data_dir=data_dir, strategy=one_device)
    assert all(np.isfinite(each).all() for each in np.load(tmp_path / "run" / "checkpoints" / "latest.npz").values())
    assert not (tmp_path / "run" / "model.keras").exists()


def command(folder, *flags):
    script = """
import runpy, tfssl.runtime
tfssl.runtime.own_process()
import tfssl.training.loop
tfssl.training.loop._CHECKPOINT_S = 0
runpy.run_module("tfssl.train", run_name="__main__")
"""
    return [sys.executable, "-c", script, *TINY, f"--run_dir={folder}", *flags]


def test_a_killed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, one_device):
    longer = ("--steps=60", "--adversarial_share=0.9", "--discriminators=intermediate,output")
    checkpoint = tmp_path / "killed" / "checkpoints" / "latest.npz"
    with subprocess.Popen(command(tmp_path / "killed", *longer), stderr=subprocess.DEVNULL) as process:
        # The optimizers' counters are the only integers in a checkpoint.
        while not checkpoint.exists() or max(x for x in np.load(checkpoint).values() if x.dtype.kind == "i") < 12:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    assert not (tmp_path / "killed" / "model.keras").exists()
    for name in ("killed", "unbroken"):
        train(settings_from(*TINY, *longer), tmp_path / name, strategy=one_device)
    np.testing.assert_array_equal(*(weights(tmp_path / name / "model.keras") for name in ("killed", "unbroken")))


def test_two_workers_train_the_weights_of_one(finished, tmp_path):
    # Workers listen on every interface, so they get a network of their own that has only loopback.
    isolated = ["unshare", "--map-root-user", "--net", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "ip link set lo up"], check=False).returncode:
        pytest.skip("needs unshare and ip, and the right to make a network namespace")
    cluster = {"worker": ["127.0.0.1:2222", "127.0.0.1:2223"]}
    tasks = {f"TASK{i}": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": i}}) for i in range(2)}
    both = 'ip link set lo up; TF_CONFIG=$TASK1 "$@" & TF_CONFIG=$TASK0 "$@" && wait $!'
    subprocess.run([*isolated, both, "sh", *command(tmp_path / "run")], env=os.environ | tasks, check=True, timeout=300)
    ours, theirs = weights(tmp_path / "run" / "model.keras"), weights(finished / "model.keras")
    assert np.quantile(np.abs(ours - theirs), 0.99) < 1e-5
