import numpy as np
import pyroomacoustics
import pytest

from tests.scenes import RATE, free_field, toward
from tfssl import InputError, Layout
from tfssl.geometry.presets import preset
from tfssl.models.spatial_spectra import BINS, FRAME_SAMPLES, NormalisedMusic, SrpPhat, snapshots

ARRAY = preset("matrix-voice", "voice", (0, 0), 0)
AZIMUTHS = np.radians(np.arange(0, 360, 2))
DIRECTIONS = np.c_[np.cos(AZIMUTHS), np.sin(AZIMUTHS), 0 * AZIMUTHS]


@pytest.mark.parametrize(("ours", "theirs"), [(SrpPhat, "SRP"), (NormalisedMusic, "NormMUSIC")])
def test_spatial_spectra_agree_with_pyroomacoustics(ours, theirs):
    audio = free_field(Layout((ARRAY,)), [toward(40), toward(200)], noise=0.1)
    frames = pyroomacoustics.transform.stft.analysis(audio, FRAME_SAMPLES, 128, pyroomacoustics.hann(FRAME_SAMPLES))
    reference = pyroomacoustics.doa.algorithms[theirs](
        ARRAY.offsets[:, :2].T, RATE, FRAME_SAMPLES, num_src=2, azimuth=AZIMUTHS
    )
    reference.locate_sources(frames[1:].T, freq_bins=BINS)
    spectrum = ours(ARRAY.offsets, DIRECTIONS)(snapshots(audio.T[None]))[0]
    assert np.corrcoef(spectrum, reference.grid.values)[0, 1] > 0.9999


def test_music_needs_more_microphones_than_sources():
    with pytest.raises(InputError, match="more microphones than sources"):
        NormalisedMusic(ARRAY.offsets[:3], DIRECTIONS, sources=3)
