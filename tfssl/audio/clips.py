"""Windows of sound at one layout: what the simulator makes, records store and models hear."""

import dataclasses

from tfssl.conventions import Floats
from tfssl.geometry.layout import Layout


@dataclasses.dataclass(frozen=True)
class Clips:
    """Windows heard at one layout.

    Attributes:
        audio: [window, mic, sample] at the working rate, with the arrays' microphones in the layout's order.
        sources: For each window, its sources [source, 3] in the room frame; None if unlabelled. An unknown height is
            NaN. A source known only by its direction lies 1 m from the array.
    """

    layout: Layout
    audio: Floats
    sources: list[Floats] | None = None

    def __len__(self) -> int:
        return len(self.audio)

    def __getitem__(self, windows: slice) -> Clips:
        return Clips(self.layout, self.audio[windows], None if self.sources is None else self.sources[windows])

    def at_first_arrays(self, count: int = 1, *, area: bool = False) -> Clips:
        """The same windows as fewer arrays hear them; by default, as a task of directions."""
        layout = Layout(self.layout.arrays[:count], self.layout.area if area else None)
        return Clips(layout, self.audio[:, : layout.mic_count], self.sources)
