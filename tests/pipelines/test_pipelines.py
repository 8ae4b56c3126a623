import dataclasses
import importlib
import pkgutil

import numpy as np
import pytest

import pipelines
from pipelines import blind_adaptation, domain_adaptation, model_card, results, yaw_recovery
from tests.training.tiny import TINY
from tfssl.training import run as training


def cells(table):
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_every_pipeline_explains_its_flags(run):
    modules = [importlib.import_module(f"pipelines.{each.name}") for each in pkgutil.iter_modules(pipelines.__path__)]
    commands = [module for module in modules if hasattr(module, "main")]
    assert yaw_recovery in commands
    assert all("--output=runs/" in run(each, "--help")[1] for each in commands)


def test_a_table_is_made_and_a_second_call_trains_nothing(run, tmp_path, monkeypatch, one_device):
    monkeypatch.setattr(domain_adaptation, "_TEST_EXAMPLES", 20)
    monkeypatch.setattr(training, "make_strategy", lambda: one_device)
    arguments = ("--methods=s", "--seeds=1", f"--output={tmp_path}", *(f"--train_flag={flag}" for flag in TINY))
    assert run(domain_adaptation, *arguments)[0] == 0
    table = (tmp_path / "table.md").read_text()
    assert float(cells(table)["s"]["F1, test"]) < 0.3 < 0.6 < float(cells(table)["shipped"]["F1, test"])
    assert (tmp_path / "figure.png").exists()

    monkeypatch.setattr(training, "Trainer", lambda *_: pytest.fail("it trained again"))
    assert run(domain_adaptation, *arguments)[0] == 0
    assert (tmp_path / "table.md").read_text() == table


def test_yaws_are_recovered_in_a_room_with_echoes(run, tmp_path):
    rows = cells(run(yaw_recovery, rooms=1, output=tmp_path)[1].strip())
    assert [float(row["Median error (degrees)"]) < 4 for row in rows.values()] == [True] * 3


def test_a_spread_is_the_sample_deviation_of_the_known_values():
    assert [results.spread(each) for each in ([0.1, None, 0.3], [0.5], [None])] == ["0.20 ± 0.14", "0.50", "-"]


def test_a_source_five_metres_away_is_placed_better_than_by_srp():
    lone = dataclasses.replace(model_card._ROOMS, source_counts=(1,))
    rooms = (model_card._beyond_the_arrays(lone, 2, index) for index in range(40))
    ranges, shipped, srp = model_card._errors(("shipped", "srp"), rooms)
    assert 4.5 < ranges.min() < np.median(ranges) < 6.5
    assert np.median(shipped) < np.median(srp)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("scores", "expected"), [((0.5, 0.5, 0.5), "-"), ((0.5, 0.6, 0.8), "1.00")])
def test_gains_are_ranked_only_if_they_differ(scores, expected):
    rooms = [
        {"sound": 0.9, "faulty": 0.5, "auto": {"f1": f1, "criterion": index, "error": 0.01}}
        for index, f1 in enumerate(scores)
    ]
    assert blind_adaptation._summary(rooms, "auto")["Rank correlation of focus and F1 gains"] == expected
