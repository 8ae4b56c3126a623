import csv
import io
import json

import numpy as np
import pytest
import soundfile

from tests.scenes import RATE
from tfssl import evaluate, localize, prepare, simulate, train
from tfssl.data.manifest import Records


@pytest.fixture
def audio(take):
    return {name: take[name] for name in ("layout", "audio")}


def test_localize_writes_the_same_rows_in_each_form(run, audio, tmp_path):
    code, printed, _ = run(localize, **audio, model="srp")
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert code == 0
    assert printed.startswith("time_s,x,y,confidence")
    assert [float(row["time_s"]) for row in rows] == [0.08, 0.24, 0.4, 0.56, 0.72]
    np.testing.assert_allclose([(float(row["x"]), float(row["y"])) for row in rows], [(3.0, 2.8)] * 5, atol=0.15)

    run(localize, **audio, model="srp", output=tmp_path / "found.csv")
    run(localize, **audio, model="srp", output=tmp_path / "found.jsonl")
    assert (tmp_path / "found.csv").read_text() == printed
    assert [json.loads(line)["x"] for line in (tmp_path / "found.jsonl").open()] == [float(row["x"]) for row in rows]


def test_prepared_records_score_as_their_recording_does(run, take, tmp_path):
    assert run(prepare, **take, output=tmp_path / "records")[0] == 0
    run(evaluate, **take, model="srp", output=tmp_path / "direct.json")
    run(evaluate, data=tmp_path / "records", model="srp", output=tmp_path / "stored.json")
    direct, stored = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("direct", "stored"))
    assert direct["f1"] == stored["f1"] == 1
    assert direct["rmse"] == pytest.approx(stored["rmse"], abs=1e-3)


def test_the_demo_can_be_located(run, tmp_path):
    assert run(simulate, "--demo", output=tmp_path / "demo")[0] == 0
    names = {"layout": "layout.toml", "audio": "audio.wav", "labels": "labels.csv"}
    run(evaluate, **{flag: tmp_path / "demo" / name for flag, name in names.items()}, output=tmp_path / "scores.json")
    assert json.loads((tmp_path / "scores.json").read_text())["f1"] > 0.5


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-5000])


def with_nan(path):
    samples, _ = soundfile.read(path)
    samples[-100, 3] = np.nan
    soundfile.write(path, samples, RATE, "FLOAT")


@pytest.mark.parametrize("verb", [localize, prepare])
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (cut_short, "is cut short"),
        (with_nan, "not a finite number, in channel 3"),
        (lambda path: path.write_text("not sound"), "cannot be read as sound"),
        (lambda path: path.write_text(""), "cannot be read as sound"),
        (lambda path: path.unlink(), "is not a file"),
        (lambda path: soundfile.write(path, np.zeros((RATE, 9)), RATE), "has 9 channels"),
        (lambda path: soundfile.write(path, np.zeros((2000, 10)), RATE), "less than one 0.16 s window"),
    ],
)
def test_bad_audio_gets_one_message_and_leaves_nothing(refused, audio, tmp_path, verb, spoil, cause):
    spoil(audio["audio"])
    before = set(tmp_path.iterdir())
    message = refused(verb, **audio, output=tmp_path / "out.csv")
    assert "take.wav" in message
    assert cause in message
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("verb", [localize, prepare])
def test_an_output_that_exists_is_kept(refused, audio, take, verb):
    before = take["labels"].read_bytes()
    assert "already exists" in refused(verb, **audio, output=take["labels"])
    assert take["labels"].read_bytes() == before


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "cause"), [(flip_a_bit, "is damaged"), (cut_short, "is damaged"), (lambda p: p.unlink(), "is missing")]
)
def test_a_bad_shard_is_named_and_no_run_starts(run, refused, tmp_path, spoil, cause):
    run(simulate, output=tmp_path / "records", examples=4, examples_per_room=2)
    shard = Records.open(tmp_path / "records").paths[1]
    spoil(shard)
    assert f"{shard} {cause}" in refused(evaluate, data=shard.parent, model="srp")
    assert f"{shard} {cause}" in refused(train, source_data=shard.parent, run_dir=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("steps=5", "'steps=5' is not a flag"),
        ("--steps 5", "is not a flag"),
        ("--stesp=5", "Did you mean 'steps'"),
        ("--layout=room.toml # mine", "more after its value"),
        ("--learning_rate=nan", "must be 1e-09 or more"),
        ("--learning_rate=0,01", "decimal point"),
        ("--objective=fliping", "Did you mean 'flipping'"),
    ],
)
def test_a_bad_flagfile_line_is_named(refused, tmp_path, line, cause):
    (tmp_path / "my.flags").write_text(f"--seed=1\n{line}\n")
    message = refused(train, flagfile=tmp_path / "my.flags", run_dir=tmp_path / "run")
    assert "my.flags, line 2" in message
    assert cause in message
    assert not (tmp_path / "run").exists()


def test_a_flagfile_as_people_save_it(tmp_path):
    (tmp_path / "my.flags").write_bytes('--Seed = 4\r\n\r\n  # note\r\n--layout="my room.toml"\r\n'.encode("utf-8-sig"))
    assert train.settings_from(f"--flagfile={tmp_path}/my.flags") == train.settings_from(
        "--seed=4", "--layout=my room.toml"
    )


def test_a_label_that_fits_two_takes_is_refused(refused, take, tmp_path):
    for folder in ("takes", "takes/later"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.wav").write_bytes(take["audio"].read_bytes())
    take["labels"].write_text("file,x,y,gender\na.wav,1,1,f\nlater/a.wav,2,2,m")
    assert "line 2 fits several takes" in refused(evaluate, **take | {"audio": tmp_path / "takes"}, model="srp")
