import itertools

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.scenes import RATE, ROOM, WINDOW
from tfssl import InputError, Layout
from tfssl.audio.channels import as_streams, mic_channels
from tfssl.audio.recording import Recording
from tfssl.audio.windows import cut_windows
from tfssl.geometry.array import Array

SHELF = Layout(ROOM.arrays[:1])


def tones(rate, channels, seconds=1.0):
    """Each channel has its own pitch."""
    return 0.5 * np.sin(2 * np.pi * np.arange(rate * seconds)[:, None] / rate * 200 * np.arange(1, channels + 1))


def read(layout, *paths):
    return np.concatenate(list(Recording.from_files(layout, paths).blocks()))


@pytest.mark.parametrize(("rate", "name", "subtype"), [(48_000, "a.wav", "PCM_24"), (44_100, "a.flac", "PCM_16")])
def test_any_rate_and_format_gives_the_same_sound(tmp_path, rate, name, subtype):
    soundfile.write(tmp_path / name, tones(rate, 4), rate, subtype)
    np.testing.assert_allclose(read(SHELF, tmp_path / name)[200:-200], tones(RATE, 4)[200:-200], atol=1e-3)


def test_a_full_stream_gives_its_microphone_channels(tmp_path):
    soundfile.write(tmp_path / "a.wav", tones(RATE, 14), RATE, "FLOAT")
    expected = tones(RATE, 14)[:, [1, 2, 3, 4, 6, 7, 8, 9, 10, 11]]
    np.testing.assert_allclose(read(ROOM, tmp_path / "a.wav"), expected, atol=1e-6)


def test_each_array_may_have_its_own_file_rate_and_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", tones(RATE, 4), RATE, "FLOAT")
    soundfile.write(tmp_path / "b.wav", tones(48_000, 6, 0.5), 48_000, "FLOAT")
    audio = read(ROOM, tmp_path / "a.wav", tmp_path / "b.wav")
    np.testing.assert_allclose(audio[200:7800], np.c_[tones(RATE, 4), tones(RATE, 6)][200:7800], atol=1e-3)
    assert audio.shape == (RATE, 10)
    assert not audio[8000:, 4:].any()


def test_one_channel_for_a_respeaker_names_the_firmware():
    with pytest.raises(InputError, match="6-channel firmware"):
        Recording.from_samples(SHELF, tones(RATE, 1), RATE)


def test_audio_with_its_axes_swapped_is_refused():
    with pytest.raises(InputError, match=r"\[sample, channel\]"):
        Recording.from_samples(SHELF, tones(RATE, 4).T, RATE)


@given(st.lists(st.integers(0, 20_000), max_size=8), st.integers(100, 6000))
def test_windows_do_not_depend_on_the_blocks(cuts, hop):
    audio = np.arange(40_000, dtype=np.float32).reshape(-1, 2)
    blocks = [audio[start:stop] for start, stop in itertools.pairwise([0, *sorted(cuts), len(audio)])]
    times, windows = map(np.concatenate, zip(*cut_windows(blocks, hop), strict=True))
    starts = np.arange(0, len(audio) - WINDOW + 1, hop)
    np.testing.assert_array_equal(windows, [audio[start : start + WINDOW].T for start in starts])
    np.testing.assert_allclose(times, (starts + WINDOW / 2) / RATE)


def test_arrays_on_one_card_share_its_stream():
    mics, picks = ROOM.arrays[0].mics, ((9, 8, 10, 11), (0, 1, 2, 3))
    layout = Layout(tuple(Array(str(each), mics, channels=each, input="card") for each in picks), ROOM.area)
    assert mic_channels(layout.arrays, 16, "take") == [9, 8, 10, 11, 0, 1, 2, 3]
    alone = as_streams(np.arange(8)[None], layout)[0]
    assert alone[mic_channels(layout.arrays, 8, "take")].tolist() == list(range(8))


def test_a_preset_with_reordered_channels_keeps_its_stream():
    layout = Layout.from_toml(ROOM.to_toml().replace('name = "shelf"', 'name = "shelf"\nchannels = [2, 1, 3, 4]'))
    assert mic_channels(layout.arrays, 14, "take")[:5] == [2, 1, 3, 4, 6]


def test_extensible_files_and_junk_chunks_give_the_same_sound(tmp_path):
    soundfile.write(tmp_path / "a.wav", tones(RATE, 4), RATE, format="WAVEX")
    content, junk = (tmp_path / "a.wav").read_bytes(), b"JUNK" + (28).to_bytes(4, "little") + bytes(28)
    size = (len(content) - 8 + len(junk)).to_bytes(4, "little")
    (tmp_path / "b.wav").write_bytes(b"RIFF" + size + b"WAVE" + junk + content[12:])
    for name in ("a.wav", "b.wav"):
        np.testing.assert_allclose(read(SHELF, tmp_path / name), tones(RATE, 4), atol=1e-4)


@pytest.mark.parametrize("kind", ["WAV", "RF64", "W64", "AIFF", "AU", "OGG"])
def test_a_file_that_was_cut_off_is_refused(tmp_path, kind):
    path = tmp_path / f"a.{kind}"
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, (3 * RATE, 4)), RATE, format=kind)
    assert len(read(SHELF, path)) == 3 * RATE
    path.write_bytes(path.read_bytes()[:-9001])
    with pytest.raises(InputError, match="is cut short"):
        read(SHELF, path)


def test_an_mp3_that_was_cut_off_is_refused(tmp_path):
    path, pair = tmp_path / "a.mp3", Layout((Array("pair", ((0, 0, 0), (0.1, 0, 0))),))
    soundfile.write(path, np.random.default_rng(0).normal(0, 0.1, (3 * RATE, 2)), RATE)
    np.testing.assert_allclose(read(pair, path), soundfile.read(path)[0], atol=1e-6)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="is cut short"):
        read(pair, path)


def test_sound_past_the_end_that_a_header_declares_is_not_dropped_silently(tmp_path):
    soundfile.write(tmp_path / "a.wav", tones(RATE, 4), RATE)
    with (tmp_path / "a.wav").open("ab") as file:
        file.write(bytes(8 * RATE))
    with pytest.raises(InputError, match="goes on past the 1.0 s"):
        read(SHELF, tmp_path / "a.wav")


def test_a_raw_file_is_refused(tmp_path):
    (tmp_path / "a.raw").write_bytes(bytes(80_000))
    with pytest.raises(InputError, match="Convert it to WAV"):
        read(SHELF, tmp_path / "a.raw")
