"""A user's recordings, with or without labels, as clips."""

import collections
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from tfssl.audio.clips import Clips
from tfssl.audio.recording import PathLike, Recording, find_takes
from tfssl.audio.windows import cut_windows
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.scoring.labels import Labels

_log = logging.getLogger(__name__)


def recorded_clips(layout: Layout, audio: Sequence[PathLike], labels: Path | None) -> Iterator[Clips]:
    """Every window of every take, in runs of a few seconds. A window has the sources that sound at its centre."""
    return take_clips(layout, find_takes(layout, audio), labels, every_take=True)


def take_clips(layout: Layout, takes: Sequence[Recording], labels: Path | None, *, every_take: bool) -> Iterator[Clips]:
    """Labels must have rows for `every_take`, or else for one at least."""
    table = Labels.load(labels, layout) if labels else None
    rows = [table and table.of_take(take.names, take.duration_s, alone=len(takes) == 1) for take in takes]
    uses = collections.Counter(row for own in rows if own for row in own.rows)
    for row in table.rows if table else ():
        if uses[row] > 1:
            raise InputError(f"{labels}: the file on line {row.line} fits several takes. Give more of its path.")
    if table and (unused := [row for row in table.rows if not uses[row]]) and uses:
        _log.warning("%s: %d rows name no given take, from line %d on.", labels, len(unused), unused[0].line)
    bare = [take for take, own in zip(takes, rows, strict=True) if own and not own.rows]
    if len(bare) >= (1 if every_take else len(takes)):
        raise InputError(
            f"{labels} has no row for {bare[0].names[0]}. Check its file column; a row with no place marks silence."
        )
    return (
        Clips(layout, windows, take_rows.sources(times_s) if take_rows else None)
        for take, take_rows in zip(takes, rows, strict=True)
        for times_s, windows in cut_windows(take.blocks())
    )
