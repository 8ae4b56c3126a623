"""Label tables: where each source was, and when."""

import csv
import dataclasses
import math
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import numpy as np

from tfssl import files
from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import MAX_DISTANCE_M, Layout
from tfssl.scoring.peaks import fold

_DELIMITERS = ",;\t"
_NUMBER_COLUMNS = ("start_s", "end_s", "x", "y", "z", "azimuth_deg", "distance_m")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


@dataclasses.dataclass(frozen=True)
class Label:
    """One source from `start_s` up to `end_s`, at a place as `Clips` holds it. With no place, it marks silence."""

    line: int
    file: str
    start_s: float
    end_s: float
    place: tuple[float, float, float] | None


@dataclasses.dataclass(frozen=True)
class Labels:
    path: Path
    rows: tuple[Label, ...]

    @classmethod
    def load(cls, path: Path, layout: Layout) -> Labels:
        """Reads a CSV table; docs/formats.md describes it."""
        lines = files.read_text(path).splitlines()
        place_columns = ("x", "y") if layout.area else ("azimuth_deg",)
        try:
            first, delimiter, header = _find_header(lines, place_columns)
            table = csv.reader(lines[first + 1 :], delimiter=delimiter, skipinitialspace=True)
            numbered = [(first + 1 + table.line_num, cells) for cells in table if any(cell.strip() for cell in cells)]
            rows = tuple(_label(*row, header, layout, decimal_comma=delimiter != ",") for row in numbered)
            _check_marks(header, numbered)
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}: {error}") from error
        if not rows:
            raise InputError(f"{path} has a header but no rows.")
        return cls(path, rows)

    def of_take(self, names: Sequence[str], duration_s: float, *, alone: bool) -> Labels:
        """The rows for the take whose files are `names`. A take that is not `alone` needs the file column."""
        if not alone and not all(row.file for row in self.rows):
            raise InputError(f"{self.path} needs a file in every row, since there are several takes.")
        rows = tuple(row for row in self.rows if not row.file or any(_same_file(row.file, name) for name in names))
        for row in rows:
            if row.start_s >= duration_s:
                raise InputError(
                    f"{self.path}: line {row.line} starts at {row.start_s:g} s, but {names[0]} ends at "
                    f"{duration_s:.2f} s. Times are in seconds."
                )
        return Labels(self.path, rows)

    def sources(self, times_s: Floats) -> list[Floats]:
        """The sources [source, 3] that sound at each moment of a rising series."""
        found: list[list[tuple[float, float, float]]] = [[] for _ in times_s]
        first, last = times_s[0], times_s[-1]
        for row in self.rows:
            if row.place and row.start_s <= last and row.end_s > first:
                for sources in found[slice(*np.searchsorted(times_s, (row.start_s, row.end_s)))]:
                    sources.append(row.place)
        return [np.reshape(sources, (-1, 3)) for sources in found]


def true_places(sources: Floats, layout: Layout) -> Floats:
    """Sources [source, 3] as a localizer should report them: [source, 2] metres, or [source, 1] degrees."""
    if layout.area:
        return sources[:, :2]
    array = layout.arrays[0]
    x, y = (sources[:, :2] - array.centre).T
    azimuths = np.degrees(np.arctan2(y, x))[:, None] % 360
    return azimuths if (line_angle := array.line_angle) is None else fold(azimuths, line_angle)


def _find_header(lines: list[str], place_columns: tuple[str, ...]) -> tuple[int, str, list[str]]:
    """The first line that names the place columns, which may come below a title: its index, delimiter and names."""
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            names = ["_".join(name.lower().split()) for name in next(csv.reader([line], delimiter=delimiter), [])]
            if set(place_columns) <= set(names):
                _check_header(names)
                return index, delimiter, names
    kind = "an area" if len(place_columns) == 2 else "no area"
    raise InputError(f"a layout with {kind} needs a header with the columns start_s,end_s,{','.join(place_columns)}.")


def _check_header(names: list[str]) -> None:
    for name in ("file", *_NUMBER_COLUMNS):
        if names.count(name) > 1:
            raise InputError(f"the header has the column {name} twice.")
    # Without times a row covers its whole take, so misspelt time columns must not pass for none.
    timed = any(re.search(r"(?<![a-z])t?(start|end|begin|stop|time|onset)", name) for name in names)
    if (timed or "file" not in names) and not {"start_s", "end_s"} <= set(names):
        raise InputError(f"the header needs the columns start_s and end_s; it has {', '.join(filter(None, names))}.")


def _check_marks(header: list[str], numbered: list[tuple[int, list[str]]]) -> None:
    """Where a table's numbers have both points and commas, one of them may be grouping thousands."""
    numbers = [
        (line, cell.strip())
        for line, cells in numbered
        for name, cell in zip(header, cells, strict=False)
        if name in _NUMBER_COLUMNS
    ]
    if all(any(mark in text for _, text in numbers) for mark in ".,"):
        for line, text in numbers:
            if _MAYBE_THOUSANDS.fullmatch(text):
                raise InputError(f"line {line} has '{text}', which may mean thousands. Use one decimal mark only.")


def _label(line: int, cells: list[str], header: list[str], layout: Layout, *, decimal_comma: bool) -> Label:
    if any(cell.strip() for cell in cells[len(header) :]):
        raise InputError(f"line {line} has more cells than the header. Write numbers with a decimal point.")
    if len(cells) <= header.index("y" if layout.area else "azimuth_deg"):
        raise InputError(f"line {line} ends before its place. To mark silence, leave those cells empty.")
    row = {name: cell.strip() for name, cell in zip(header, cells, strict=False)}

    def number(name: str) -> float:
        text = row.get(name, "")
        try:
            value = float(text.replace(",", ".") if decimal_comma else text)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"line {line} needs a number for {name}, not '{text}'.")
        return value

    start_s, end_s = (number("start_s"), number("end_s")) if "start_s" in header else (0.0, math.inf)
    if not 0 <= start_s < end_s:
        raise InputError(f"line {line} runs from {start_s:g} to {end_s:g} s; it must start at 0 or later, then end.")
    place = None
    if layout.area and (row.get("x") or row.get("y")):
        place = (number("x"), number("y"), number("z") if row.get("z") else math.nan)
        if np.abs(place[:2] - np.clip(place[:2], layout.area.low, layout.area.high)).max() > MAX_DISTANCE_M:
            raise InputError(f"line {line} is at ({place[0]:g}, {place[1]:g}), far outside the area. Give metres.")
    elif not layout.area and row.get("azimuth_deg"):
        azimuth, (x, y) = math.radians(number("azimuth_deg")), layout.arrays[0].centre
        distance = number("distance_m") if row.get("distance_m") else 1.0
        if not 0 < distance <= MAX_DISTANCE_M:
            raise InputError(f"line {line} needs distance_m above 0 and up to {MAX_DISTANCE_M:g}, not {distance:g}.")
        place = (x + distance * math.cos(azimuth), y + distance * math.sin(azimuth), math.nan)
    return Label(line, row.get("file", ""), start_s, end_s, place)


def _same_file(labelled: str, name: str) -> bool:
    """Whether a table's path, with either kind of slash, is the end of a take's path."""
    parts = PurePosixPath(PureWindowsPath(labelled).as_posix()).parts
    return Path(name).absolute().parts[-len(parts) :] == parts
