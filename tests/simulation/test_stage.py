import dataclasses

import numpy as np
import pytest
import soundfile
from scipy.spatial.distance import pdist

from tests.scenes import RATE, ROOM, microphones, toward
from tfssl import InputError, Layout
from tfssl.geometry.presets import preset
from tfssl.inference.evaluation import evaluate
from tfssl.inference.loading import load_model
from tfssl.settings import Range
from tfssl.simulation.layouts import draw_layout
from tfssl.simulation.settings import Scenes
from tfssl.simulation.stage import simulate_room

ONE_SOURCE = Scenes(source_counts=(1,))
DEVICE = preset("respeaker-6", "head", (0, 0), 0)


def test_labels_are_where_the_sound_comes_from():
    clips = simulate_room(ONE_SOURCE, ROOM, (0,), 40)
    assert evaluate(load_model("srp"), [clips], radius_m=0.3)["best"]["recall"] > 0.8


def test_sources_keep_their_counts_and_spacing():
    clips = simulate_room(Scenes(source_counts=(0, 3), source_spacing_m=Range(1.5, 1.5)), ROOM, (0,), 30)
    assert {len(sources) for sources in clips.sources} == {0, 3}
    assert min(pdist(sources[:, :2]).min(initial=9) for sources in clips.sources) > 1.5


def test_noise_has_the_asked_level():
    clean, noisy = (
        simulate_room(dataclasses.replace(ONE_SOURCE, snr_db=Range(snr, snr)), ROOM, (0,), 20).audio
        for snr in (120, 10)
    )
    likeness = np.mean([np.corrcoef(a.ravel(), b.ravel())[0, 1] ** 2 for a, b in zip(clean, noisy, strict=True)])
    assert 10 * np.log10(likeness / (1 - likeness)) == pytest.approx(10, abs=0.5)


def test_a_folder_of_sounds_is_what_plays(tmp_path):
    soundfile.write(tmp_path / "tone.wav", np.sin(2 * np.pi * 1000 * np.arange(90_000) / 44_100), 44_100)
    audio = simulate_room(dataclasses.replace(ONE_SOURCE, sounds=str(tmp_path)), ROOM, (0,), 4).audio
    assert set(np.abs(np.fft.rfft(audio)).argmax(axis=-1).ravel() * RATE / audio.shape[-1]) == {1000}


def test_a_reverberation_time_is_drawn_again_or_refused():
    assert len(simulate_room(Scenes(rt60_s=Range(0.01, 0.2)), ROOM, (0,), 1)) == 1
    with pytest.raises(InputError, match="cannot have an RT60 of 0.02"):
        simulate_room(Scenes(rt60_s=Range(0.02, 0.02)), ROOM, (0,), 1)


@pytest.fixture
def responses(tmp_path):
    rows, hertz = ["file,azimuth_deg,distance_m"], np.fft.rfftfreq(512, 1 / RATE)[:, None]
    for azimuth in range(0, 360, 30):
        for distance in (1.5, 2.2):
            paths = np.linalg.norm(microphones(Layout((DEVICE,))) - (*toward(azimuth, distance), 0), axis=1)
            pulses = np.fft.irfft(np.exp(-2j * np.pi * hertz * paths / 343) / paths, axis=0)
            soundfile.write(tmp_path / f"{azimuth}-{distance}.wav", pulses, RATE, "FLOAT")
            rows.append(f"{azimuth}-{distance}.wav,{azimuth},{distance}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return str(tmp_path)


def test_measured_responses_give_their_directions(responses):
    clips = simulate_room(dataclasses.replace(ONE_SOURCE, responses=responses), Layout((DEVICE,)), (0,), 30)
    assert evaluate(load_model("srp"), [clips], radius_deg=2)["best"]["f1"] > 0.9


def test_one_arrays_responses_compose_two_array_scenes(responses):
    pair = Layout((DEVICE, dataclasses.replace(DEVICE, name="other")), ROOM.area)
    scenes = dataclasses.replace(ONE_SOURCE, responses=responses, layouts="moved")
    rooms = [simulate_room(scenes, pair, (seed,), 10) for seed in range(4)]
    assert len({clips.layout for clips in rooms}) == 4
    assert evaluate(load_model("srp"), rooms, radius_m=0.2)["best"]["f1"] > 0.9


def test_only_its_share_of_rooms_has_a_bodys_shadow():
    shadowed = dataclasses.replace(ONE_SOURCE, shadow_db=Range(6, 6), shadow_share=0.5)
    rooms = [[simulate_room(each, ROOM, (seed,), 1).audio for each in (ONE_SOURCE, shadowed)] for seed in range(40)]
    assert 12 <= sum(np.array_equal(*pair) for pair in rooms) <= 28


@pytest.mark.parametrize("seed", range(20))
def test_wide_arrays_span_a_table_and_are_no_taller_than_others(seed):
    layout = draw_layout(np.random.default_rng(seed), Scenes(layouts="random", wide_share=1), ROOM)
    for array in layout.arrays:
        assert 0.39 < pdist(array.offsets[:, :2]).max() < 1.91
        assert np.ptp(array.offsets[:, 2]) < 0.5
