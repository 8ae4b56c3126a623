"""Finding sound files, and opening one so that every way of being unreadable names it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import soundfile

from tfssl.conventions import SAMPLE_RATE, WINDOW_S
from tfssl.errors import InputError

MAX_SAMPLE_RATE = 384_000
MIN_SAMPLE_RATE = 4_000

# libsndfile reads a cut-off file without complaint, and owns up only in its log.
_SHORTFALL = re.compile(r"^\s*(?:data|SSND|riff|Riff size|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE)
_WAV_SIZES = re.compile(r"^Length : (\d+)$.*^RIFF : (\d+).*Block Align *: (\d+)", re.MULTILINE | re.DOTALL)
_CUT_OGG = "lacks an end-of-stream bit.\nOgg: Junk"
# Recorders that write to a pipe cannot know the length, and put 2 GB or 4 GB in its place.
_UNKNOWN_LENGTHS = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))

_SUFFIXES = {f".{name.lower()}" for name in soundfile.available_formats()} - {".raw"} | {".opus", ".aif"}


def sound_files(folder: Path) -> list[Path]:
    """The sound files in a folder and below it."""
    paths = [path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")]
    if not paths:
        raise InputError(f"{folder} holds no sound files. Give a folder of WAV, FLAC, Ogg or MP3 files.")
    return sorted(paths)


@contextlib.contextmanager
def open_sound(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Check the path.")
    if path.suffix.lower() == ".raw":
        raise InputError(f"{path} does not say its rate and channels. Convert it to WAV, as with sox.")
    try:
        with soundfile.SoundFile(path) as file:
            _check_whole(path, file)
            check_sample_rate(file.samplerate, str(path))
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{path} cannot be read as sound: {error.error_string.rstrip('.')}. "
            "It may be damaged, cut short or of another kind; WAV and FLAC work."
        ) from error


def check_sample_rate(rate: float, name: str) -> None:
    if not MIN_SAMPLE_RATE <= rate <= MAX_SAMPLE_RATE:
        raise InputError(f"{name} has a sample rate of {rate} Hz; {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE} Hz work.")


def require_window(name: str, length_s: float) -> None:
    if length_s < WINDOW_S - 0.5 / SAMPLE_RATE:
        raise InputError(f"{name} lasts {length_s:.3f} s, less than one {WINDOW_S} s window.")


def _check_whole(path: Path, file: soundfile.SoundFile) -> None:
    if shortfall := _SHORTFALL.search(file.extra_info):
        promised, present = map(int, shortfall.groups())
        if present < promised and not any(promised in lengths for lengths in _UNKNOWN_LENGTHS):
            raise InputError(
                f"{path} is cut short: it holds {present} of the {promised} bytes that its header promises. "
                "Copy it again, or rewrite its header with `sox --ignore-length`."
            )
    if _CUT_OGG in file.extra_info or (file.format == "MP3" and not _reaches_its_end(file)):
        raise InputError(f"{path} is cut short. Copy it again.")
    if sizes := _WAV_SIZES.search(file.extra_info):
        length, declared, frame_bytes = map(int, sizes.groups())
        if length - max(declared, file.frames * frame_bytes) > frame_bytes * file.samplerate / 2:
            raise InputError(
                f"{path} goes on past the {file.frames / file.samplerate:.1f} s that its header declares, as when a "
                "recorder is killed. Rewrite its header with `sox --ignore-length`."
            )
    if not file.frames:
        raise InputError(f"{path} holds no sound.")


def _reaches_its_end(file: soundfile.SoundFile) -> bool:
    """Whether there is sound near the stated end. An MP3 with no header has only an estimate of that."""
    file.seek(int(0.95 * file.frames))
    reached = len(file.read(1)) > 0
    file.seek(0)
    return reached
