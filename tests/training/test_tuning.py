import json

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.training.tiny import TINY
from tfssl import tune


def test_a_search_resumes_and_writes_its_best_trial(run, refused, tmp_path, data_dir, one_device, monkeypatch):
    monkeypatch.setattr("tfssl.training.run.make_strategy", lambda: one_device)
    flags = (*TINY, f"--run_dir={tmp_path}/search", f"--data_dir={data_dir}")
    assert run(tune, *flags, trials=1)[0] == 0
    first = (tmp_path / "search" / "trial-0" / "metrics.json").stat().st_mtime_ns
    assert run(tune, *flags, trials=2)[0] == 0
    trials = sorted((tmp_path / "search").glob("trial-*"))
    assert len(trials) == 2
    assert (trials[0] / "metrics.json").stat().st_mtime_ns == first

    scores = [json.loads((trial / "metrics.json").read_text())["scores"]["target"]["adapted"]["f1"] for trial in trials]
    tried = [(trial / "settings.flags").read_text() for trial in trials]
    assert tried[0] != tried[1]
    assert scores[tried.index((tmp_path / "search" / "best.flags").read_text())] == max(scores)
    assert EventAccumulator(str(trials[1] / "logs")).Reload().PluginTagToContent("hparams")
    assert "--seed was '0' and is now '1'" in refused(tune, *flags, seed=1)
