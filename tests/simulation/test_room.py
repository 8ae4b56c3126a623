import numpy as np
import pyroomacoustics
import pytest
from pyroomacoustics.experimental import measure_rt60
from scipy import signal

from tests.scenes import RATE
from tfssl.simulation.noise import diffuse_field
from tfssl.simulation.room import PULSE_DELAY, Room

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
