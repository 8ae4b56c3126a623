"""The command on pipes, virtual sound cards and in a browser. A baseline serves, since it starts in a second."""

import csv
import ctypes.util
import dataclasses
import http.client
import io
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright

from tests.scenes import RATE, ROOM, free_field, toward, write_take
from tfssl import Layout, Localizer, localize

SOURCE = (3.0, 2.8)
HOSTILE = "</script><img src=x onerror=document.title='ran'>"


@pytest.fixture
def start():
    started = []

    def start(*arguments, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen(list(map(str, arguments)), **pipes | options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def command(*flags):
    return sys.executable, "-m", "tfssl.localize", "--model=srp", *flags


def endless_wav(audio):
    """A WAV stream whose header promises 2 GB, as arecord's does."""
    file = io.BytesIO()
    soundfile.write(file, audio, RATE, "PCM_16", format="WAV")
    content = file.getvalue()
    size_at = content.index(b"data") + 4
    return content[:size_at] + (0x80000000).to_bytes(4, "little") + content[size_at + 4 :]


def test_rows_come_while_a_pipe_is_open_and_ctrl_c_keeps_the_outputs(tmp_path, start):
    audio = free_field(ROOM, [SOURCE], windows=4)
    flags = write_take(tmp_path, ROOM, audio)
    process = start(*command(f"--layout={flags['layout']}", "--audio=-", f"--record={tmp_path}/kept.wav"))
    process.stdin.write(endless_wav(audio))
    process.stdin.flush()
    rows = list(csv.DictReader(process.stdout.readline().decode() for _ in range(5)))
    process.send_signal(signal.SIGINT)
    assert (process.wait(20), process.stderr.read()) == (0, b"")
    expected = [(each.time_s, each.x, each.y) for each in Localizer(ROOM, "srp").localize(flags["audio"])]
    np.testing.assert_allclose([[float(row[key]) for key in ("time_s", "x", "y")] for row in rows], expected, atol=0.01)
    np.testing.assert_allclose(soundfile.read(tmp_path / "kept.wav")[0], audio, atol=1e-4)


def test_a_killed_recording_can_be_read_and_piped_back(tmp_path, start):
    audio = free_field(ROOM, [SOURCE], windows=4)
    flags = (f"--layout={write_take(tmp_path, ROOM, audio)['layout']}", "--audio=-")
    process = start(*command(*flags, f"--record={tmp_path}/kept.wav"))
    process.stdin.write(endless_wav(audio))
    process.stdin.flush()
    rows = b"".join(process.stdout.readline() for _ in range(5))
    process.kill()
    np.testing.assert_allclose(soundfile.read(tmp_path / "kept.wav")[0], audio, atol=1e-4)
    assert start(*command(*flags)).communicate((tmp_path / "kept.wav").read_bytes()) == (rows, b"")


def test_a_closed_pipe_ends_quietly(tmp_path, start):
    flags = write_take(tmp_path, ROOM, free_field(ROOM, [SOURCE], windows=4))
    process = start(*command(*(f"--{name}={value}" for name, value in flags.items())))
    process.stdout.close()
    assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_a_pipe_of_something_else_is_refused(tmp_path, start):
    ROOM.save(tmp_path / "room.toml")
    process = start(*command(f"--layout={tmp_path}/room.toml", "--audio=-"))
    assert process.communicate(bytes(5000))[1].startswith(b"Error: standard input is not a WAV stream")


@pytest.fixture
def sound_cards(start):
    """An environment with the ALSA inputs "shelf" and "desk", which hear what is played to those sinks."""
    if not (shutil.which("pulseaudio") and shutil.which("pacat") and ctypes.util.find_library("portaudio")):
        pytest.skip("needs PulseAudio with its ALSA plugin, and PortAudio")
    with tempfile.TemporaryDirectory() as home:
        env = os.environ | {"HOME": home, "XDG_RUNTIME_DIR": home, "PULSE_SERVER": f"unix:{home}/socket"}
        cards = {"shelf": 6, "desk": 8}
        order = "front-left,front-right,rear-left,rear-right,front-center,lfe,side-left,side-right"  # ALSA's.
        maps = {name: ",".join(order.split(",")[:count]) for name, count in cards.items()}
        sinks = [
            f"module-null-sink sink_name={name} channel_map={maps[name]} rate={RATE} norewinds=1" for name in cards
        ]
        modules = [f"module-native-protocol-unix socket={home}/socket auth-anonymous=1", *sinks]
        options = ["-n", "--exit-idle-time=-1", "--disable-shm", "--use-pid-file=no"]
        Path(home, "daemon.conf").write_text("enable-remixing = no\n")
        server_env = env | {"PULSE_CONFIG": f"{home}/daemon.conf"}
        server = start("pulseaudio", *options, *(f"--load={module}" for module in modules), env=server_env)
        inputs = [f'pcm.{name} {{ type pulse device "{name}.monitor" hint.description "{name}" }}' for name in cards]
        Path(home, ".asoundrc").write_text("\n".join(inputs))
        while subprocess.run(
            ["pactl", "get-sink-volume", "desk"], env=env, capture_output=True, check=False
        ).returncode:
            assert server.poll() is None
            time.sleep(0.05)
        yield env
        server.kill()


def test_two_sound_cards_give_positions_and_one_may_be_unplugged(tmp_path, start, sound_cards):
    layout = Layout(tuple(dataclasses.replace(array, input=array.name) for array in ROOM.arrays), ROOM.area)
    layout.save(tmp_path / "room.toml")
    process = start(*command(f"--layout={tmp_path}/room.toml", f"--record={tmp_path}/kept.wav"), env=sound_cards)
    assert process.stdout.readline().startswith(b"time_s,x,y"), process.stderr.read()
    audio = free_field(ROOM, [SOURCE], windows=200)
    for name, stream in (
        ("shelf", np.pad(audio[:, :4], ((0, 0), (1, 1)))),
        ("desk", np.pad(audio[:, 4:], ((0, 0), (0, 2)))),
    ):
        (tmp_path / name).write_bytes(stream.astype("<f4").tobytes())
        raw = ("--raw", "--format=float32le", f"--rate={RATE}", f"--channels={stream.shape[1]}", "--no-remap")
        start("pacat", f"--device={name}", *raw, tmp_path / name, env=sound_cards)
    rows = np.array([process.stdout.readline().split(b",")[1:3] for _ in range(12)], float)
    np.testing.assert_allclose(np.median(rows, axis=0), SOURCE, atol=0.15)

    subprocess.run(["pactl", "suspend-sink", "desk", "1"], env=sound_cards, check=True)
    assert any(b"'desk' has stalled or been unplugged" in line for line in process.stderr)
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 0
    end = soundfile.read(tmp_path / "kept.wav")[0][-RATE // 2 :]
    assert end.any(axis=0).tolist() == [True] * 4 + [False] * 6


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def tab(browser):
    """A page that must raise no error and fetch nothing from elsewhere."""
    page, errors, fetched = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    yield page
    page.close()
    assert not errors
    assert all(url.startswith(("file:", "blob:", "data:", "http://127.0.0.1:")) for url in fetched)


def shown_place(tab):
    return [float(number) for number in re.findall(r"[\d.]+", tab.inner_text("li span"))]


def test_the_page_replays_a_take_and_names_stay_text(run, tmp_path, tab):
    layout = Layout((dataclasses.replace(ROOM.arrays[0], name=HOSTILE), ROOM.arrays[1]), ROOM.area)
    audio = np.concatenate([free_field(ROOM, [source], windows=10) for source in (SOURCE, (5.0, 3.2))])
    flags = write_take(tmp_path, layout, audio)
    assert run(localize, "--track", **flags, model="srp", page=tmp_path / "a.html", figure=tmp_path / "a.png")[0] == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    tab.goto((tmp_path / "a.html").as_uri())
    for time_s, source in (("1.2", SOURCE), ("3", (5.0, 3.2))):
        tab.fill("input", time_s)
        expect(tab.locator("li")).to_have_text(re.compile("Track"))
        np.testing.assert_allclose(shown_place(tab)[:2], source, atol=0.3)
    assert tab.title() == "room"
    assert tab.evaluate("room.arrays[0].name") == HOSTILE
    assert not tab.locator("img").count()

    tab.fill("input", "0")
    tab.click("button")
    expect(tab.locator("#status")).to_have_text(re.compile(r"^[1-3]\.\d of"), timeout=20_000)


def test_the_live_page_follows_a_pipe_and_answers_only_to_loopback_names(tmp_path, start, tab):
    layout = Layout((dataclasses.replace(ROOM.arrays[1], position=(0, 0)),))
    layout.save(tmp_path / "head.toml")
    stream = endless_wav(free_field(layout, [toward(200)], windows=3))
    process = start(*command(f"--layout={tmp_path}/head.toml", "--audio=-", "--serve=0"))
    process.stdin.write(stream[:200])
    process.stdin.flush()
    url = process.stderr.readline().decode().split()[-1]
    with tab.expect_response(f"{url}moments"):
        tab.goto(url)
    process.stdin.write(stream[200:])
    process.stdin.flush()
    expect(tab.locator("#status")).to_have_text("Live · 0.4 s", timeout=20_000)
    assert shown_place(tab)[0] == pytest.approx(200, abs=2)

    connection = http.client.HTTPConnection(url.split("/")[2])
    connection.request("GET", "/", headers={"Host": "rebound.invalid"})
    assert connection.getresponse().status == 403
