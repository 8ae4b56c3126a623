"""What format version 1 stored must open in every later release. These fixtures are never made anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tfssl import InputError
from tfssl.data.manifest import Records
from tfssl.data.pipeline import read_clips
from tfssl.inference.loading import load_model
from tfssl.models.saving import read_network
from tfssl.train import settings_from
from tfssl.training.run import train

STORED = Path(__file__).parent / "fixtures" / "version1"
EXPECTED = np.load(STORED / "expected.npz")


@pytest.mark.parametrize("model", ["run", "adapted"])
def test_stored_models_give_the_same_heatmaps_of_stored_records(model):
    (clips,) = read_clips(Records.open(STORED / "records"))
    np.testing.assert_array_equal(clips.sources, EXPECTED["sources"])
    maps = load_model(STORED / model)(clips.layout).survey(clips.audio).heatmaps
    np.testing.assert_allclose(maps, EXPECTED[model], rtol=0.01, atol=1e-5)


def test_a_stored_run_resumes_from_its_checkpoint(tmp_path, one_device):
    run = shutil.copytree(
        STORED / "run", tmp_path / "run", ignore=shutil.ignore_patterns("metrics.json", "model.keras")
    )
    train(settings_from(f"--flagfile={run}/settings.flags"), run, strategy=one_device)
    for ours, stored in zip(
        *(read_network(each / "model.keras").get_weights() for each in (run, STORED / "run")), strict=True
    ):
        np.testing.assert_array_equal(ours, stored)


@pytest.mark.parametrize(
    ("name", "load"), [("records/manifest.json", Records.open), ("adapted/calibration.json", load_model)]
)
def test_a_later_version_is_refused(tmp_path, name, load):
    path = shutil.copytree(STORED, tmp_path / "copy") / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="format version 2, from a later tfssl"):
        load(path.parent)
