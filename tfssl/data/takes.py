"""A user's recordings, with or without labels, as clips."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tfssl.audio.clips import Clips
from tfssl.audio.recording import PathLike, find_takes
from tfssl.audio.windows import cut_windows
from tfssl.geometry.layout import Layout
from tfssl.scoring.labels import Labels


def recorded_clips(layout: Layout, audio: Sequence[PathLike], labels: Path | None) -> Iterator[Clips]:
    """Every window of every take, in runs of a few seconds. A window has the sources that sound at its centre."""
    takes = find_takes(layout, audio)
    table = Labels.load(labels, layout) if labels else None
    rows = [table and table.of_take(take.names, take.duration_s, alone=len(takes) == 1) for take in takes]
    return (
        Clips(layout, windows, take_rows.sources(times_s) if take_rows else None)
        for take, take_rows in zip(takes, rows, strict=True)
        for times_s, windows in cut_windows(take.blocks())
    )
