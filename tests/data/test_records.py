import itertools
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.scenes import RATE, ROOM, WINDOW, bursts, microphones
from tfssl import InputError
from tfssl.audio.clips import Clips
from tfssl.data.manifest import Records
from tfssl.data.pipeline import read_clips, training_batches
from tfssl.data.superposition import Mixing, superposed
from tfssl.data.writing import cached_records, simulate_records, write_records
from tfssl.layers.stft import Stft
from tfssl.simulation.layouts import draw_layout
from tfssl.simulation.settings import Scenes


def numbered_clips(first, count):
    """Noise whose sources' x is the example's number."""
    rng = np.random.default_rng(first)
    audio = rng.standard_normal((count, 10, WINDOW), np.float32) * np.logspace(-6, 0, 10, dtype=np.float32)[:, None]
    return Clips(ROOM, audio, [np.full((1 + index % 2, 3), index, float) for index in range(first, first + count)])


@pytest.fixture
def records(tmp_path):
    return write_records(tmp_path / "records", enumerate(numbered_clips(first, 8) for first in (0, 8, 16)))


def batches(records, count, **options):
    options = {"layouts": 2, "windows": 4, "seed": (0,)} | options
    return list(training_batches(records, Stft(256, 256), **options).take(count).as_numpy_iterator())


def numbers(batches):
    return [int(number) for batch in batches for number in batch["sources"][:, :, 0, 0].ravel()]


def test_records_round_trip_at_any_level(records):
    written, read = numbered_clips(8, 8), list(read_clips(Records.open(records.folder)))[1]
    assert read.layout.to_toml() == ROOM.to_toml()
    assert (np.abs(read.audio - written.audio).max(axis=-1) < 1e-4 * written.audio.std(axis=-1)).all()
    assert [each.tolist() for each in read.sources] == [each.tolist() for each in written.sources]


@given(st.integers(0, 10**6), st.booleans())
def test_records_of_any_layout_round_trip(tmp_path_factory, seed, labelled):
    rng = np.random.default_rng(seed)
    layout = draw_layout(rng, Scenes(layouts="random", array_counts=(1, 2, 5)), ROOM)
    sources = [rng.uniform(0, 3, (rng.integers(4), 3)) for _ in range(3)] if labelled else None
    written = Clips(layout, rng.standard_normal((3, layout.mic_count, WINDOW), np.float32), sources)
    (read,) = read_clips(write_records(tmp_path_factory.mktemp("records"), [(0, written)]))
    np.testing.assert_allclose(microphones(read.layout), microphones(layout), atol=1e-9)
    np.testing.assert_allclose(read.audio, written.audio, atol=1e-4)
    assert (read.sources is not None) == labelled
    for ours, theirs in zip(read.sources or [], sources or [], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_an_epoch_has_every_example_once_and_the_next_has_another_order(records):
    first, second = np.reshape(numbers(batches(records, 6)), (2, -1)).tolist()
    assert sorted(first) == sorted(second) == list(range(24))
    assert first != second


def test_a_batch_depends_only_on_the_seed_and_the_step(records):
    assert numbers(batches(records, 8)[4:]) == numbers(batches(records, 4, first_step=4))
    assert numbers(batches(records, 4)) != numbers(batches(records, 4, seed=(1,)))


def test_batches_mask_padding_and_can_leave_labels_out(records):
    (batch,) = batches(records, 1, labels=False)
    assert batch["mic_mask"][0].sum(axis=1).tolist() == [4, 6]
    assert (batch["spectra"].any(axis=(1, 4, 5, 6)) == batch["mic_mask"]).all()
    assert not {"sources", "source_mask"} & set(batch)


def test_the_number_of_workers_changes_no_byte(tmp_path):
    scenes = Scenes(layouts="random", examples_per_room=2, places_per_room=8)
    alone, shared = (
        simulate_records(tmp_path / str(n), scenes, ROOM, examples=7, seed=(3,), workers=n) for n in (1, 2)
    )
    assert [path.read_bytes() for path in alone.paths] == [path.read_bytes() for path in shared.paths]
    assert len({shard.crc32 for shard in alone.shards}) == 4


def test_cached_records_are_made_anew_once_their_sounds_change(tmp_path):
    def cached():
        scenes = Scenes(sounds=str(tmp_path / "sounds"), places_per_room=8)
        return cached_records(tmp_path / "cache", scenes, ROOM, examples=2, seed=(0,))

    (tmp_path / "sounds").mkdir()
    soundfile.write(tmp_path / "sounds" / "a.wav", 0.01 * bursts(np.random.default_rng(0), 3 * RATE), RATE)
    first = cached()
    assert cached() == first
    soundfile.write(tmp_path / "sounds" / "a.wav", 0.01 * bursts(np.random.default_rng(1), 4 * RATE), RATE)
    assert cached().shards[0].crc32 != first.shards[0].crc32


def test_memory_does_not_grow_with_the_number_of_rooms(tmp_path):
    scenes, peaks = Scenes(layouts="moved", examples_per_room=1, places_per_room=1, source_counts=(0,)), []
    for rooms in (1, 4, 34):
        tracemalloc.start()
        simulate_records(tmp_path / str(rooms), scenes, ROOM, examples=rooms, seed=(0,), workers=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Keeping so much as each room's one window would add 3 MB.
    assert peaks[2] < peaks[1] + 1e6


def test_superposed_splits_share_no_window(tmp_path):
    # Each window is one pulse at its own time, so a mixture shows what it was made from.
    audio = np.eye(90, WINDOW, dtype=np.float32)[:, None].repeat(10, axis=1)
    spots = [(1.0, 1.0, 0), (1.5, 1.0, 0), (5.0, 3.0, 0)]
    take = Clips(ROOM, audio, [np.array([spots[index // 30]]) for index in range(90)])
    records = write_records(tmp_path / "mixed", superposed(lambda: [take[:50], take[50:]], Mixing(superpose=305)))
    used = []
    for part in records.split(60):
        used.append(set())
        for clips in read_clips(part):
            for clip, sources in zip(clips.audio, clips.sources, strict=True):
                windows = np.flatnonzero(clip[0])
                assert sorted(map(tuple, sources)) == [spots[window // 30] for window in windows]
                assert all(abs(a[0] - b[0]) > 2 for a, b in itertools.combinations(sources, 2))
                used[-1] |= set(windows)
    assert records.examples == 305
    assert used[1]
    assert not used[0] & used[1]


def test_superposition_needs_places_far_enough_apart():
    take = Clips(ROOM, np.ones((20, 10, WINDOW), np.float32), [np.ones((1, 3))] * 20)
    with pytest.raises(InputError, match="no 2 places that are 2 m apart"):
        list(superposed(lambda: [take], Mixing(superpose=50)))


def test_a_short_last_shard_is_not_the_whole_held_out_set(tmp_path):
    records = write_records(tmp_path / "records", enumerate(numbered_clips(0, count) for count in (8, 8, 8, 1)))
    assert [part.examples for part in records.split(3)] == [16, 9]
