"""A WAV stream on a pipe, as arecord writes it."""

import fcntl
import select
import sys
import termios
from collections.abc import Iterator

import numpy as np
import soundfile

from tfssl.audio.channels import mic_channels, mic_samples
from tfssl.audio.resampling import Resampler
from tfssl.audio.sound_file import check_sample_rate, require_window
from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout

_NAME = "standard input"
_BLOCK_S = 10
_SAMPLE_BYTES = {"PCM_U8": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}


def piped_blocks(layout: Layout, descriptor: int = 0) -> Iterator[Floats]:
    """Reads the header now; then gives blocks [sample, mic] at the working rate, each with all that has arrived."""
    select.select([descriptor], [], [])
    try:
        file = soundfile.SoundFile(descriptor, closefd=False)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{_NAME} is not a WAV stream: {error.error_string} With arecord, use -t wav.") from error
    # On a pipe, libsndfile skips RF64's first samples, which would rotate the channels.
    if file.format not in ("WAV", "WAVEX") or file.subtype not in _SAMPLE_BYTES:
        raise InputError(
            f"{_NAME} is {file.format} ({file.subtype}), and a pipe must be plain WAV. Give the file's path."
        )
    check_sample_rate(file.samplerate, _NAME)
    channels = mic_channels(layout.arrays, file.channels, _NAME)
    return Resampler(file.samplerate, len(channels)).all(_arrivals(file, descriptor, channels))


def _arrivals(file: soundfile.SoundFile, descriptor: int, channels: list[int]) -> Iterator[Floats]:
    frame_bytes, most, read = _SAMPLE_BYTES[file.subtype] * file.channels, _BLOCK_S * file.samplerate, 0

    def waiting_frames() -> int:
        return int.from_bytes(fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)), sys.byteorder) // frame_bytes

    with file:
        # Waiting in select, and not in libsndfile, lets Ctrl-C through.
        while select.select([descriptor], [], []) and len(piece := file.read(1, "float32", always_2d=True)):
            pieces, count = [piece], 1
            while len(pieces[-1]) and (wanted := min(waiting_frames(), most - count)):
                pieces.append(file.read(wanted, "float32", always_2d=True))
                count += len(pieces[-1])
            yield mic_samples(np.concatenate(pieces), channels, _NAME, read / file.samplerate, file.samplerate)
            read += count
    require_window(_NAME, read / file.samplerate)
