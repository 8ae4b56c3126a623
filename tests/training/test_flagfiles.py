import json
from pathlib import Path

import pytest

from tests.scenes import ROOM
from tests.training.tiny import TINY, weights
from tfssl import InputError
from tfssl.train import settings_from
from tfssl.training.run import train

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("name", sorted(path.stem for path in CONFIGS.glob("*.flags")))
def test_every_flagfile_trains(name, tmp_path, data_dir, one_device):
    settings = settings_from(f"--flagfile={CONFIGS / name}.flags", *TINY)
    metrics = train(settings, tmp_path / "run", data_dir=data_dir, strategy=one_device)
    assert metrics == json.loads((tmp_path / "run" / "metrics.json").read_text())
    assert max(metrics["steps"].values()) == 5
    assert settings_from(f"--flagfile={tmp_path}/run/settings.flags") == settings
    if settings.has_source_only:
        assert (weights(tmp_path / "run" / "model.keras") != weights(tmp_path / "run" / "source_only.keras")).any()


def test_the_papers_square_maps_train(tmp_path, data_dir, one_device):
    settings = settings_from(f"--flagfile={CONFIGS}/et.flags", "--fusion=et", "--encoders=separate", *TINY)
    assert train(settings, tmp_path / "run", data_dir=data_dir, strategy=one_device)["steps"] == {"trained": 5}


def test_unlike_arrays_cannot_share_an_encoder(tmp_path, one_device):
    ROOM.save(tmp_path / "room.toml")
    settings = settings_from(*TINY, "--encoders=shared", f"--layout={tmp_path}/room.toml")
    with pytest.raises(InputError, match="--encoders=separate"):
        train(settings, tmp_path / "run", strategy=one_device)
