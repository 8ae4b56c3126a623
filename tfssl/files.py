"""Reading users' text files, and writing files so that they appear whole or not at all."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from tfssl.errors import InputError

_PARTIAL = ".*.partial-*"


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, with or without a byte-order mark."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path at which to make a file or folder; it becomes `path` only if the block succeeds."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder may be a mount point or someone's working directory, so it is filled and not replaced.
    fill = path.is_dir()
    with tempfile.TemporaryDirectory(prefix=f".{path.name}.partial-", dir=path if fill else path.parent) as folder:
        scratch = Path(folder) / path.name
        yield scratch
        if not fill:
            scratch.replace(path)
            return
        require_unused(path)
        for child in scratch.iterdir():
            child.replace(path / child.name)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def is_unused(path: Path) -> bool:
    """Whether nothing is there, or a folder with nothing finished in it."""
    return all(child.match(_PARTIAL) for child in path.iterdir()) if path.is_dir() else not path.exists()


def require_unused(folder: Path) -> None:
    if not is_unused(folder):
        raise InputError(f"{folder} already exists. Remove it, or choose another --output.")


def require_new_file(path: Path, suffixes: Collection[str] = ()) -> None:
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in {' or '.join(suffixes)}.")
    if path.exists():
        raise InputError(f"{path} already exists. Remove it, or choose another name.")


def require_known_format(name: object, version: int, latest: int) -> None:
    if version > latest:
        raise InputError(f"{name} has format version {version}, from a later tfssl. Upgrade tfssl to read it.")


@contextlib.contextmanager
def stored(path: Path, latest: int, remedy: str) -> Iterator[Any]:
    """Yields one of tfssl's own JSON files, and calls it damaged if the block cannot make sense of it."""
    text = read_text(path)
    try:
        content = json.loads(text)
        if (version := content["format_version"]) <= latest:
            yield content
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. {remedy}") from error
    require_known_format(path, version, latest)


@contextlib.contextmanager
def failed_writes(path: Path, kind: type[Exception]) -> Iterator[None]:
    """Turns a library's own `kind` of error, as on a full disk, into an `OSError` that names the path."""
    try:
        yield
    except kind as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise OSError(f"{path} cannot be written: {cause}. Check that its disk has room and takes writes.") from error


def remove_partials(folder: Path) -> None:
    """Removes what `atomic` left below a folder when its process was killed."""
    for partial in list(folder.rglob(_PARTIAL)):
        shutil.rmtree(partial, ignore_errors=True)


def empty(folder: Path) -> None:
    for child in folder.iterdir():
        shutil.rmtree(child) if child.is_dir() else child.unlink()
