import numpy as np
import pytest
import soundfile
import soxr

from tests.scenes import RATE, ROOM
from tfssl import InputError
from tfssl.audio import devices
from tfssl.audio.clocks import CommonClock
from tfssl.audio.recording import Recording
from tfssl.geometry.array import Array
from tfssl.simulation.synthesiser import speech


def test_an_hour_of_drift_never_builds_up():
    # Each sample holds the true time at which it was taken, less the whole minutes.
    clock, sent, worst = CommonClock(["slow", "fast"], [np.array([0]), np.array([1])], 0), [0, 0], 0
    for now_s in np.arange(0.25, 3600, 0.25):
        for device, (rate, start_s) in enumerate([(RATE, 0.04), (RATE * 1.0001, 0)]):
            due = int((now_s - start_s) * rate)
            clock.add(device, ((start_s + np.arange(sent[device], due) / rate) % 60)[:, None], now_s)
            sent[device] = due
        last = clock.take(now_s)[-1]
        worst = max(worst, abs((last[0] - last[1] + 30) % 60 - 30) * (now_s > 3))
    assert 0 < worst < 0.012


def test_a_stalled_device_is_reported_and_the_others_go_on(caplog):
    clock, blocks = CommonClock(["left", "right"], [np.array([1]), np.array([0])], 0), []
    for now_s in np.arange(1, 50) / 10:
        for device in (0,) if 2 < now_s < 4 else (0, 1):
            clock.add(device, np.full((1600, 1), device + 1, np.float32), now_s)
        blocks.append(clock.take(now_s))
    heard = np.concatenate(blocks)
    assert heard[:, 1].tolist() == [1] * 49 * 1600
    assert heard[[RATE, 3 * RATE, -1], 0].tolist() == [2, 0, 2]
    assert [record.getMessage()[:30] for record in caplog.records] == [
        "The device 'right' has stalled",
        "The device 'right' is heard ag",
    ]


def test_two_of_a_make_are_told_apart_by_their_ports(tmp_path):
    names = ["", "ReSpeaker: USB Audio (hw:2,0)", "ReSpeaker: USB Audio (hw:1,0)"]

    def find(name):
        return devices.find_device(Array("shelf", ROOM.arrays[0].mics, input=name), names)

    for card, index in ((2, 1), (1, 2)):
        (tmp_path / f"controlC{card}").touch()
        (tmp_path / "usb-port").unlink(missing_ok=True)
        (tmp_path / "usb-port").symlink_to(f"controlC{card}")
        assert find(str(tmp_path / "usb-port")) == index
    with pytest.raises(InputError, match="fits 2 devices"):
        find("respeaker")
    with pytest.raises(InputError, match="the inputs here are: 'ReSpeaker"):
        find("matrix")


def lag_after_reading(tmp_path, first, second, second_rate, at_s):
    """Seconds by which the second array's sound follows the first's."""
    rng = np.random.default_rng(1)
    for name, sound, count, rate in (("a", first, 4, RATE), ("b", second, 6, second_rate)):
        noisy = 0.05 * sound / sound.std() + 0.005 * rng.standard_normal(len(sound))
        soundfile.write(tmp_path / f"{name}.wav", noisy[:, None].repeat(count, axis=1), rate)
    blocks = Recording.from_files(ROOM, [tmp_path / "a.wav", tmp_path / "b.wav"]).blocks()
    ours, theirs = np.concatenate([block[:, [0, 4]] for block in blocks])[at_s * RATE : (at_s + 4) * RATE].T
    return (np.fft.irfft(np.fft.rfft(theirs) * np.fft.rfft(ours).conj()).argmax() / RATE + 2) % 4 - 2


@pytest.mark.parametrize("late_s", [-9.5, 0.04, 3.0])
def test_files_that_start_apart_are_aligned_with_a_message(tmp_path, caplog, late_s):
    sound, cut = speech(np.random.default_rng(0), 25 * RATE), int(abs(late_s) * RATE)
    first, second = (sound, sound[cut:]) if late_s > 0 else (sound[cut:], sound)
    assert abs(lag_after_reading(tmp_path, first, soxr.resample(second, RATE, 48_000), 48_000, at_s=10)) < 0.011
    assert f"b.wav was started {abs(late_s):.2f} s {'after' if late_s > 0 else 'before'}" in caplog.text


def test_a_long_files_drift_is_undone(tmp_path):
    sound = speech(np.random.default_rng(0), 240 * RATE)
    assert abs(lag_after_reading(tmp_path, sound, soxr.resample(sound, RATE, RATE * 1.0006), RATE, at_s=230)) < 0.04


def test_unrelated_files_are_left_alone(tmp_path, caplog):
    lag_after_reading(tmp_path, *(speech(np.random.default_rng(seed), 20 * RATE) for seed in (0, 1)), RATE, at_s=0)
    (message,) = caplog.messages
    assert "taken to start together" in message
