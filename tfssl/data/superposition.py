"""Le Moing's way to label real sound (section 4.1): record one source at a time, then add the recordings."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.spatial.distance import cdist

from tfssl.audio.clips import Clips
from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.settings import Range, Settings, setting
from tfssl.simulation.acoustics import spaced_places

GROUPS = 10
_SHARD_EXAMPLES = 250


@dataclasses.dataclass(frozen=True)
class Mixing(Settings):
    superpose: int = setting(0, "Makes this many examples by adding labelled windows that have one source each.")
    source_counts: tuple[int, ...] = setting((1, 2), "Numbers of sources to superpose.", least=1, most=8)
    source_spacing_m: float = setting(2.0, "Least distance between superposed sources; directions lie 1 m out.")
    source_level_db: Range = setting(Range(-3.0, 3.0), "Gain of each superposed window.", least=-60, most=60)
    seed: int = setting(0, "Seeds the superposition.")


def superposed(read: Callable[[], Iterable[Clips]], mixing: Mixing) -> Iterator[tuple[int, Clips]]:
    """Mixtures of the one-source windows that `read` gives, as shards with their groups.

    Each place's windows are cut into `GROUPS` stretches, and a group mixes only its own. Held-out groups therefore
    share no sound with the rest. `read` is called again for each group, so that only one is in memory.
    """
    rng, dealt = np.random.default_rng(mixing.seed), _deal(read())
    for group, total in enumerate(_shares(mixing.superpose, GROUPS)):
        if total:
            pool = _pool(read(), dealt == group)
            for examples in _shares(total, -(-total // _SHARD_EXAMPLES)):
                yield group, _mixed(rng, pool, examples, mixing)


def _shares(total: int, parts: int) -> list[int]:
    return [(total + part) // parts for part in reversed(range(parts))]


def _deal(runs: Iterable[Clips]) -> np.ndarray:
    """The group [window] of each window that has one source, and -1 for the others."""
    at_place = collections.defaultdict(list)
    windows = [sources for run in runs for sources in run.sources or ()]
    for index, sources in enumerate(windows):
        if len(sources) == 1:
            at_place[tuple(sources[0, :2])].append(index)
    dealt = np.full(len(windows), -1)
    for turn, indices in enumerate(at_place.values()):
        dealt[indices] = (np.arange(len(indices)) * GROUPS // len(indices) + turn) % GROUPS
    if len(set(dealt) - {-1}) < GROUPS:
        raise InputError(f"superposition needs {GROUPS} windows or more whose labels name exactly one source.")
    return dealt


def _pool(runs: Iterable[Clips], wanted: np.ndarray) -> Clips:
    audio, sources, start = [], [], 0
    for run in runs:
        chosen, start = np.flatnonzero(wanted[start : start + len(run)]), start + len(run)
        audio.append(run.audio[chosen])
        sources += [(run.sources or [])[index] for index in chosen]
    return Clips(run.layout, np.concatenate(audio), sources)


def _mixed(rng: np.random.Generator, pool: Clips, examples: int, mixing: Mixing) -> Clips:
    labels: Floats = np.concatenate(pool.sources or [])
    places, place_of = np.unique(labels[:, :2], axis=0, return_inverse=True)
    gaps, audio, sources = cdist(places, places), [], []
    for count in rng.choice(mixing.source_counts, examples):
        tries = (spaced_places(rng, gaps, count, mixing.source_spacing_m) for _ in range(200))
        if not (chosen := next(filter(None, tries), None)):
            raise InputError(
                f"the labels have no {count} places that are {mixing.source_spacing_m:g} m apart in each tenth of "
                "the sound. Lower source_spacing_m or source_counts, or record each place for 2 s or more."
            )
        windows = [rng.choice(np.flatnonzero(place_of == place)) for place in chosen]
        gains = 10 ** (mixing.source_level_db.draw(rng, count).astype(np.float32) / 20)
        audio.append(np.tensordot(gains, pool.audio[windows], 1))
        sources.append(labels[windows])
    return Clips(pool.layout, np.stack(audio), sources)
