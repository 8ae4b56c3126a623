"""A WAV stream on a pipe, as arecord writes it."""

import select
from collections.abc import Iterator

import numpy as np
import soundfile

from tfssl.audio.channels import mic_channels, mic_samples
from tfssl.audio.resampling import Resampler
from tfssl.audio.sound_file import check_sample_rate
from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout

_NAME = "standard input"
_PIECE_S = 0.005
_MOST_PIECES = 2000


def piped_blocks(layout: Layout, descriptor: int = 0) -> Iterator[Floats]:
    """Reads the header now; then gives blocks [sample, mic] at the working rate, each with all that has arrived."""
    select.select([descriptor], [], [])
    try:
        file = soundfile.SoundFile(descriptor, closefd=False)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{_NAME} is not a WAV stream: {error.error_string} With arecord, use -t wav.") from error
    check_sample_rate(file.samplerate, _NAME)
    channels = mic_channels(layout.arrays, file.channels, _NAME)
    return Resampler(file.samplerate, len(channels)).all(_arrivals(file, descriptor, channels))


def _arrivals(file: soundfile.SoundFile, descriptor: int, channels: list[int]) -> Iterator[Floats]:
    size, read, pieces = round(_PIECE_S * file.samplerate), 0, []
    with file:
        # Waiting in select, and not in libsndfile, lets Ctrl-C through.
        while select.select([descriptor], [], []):
            pieces.append(file.read(size, "float32", always_2d=True))
            ended = len(pieces[-1]) < size
            if ended or len(pieces) == _MOST_PIECES or not select.select([descriptor], [], [], 0)[0]:
                raw, pieces = np.concatenate(pieces), []
                yield mic_samples(raw, channels, _NAME, read / file.samplerate, file.samplerate)
                read += len(raw)
            if ended:
                return
