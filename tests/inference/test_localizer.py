import dataclasses
import itertools
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.scenes import RATE, ROOM, THREE, WINDOW, free_field, places, toward
from tfssl import InputError, Layout, Localizer
from tfssl.geometry.area import Area
from tfssl.geometry.array import Array, as_points
from tfssl.geometry.presets import PRESETS, preset
from tfssl.scoring.metrics import match

MODELS = ["shipped", "srp", "music"]
SOURCES = np.array([(2.2, 3.2), (3.4, 1.4)])


def strongest(layout, audio, model=None, rate=RATE):
    return Localizer(layout, model).localize(audio, rate)[0]


@pytest.mark.parametrize("model", MODELS)
def test_one_window_gives_a_planted_source(model):
    found = strongest(ROOM, free_field(ROOM, SOURCES[:1]), model)
    assert found.time_s == 0.08
    np.testing.assert_allclose((found.x, found.y), SOURCES[0], atol=0.12)


def test_two_sources_are_found_without_being_told_their_number():
    found = Localizer(THREE).localize(free_field(THREE, SOURCES, windows=10), RATE)
    scores = [match(places(window), SOURCES, 0.25) for _, window in itertools.groupby(found, lambda each: each.time_s)]
    assert sum(scores[1:], scores[0]).f1 > 0.9
    assert len(scores) == 10


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("device", PRESETS)
def test_one_convention_holds_on_every_preset(device, model):
    layout = Layout((preset(device, "only", (0, 0), np.radians(30)),))
    for azimuth in (0, 90, 200):
        found = strongest(layout, free_field(layout, [toward(azimuth)]), model)
        sides = [found.azimuth_deg] + [found.mirror_deg] * (device in ("ps-eye", "kinect-v1"))
        # A line hears little of a bearing near its own ends.
        assert min(abs((side - azimuth + 180) % 360 - 180) for side in sides) < (3 if len(sides) == 1 else 8)


def test_a_lone_line_reports_one_ambiguous_bearing():
    layout = Layout((preset("kinect-v1", "line", (0, 0), 0),))
    (found,) = Localizer(layout).localize(free_field(layout, [toward(300)]), RATE)
    assert (found.azimuth_deg, found.mirror_deg) == pytest.approx((60, 300), abs=3)


def test_an_upside_down_array_works_once_the_layout_says_so():
    layout = Layout((dataclasses.replace(preset("matrix-creator", "down", (0, 0), 0.4), upside_down=True),))
    assert strongest(layout, free_field(layout, [toward(100)])).azimuth_deg == pytest.approx(100, abs=2)


@pytest.mark.parametrize(("arrays", "mics"), [(16, 3), (2, 32)])
def test_the_largest_layouts_work(arrays, mics):
    rng, ring = np.random.default_rng(0), 0.05 * np.exp(2j * np.pi * np.arange(mics) / mics)
    device = as_points(np.c_[ring.real, ring.imag, np.zeros(mics)])
    spots = [(0.2, 3.5), (3.0, 0.2), *rng.uniform(0, (6, 4), (14, 2)).tolist()][:arrays]
    layout = Layout(tuple(Array(f"a{index}", device, tuple(at)) for index, at in enumerate(spots)), ROOM.area)
    found = strongest(layout, free_field(layout, SOURCES[:1]))
    np.testing.assert_allclose((found.x, found.y), SOURCES[0], atol=0.12)


@settings(max_examples=6)
@given(st.integers(0, 3), st.floats(-20, 20), st.floats(-20, 20))
def test_turning_and_shifting_the_room_moves_the_answer(quarters, dx, dy):
    def moved(x, y):
        point = complex(x, y) * 1j**quarters + complex(dx, dy)
        return point.real, point.imag

    arrays = [
        dataclasses.replace(a, position=moved(*a.position), yaw=a.yaw + quarters * np.pi / 2) for a in ROOM.arrays
    ]
    x, y = np.sort([moved(0, 0), moved(6, 4)], axis=0).T.tolist()
    audio = free_field(ROOM, SOURCES[:1])
    before, after = strongest(ROOM, audio), strongest(Layout(tuple(arrays), Area(tuple(x), tuple(y))), audio)
    np.testing.assert_allclose((after.x, after.y), moved(before.x, before.y), atol=0.005)


@settings(max_examples=6)
@given(st.permutations(range(3)), st.permutations(range(4)), st.floats(-50, 20), st.floats(-6, 6))
@pytest.mark.parametrize("model", MODELS)
def test_order_and_gain_change_nothing(model, array_order, mic_order, gain_db, one_mic_db):
    audio = free_field(THREE, SOURCES)
    parts, arrays = [audio[:, mics] for mics in THREE.mic_slices], list(THREE.arrays)
    parts[0] = parts[0][:, mic_order] * 10 ** (gain_db / 20)
    parts[0][:, 1] *= 10 ** (one_mic_db / 20)
    arrays[0] = dataclasses.replace(arrays[0], mics=tuple(arrays[0].mics[index] for index in mic_order))
    shuffled = Localizer(Layout(tuple(arrays[index] for index in array_order), THREE.area), model)
    found = shuffled.localize(np.hstack([parts[index] for index in array_order]), RATE)
    np.testing.assert_allclose(places(found), places(Localizer(THREE, model).localize(audio, RATE)), atol=0.005)


@settings(max_examples=6)
@given(st.floats(-180, 180))
@pytest.mark.parametrize("model", MODELS)
def test_turning_an_array_turns_its_direction(model, yaw_deg):
    level, turned = (Layout((preset("respeaker-6", "only", (0, 0), np.radians(yaw)),)) for yaw in (0, yaw_deg))
    audio = free_field(level, [toward(40)])
    turn = strongest(turned, audio, model).azimuth_deg - strongest(level, audio, model).azimuth_deg
    assert abs((turn - yaw_deg + 180) % 360 - 180) < 0.5


def test_a_quiet_16_bit_file_gives_the_same_position(tmp_path):
    audio = free_field(ROOM, SOURCES[:1])
    soundfile.write(tmp_path / "quiet.wav", audio / np.abs(audio).max() * 10 ** (-50 / 20), RATE, "PCM_16")
    found = strongest(ROOM, tmp_path / "quiet.wav")
    np.testing.assert_allclose(places([found]), places([strongest(ROOM, audio)]), atol=0.05)


@pytest.mark.parametrize("late_s", [0.04, 2])
def test_a_late_fast_and_short_second_file_gives_the_same_positions(tmp_path, caplog, late_s):
    audio = np.concatenate([free_field(ROOM, [source], windows=40, seed=1 + i) for i, source in enumerate(SOURCES)])
    soundfile.write(tmp_path / "a.wav", audio[:, :4], RATE)
    soundfile.write(tmp_path / "b.wav", soxr.resample(audio[round(late_s * RATE) : -RATE, 4:], RATE, 48_005), 48_000)
    found = Localizer(ROOM).localize([tmp_path / "a.wav", tmp_path / "b.wav"])
    for (start_s, end_s), source in zip([(2.3, 6.2), (6.6, 11.6)], SOURCES, strict=True):
        heard = places(each for each in found if start_s < each.time_s < end_s)
        assert len(heard) >= 24
        np.testing.assert_allclose(heard - source, 0, atol=0.2)
    assert "dead" not in caplog.text


def test_a_burst_then_silence_ends_its_track():
    audio = np.concatenate([free_field(ROOM, SOURCES[:1], windows=8), free_field(ROOM, [], windows=20)])
    found = Localizer(ROOM, track=True).localize(audio, RATE)
    assert len(found) >= 8
    assert found[-1].time_s < 2


def test_memory_does_not_grow_with_a_files_length(tmp_path):
    localizer, piece, peaks = Localizer(ROOM, "srp"), free_field(ROOM, SOURCES[:1], windows=64), []
    for repeats in (3, 12):
        soundfile.write(tmp_path / "take.wav", np.tile(piece, (repeats, 1)), RATE)
        tracemalloc.start()
        assert sum(1 for _ in localizer.iterate(tmp_path / "take.wav")) >= 64 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 3 * piece.nbytes


def test_48_khz_integers_give_the_same_position():
    audio = free_field(ROOM, SOURCES[:1])
    fast = (soxr.resample(audio, RATE, 48_000) * 2**15).astype(np.int16)
    np.testing.assert_allclose(
        places([strongest(ROOM, fast, rate=48_000)]), places([strongest(ROOM, audio)]), atol=0.02
    )


def test_noise_and_hum_give_no_source():
    hum = sum(np.sin(2 * np.pi * 50 * k * np.arange(100 * WINDOW) / RATE) / k for k in range(1, 20))[:, None]
    noise = free_field(ROOM, [], windows=100)
    assert Localizer(ROOM).localize(noise, RATE) == Localizer(ROOM).localize(noise + 0.01 * hum, RATE) == []


@pytest.mark.parametrize("model", MODELS)
def test_digital_zeros_give_nothing_and_sound_then_goes_on(model):
    audio = free_field(ROOM, SOURCES[:1], windows=4)
    audio[WINDOW : 3 * WINDOW] = 0
    assert {found.time_s for found in Localizer(ROOM, model).localize(audio, RATE)} == {0.08, 0.56}


def test_a_source_between_two_arrays_is_not_sure():
    between, aside = (
        Localizer(ROOM, threshold=0.01).localize(free_field(ROOM, [source]), RATE)[0] for source in ((2.2, 1.4), (3, 3))
    )
    assert between.uncertainty_m > 3 * aside.uncertainty_m
    assert between.confidence < aside.confidence


def test_a_pure_tone_is_right_or_unsure():
    distances = np.linalg.norm(
        np.concatenate([a.offsets[:, :2] + a.position for a in ROOM.arrays]) - SOURCES[0], axis=1
    )
    for hertz in (300, 1000, 3000, 6000):
        tone = np.sin(2 * np.pi * hertz * (np.arange(WINDOW)[:, None] / RATE - distances / 343))
        for found in Localizer(ROOM).localize(tone + free_field(ROOM, [], noise=0.5), RATE):
            assert found.confidence < 0.7 or np.hypot(*(places([found])[0] - SOURCES[0])) < 0.5


@pytest.mark.parametrize("level", [0, 0.02])
def test_a_channel_that_fails_midway_is_named_and_left_out(level, caplog):
    audio = free_field(ROOM, SOURCES[:1], windows=40)
    audio = np.fft.irfft(
        np.fft.rfft(audio, axis=0) / (1 + np.fft.rfftfreq(len(audio), 1 / RATE)[:, None] / 300) ** 1.5, axis=0
    )
    audio[10 * WINDOW :, 6] = level * audio.std() / 0.02 * np.random.default_rng(0).standard_normal(30 * WINDOW)
    found = Localizer(ROOM).localize(audio, RATE)
    assert [record.getMessage().partition(", ")[2] for record in caplog.records] == [
        "microphone 2 (counting from 0) of array 'desk' is dead or gives only noise, and is left out."
    ]
    np.testing.assert_allclose(places(found), [SOURCES[0]] * 40, atol=0.2)


@pytest.mark.parametrize(("rate", "track"), [(RATE, False), (44_100, True)])
def test_chunks_of_any_sizes_give_the_rows_of_the_whole(rate, track):
    audio, localizer = soxr.resample(free_field(ROOM, SOURCES, windows=12), RATE, rate), Localizer(ROOM, track=track)
    cuts = np.sort(np.random.default_rng(0).integers(0, len(audio), 30))
    stream = localizer.stream(rate)
    streamed = [found for chunk in np.split(audio, [0, *cuts]) for found in stream.feed(chunk)] + stream.close()
    whole = localizer.localize(audio, rate)
    assert len(whole) > 12
    assert [(each.time_s, each.track) for each in streamed] == [(each.time_s, each.track) for each in whole]
    np.testing.assert_allclose(places(streamed), places(whole), atol=0.0011)
    assert localizer.localize(audio, rate) == whole
    with pytest.raises(InputError, match="closed"):
        stream.feed(audio)


def test_a_muted_array_is_named_and_the_others_go_on(caplog):
    audio = free_field(THREE, SOURCES[:1], windows=8)
    audio[:, 10:] = 0
    np.testing.assert_allclose(places(Localizer(THREE).localize(audio, RATE)), [SOURCES[0]] * 8, atol=0.15)
    assert caplog.text.count("of array 'sill' is dead") == 4
