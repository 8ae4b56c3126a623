import numpy as np
import pyroomacoustics
import pytest
from pyroomacoustics.experimental import measure_rt60
from scipy import signal

from tests.scenes import RATE
from tfssl.simulation.noise import diffuse_field
from tfssl.simulation.room import PULSE_DELAY, Room, Treble

SIZE = np.array([6.0, 4.5, 2.8])
SOURCE = np.array([[1.3, 3.1, 1.5]])
MICS = np.array([[4.0, 1.0, 1.1], [4.1, 1.0, 1.1]])
# Image sources pile up at 0 Hz, where no real source radiates.
BAND = signal.butter(4, (300, 6000), "bandpass", fs=RATE, output="sos")


def responses(rt60_s):
    rng = np.random.default_rng(0)
    return Room(np.zeros(3), SIZE, rt60_s).responses(rng, SOURCE, MICS, diffuse_field(rng, MICS))[0]


def test_direct_sound_has_the_delay_and_level_of_its_distance():
    hertz = np.fft.rfftfreq(1024, 1 / RATE)
    distances = np.linalg.norm(MICS - SOURCE, axis=1)[:, None]
    expected = np.exp(-2j * np.pi * hertz * (distances / 343 + PULSE_DELAY / RATE)) / distances
    np.testing.assert_allclose(np.fft.rfft(responses(0.0), 1024)[:, hertz < 7000], expected[:, hertz < 7000], atol=2e-3)


def test_early_echoes_agree_with_pyroomacoustics():
    absorption, order = pyroomacoustics.inverse_sabine(0.3, SIZE)
    room = pyroomacoustics.ShoeBox(SIZE, RATE, materials=pyroomacoustics.Material(absorption), max_order=order)
    room.add_source(SOURCE[0]).add_microphone_array(MICS.T).compute_rir()
    ours, theirs = (signal.sosfilt(BAND, each)[:1100] for each in (responses(0.3)[0], room.rir[0][0]))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.99


@pytest.mark.parametrize("rt60_s", [0.3, 0.8])
def test_the_room_rings_for_its_reverberation_time(rt60_s):
    assert measure_rt60(signal.sosfilt(BAND, responses(rt60_s)[0]), RATE, decay_db=20) == pytest.approx(
        rt60_s, rel=0.15
    )


def test_diffuse_noise_has_the_coherence_of_theory():
    first, second = diffuse_field(np.random.default_rng(0), MICS)
    hertz, cross = signal.csd(first, second, RATE, nperseg=64)
    coherence = cross.real / signal.welch(first, RATE, nperseg=64)[1]
    np.testing.assert_allclose(coherence[2:-1], np.sinc(2 * hertz * 0.1 / 343)[2:-1], atol=0.1)


def test_beamed_treble_is_weaker_behind_a_source_and_its_bass_is_not():
    rng, angles = np.random.default_rng(0), np.radians(np.arange(0, 360, 10))
    around = SOURCE + np.c_[np.cos(angles), np.sin(angles), 0 * angles]
    room = Room(np.zeros(3), SIZE, 0.0, treble=Treble(crossover_hz=500, behind_db=12, bounce_db=1))
    levels_db = 20 * np.log10(np.abs(np.fft.rfft(room.responses(rng, SOURCE, around, np.empty(0))[0], 1600)))
    np.testing.assert_allclose(levels_db[:, 5], 0, atol=0.1)
    assert levels_db[:, 650].max() == pytest.approx(0, abs=0.1)
    assert np.roll(levels_db[:, 650], 18)[levels_db[:, 650].argmax()] == pytest.approx(-12, abs=0.3)


def test_dull_walls_take_treble_from_early_echoes_and_from_the_tail():
    def echo_levels_db(treble):
        rng = np.random.default_rng(0)
        response = Room(np.zeros(3), SIZE, 0.5, treble=treble).responses(rng, SOURCE, MICS, diffuse_field(rng, MICS))
        power = signal.welch(response[0, 0, 500:2500].reshape(2, -1), RATE, nperseg=64)[1]
        return 10 * np.log10(power[:, 12:28].mean(axis=1))

    early, late = echo_levels_db(Treble(500, 0, 0)) - echo_levels_db(Treble(500, 0, 1.5))
    assert 4 < early < late
