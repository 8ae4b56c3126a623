"""Parsing a command line with absl, and refusing what absl would pass over in silence."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from tfssl import files
from tfssl.errors import InputError, suggestion

_FLAG_LINE = re.compile(r"(--\w+)(?:\s*=\s*(.*))?")
_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'")
_TRAILING = re.compile(r"\s(#|--\w)")


def parse_arguments(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    """Sets `values` from a command line, in order, so that the last value of a flag wins."""
    remaining = iter(arguments)
    joined = [f"--flagfile={next(remaining, '')}" if each == "--flagfile" else each for each in remaining]
    for are_files, run in itertools.groupby(joined, lambda each: each.startswith(("--flagfile=", "-flagfile="))):
        if are_files:
            for each in run:
                _parse_file(values, Path(each.partition("=")[2]).expanduser(), ())
        else:
            _parse(values, list(run))


def _parse_file(values: flags.FlagValues, path: Path, parents: tuple[Path, ...]) -> None:
    if path.resolve() in parents:
        raise InputError(f"{path} includes itself.")
    for number, line in enumerate(map(str.strip, files.read_text(path).splitlines()), 1):
        if not line or line.startswith(("#", "//")):
            continue
        try:
            name, value = _split(line)
            if name == "--flagfile":
                _parse_file(values, Path(value or "").expanduser(), (*parents, path.resolve()))
            else:
                _parse(values, [name if value is None else f"{name}={value}"])
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from error


def _split(line: str) -> tuple[str, str | None]:
    if not (flag := _FLAG_LINE.fullmatch(line)):
        raise InputError(f"'{line}' is not a flag. Write --name=value, or start a comment with #.")
    name, value = flag[1].lower(), flag[2]
    if quoted := _QUOTED.fullmatch(value or ""):
        return name, quoted[1] or quoted[2] or ""
    if _TRAILING.search(value or ""):
        raise InputError(f"'{line}' has more after its value. Give each flag and each comment a line of its own.")
    return name, value


def _parse(values: flags.FlagValues, arguments: list[str]) -> None:
    try:
        _, *strays = values(["", *arguments])
    except flags.UnrecognizedFlagError as error:
        raise InputError(f"there is no flag --{error.flagname}. {suggestion(error.flagname, values)}") from error
    except flags.Error as error:
        raise InputError(re.sub(r"(?<![.?])$", ".", str(error))) from error
    if strays:
        raise InputError(f"'{strays[0]}' is not a flag. Write --name=value.")
