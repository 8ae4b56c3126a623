"""Full disks, closed pipes and folders that exist: nothing of the user's is lost, and nothing half-made is left."""

import contextlib
import errno
import functools
import os
import resource
import signal
import sys

import pytest

from tfssl import evaluate, localize, prepare, simulate, train
from tfssl.audio import piped
from tfssl.data.manifest import Records


@pytest.fixture
def audio(take):
    return {"layout": take["layout"], "audio": take["audio"], "model": "srp"}


@contextlib.contextmanager
def full_disk(room):
    """No file can grow past `room` bytes."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize(
    "case", ["rows", "record", "page", "figure", "scores", "prepared", "simulated", "demo", "training"]
)
def test_a_full_disk_gets_one_message_and_leaves_nothing(run, take, audio, tmp_path, case):
    verb, flags = {
        "rows": (localize, audio | {"output": tmp_path / "out.csv"}),
        "record": (localize, audio | {"record": tmp_path / "out.wav"}),
        "page": (localize, audio | {"page": tmp_path / "out.html"}),
        "figure": (localize, audio | {"figure": tmp_path / "out.png"}),
        "scores": (evaluate, take | audio | {"output": tmp_path / "out.json"}),
        "prepared": (prepare, take | {"output": tmp_path / "out"}),
        "simulated": (simulate, {"examples": 2, "output": tmp_path / "out"}),
        "demo": (simulate, {"demo": True, "seconds": 2, "output": tmp_path / "out"}),
        "training": (train, {"width": 8, "run_dir": tmp_path / "out"}),
    }[case]
    before = set(tmp_path.iterdir())
    with full_disk(100):
        code, _, message = run(verb, **flags)
    assert code == 1
    assert message.splitlines()[-1].startswith("Error: ")
    assert set(tmp_path.iterdir()) == before


def test_an_empty_working_folder_is_filled_and_not_replaced(run, take, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert run(prepare, **take, output=".")[0] == 0
    assert sorted(os.listdir()) == ["manifest.json", "shard-000000.tfrecord"]
    assert Records.open(tmp_path / "here").examples == 5


def test_a_folder_is_no_place_for_a_file(refused, take, tmp_path):
    (tmp_path / "scores").mkdir()
    assert "already exists" in refused(evaluate, **take, model="srp", output=tmp_path / "scores")


def test_files_are_finished_when_the_reader_of_the_rows_has_left(run, audio, tmp_path, monkeypatch):
    def closed(_):
        raise BrokenPipeError

    monkeypatch.setattr(sys.stdout, "write", closed)
    assert run(localize, **audio, page=tmp_path / "take.html", record=tmp_path / "kept.wav")[0] == 0
    assert (tmp_path / "take.html").exists()
    assert (tmp_path / "kept.wav").exists()


def test_a_lost_terminal_keeps_the_page_of_live_sound(run, audio, tmp_path, monkeypatch):
    def lost(text):
        if not text.startswith("time_s"):
            raise OSError(errno.EIO, "Input/output error")

    with audio["audio"].open() as stream:
        monkeypatch.setattr(piped, "piped_blocks", functools.partial(piped.piped_blocks, descriptor=stream.fileno()))
        monkeypatch.setattr(sys.stdout, "write", lost)
        assert run(localize, **audio | {"audio": "-"}, page=tmp_path / "take.html")[0] == 1
    assert (tmp_path / "take.html").exists()
