import dataclasses
import functools

import numpy as np
import pytest
import soundfile

from tests.scenes import RATE, ROOM, THREE, WINDOW, free_field, places, write_take
from tfssl import InputError, Layout, Localizer, adapt, check
from tfssl.adaptation import retraining
from tfssl.adaptation.adapting import fit
from tfssl.adaptation.channel_faults import channel_faults
from tfssl.adaptation.guard import evidence
from tfssl.adaptation.sample import Sample
from tfssl.geometry.presets import preset
from tfssl.inference.loading import load_network

SPOTS = np.random.default_rng(0).uniform((1, 0.9), (5, 3.3), (30, 2))


def changed(layout, index, **changes):
    arrays = list(layout.arrays)
    arrays[index] = dataclasses.replace(arrays[index], **changes)
    return Layout(tuple(arrays), layout.area)


def tour(layout, spots=SPOTS, windows=8):
    return np.concatenate([free_field(layout, [spot], windows, seed) for seed, spot in enumerate(spots)])


def as_windows(audio):
    return audio.reshape(-1, WINDOW, audio.shape[1]).transpose(0, 2, 1)


def with_phase_errors(audio):
    knots = np.random.default_rng(1).normal(0, 0.45, (audio.shape[1], 6)) * [0, 1, 1, 1, 1, 1]
    phases = [np.interp(np.linspace(0, 5, len(audio) // 2 + 1), range(6), each) for each in knots]
    return np.fft.irfft(np.fft.rfft(audio, axis=0) * np.exp(1j * np.transpose(phases)), axis=0).astype(np.float32)


def yaw_errors(found, true):
    return [abs((np.degrees(a.yaw - b.yaw) + 180) % 360 - 180) for a, b in zip(found.arrays, true.arrays, strict=True)]


def test_phases_and_a_yaw_are_put_right_without_labels(run, tmp_path):
    true = changed(THREE, 1, yaw=THREE.arrays[1].yaw + np.radians(20))
    flags = write_take(tmp_path, THREE, with_phase_errors(tour(true)))
    code, report, _ = run(adapt, **flags, output=tmp_path / "adapted")
    assert code == 0
    assert report.count("corrected phases") == 3
    corrected = Layout.load(tmp_path / "adapted" / "layout.toml")
    assert max(yaw_errors(corrected, true)) < 2
    assert (tmp_path / "adapted" / "before_after.png").exists()

    fresh = with_phase_errors(free_field(true, [(2.5, 1.7)], windows=10, seed=99))
    cases = ((THREE, None), (THREE, tmp_path / "adapted"), (corrected, tmp_path / "adapted"))
    before, after, again = (Localizer(*case).localize(fresh, RATE) for case in cases)
    np.testing.assert_allclose(places(after), [(2.5, 1.7)] * 10, atol=0.12)
    assert after == again
    assert min(each.confidence for each in after) > max(each.confidence for each in before)
    with pytest.raises(InputError, match="differ in their poses"):
        Localizer(changed(THREE, 0, position=(1.0, 1.0)), tmp_path / "adapted")
    with pytest.raises(InputError, match="another order of channels in 'shelf'"):
        Localizer(changed(THREE, 0, channels=(2, 1, 3, 4)), tmp_path / "adapted")


@pytest.mark.parametrize(
    ("audio", "reason"),
    [
        (lambda: tour(THREE, windows=4), "no clear gain"),
        (lambda: with_phase_errors(tour(THREE, SPOTS[:1], 100)), "too few directions"),
        (lambda: with_phase_errors(tour(THREE, windows=1)), "under 10 s"),
        (lambda: free_field(THREE, [], 100), "under 10 s"),
    ],
    ids=["sound arrays", "one place", "little sound", "noise"],
)
def test_what_the_sound_cannot_support_is_left_alone(audio, reason):
    network, notes = fit(load_network(None), Sample.of(THREE, as_windows(audio())), "auto")
    assert all(reason in note for note in notes[:3])
    assert network.calibration.corrected == THREE
    assert not network.calibration.filters.any()


@pytest.mark.parametrize(("spots", "mirrored"), [(1, False), (2, True)])
def test_labelled_spots_give_any_yaw_and_two_reveal_a_mirror(run, tmp_path, spots, mirrored):
    true = changed(changed(ROOM, 0, yaw=0.5 + np.radians(135)), 1, yaw=1.0, upside_down=mirrored)
    stood = [(2.0, 2.9), (5.0, 2.0)][:spots]
    labels = [(1.28 * index, 1.28 * (index + 1), *spot) for index, spot in enumerate(stood)]
    flags = write_take(tmp_path, ROOM, tour(true, [*stood, (3.0, 1.9)]), labels)
    _, report, _ = run(adapt, **flags, output=tmp_path / "adapted")
    corrected = Layout.load(tmp_path / "adapted" / "layout.toml")
    assert max(yaw_errors(corrected, true)) < 3
    assert [array.upside_down for array in corrected.arrays] == [False, mirrored]
    assert "0.00 before, 1.00 after" in report


def test_a_wrong_position_is_found_with_labelled_spots_too(run, tmp_path):
    true = changed(THREE, 2, position=(5.0, 3.9))
    labels = [(0, 1.28, *SPOTS[0])]
    run(adapt, **write_take(tmp_path, THREE, tour(true), labels), output=tmp_path / "adapted")
    corrected = Layout.load(tmp_path / "adapted" / "layout.toml")
    np.testing.assert_allclose(
        [each.position for each in corrected.arrays], [a.position for a in true.arrays], atol=0.2
    )


def test_check_does_not_pass_an_array_that_missed_the_spots(run, tmp_path):
    audio = np.concatenate([free_field(ROOM, [], 8), tour(ROOM, windows=2)])
    code, report, _ = run(check, **write_take(tmp_path, ROOM, audio, [(0, 1.28, 2, 2)]))
    assert code == 1
    assert report.count("no steady direction") == 2


def test_entropy_that_does_not_help_is_rolled_back():
    network = load_network(None)
    adapted, (note,) = fit(network, Sample.of(ROOM, as_windows(tour(ROOM, SPOTS[:5]))), "entropy")
    assert adapted is network
    assert note.startswith("Network unchanged")


def test_adversarial_steps_change_a_copy_and_the_guard_takes_back_what_does_not_help(monkeypatch, one_device):
    brief = dataclasses.replace(retraining._ADVERSARIAL, examples=8, held_out_examples=2, steps=2)
    monkeypatch.setattr(retraining, "_ADVERSARIAL", brief)
    monkeypatch.setattr(retraining, "train", functools.partial(retraining.train, strategy=one_device))
    network, sample = load_network(None), Sample.of(ROOM, as_windows(tour(ROOM, SPOTS[:5])))
    adapted = retraining.adversarially(network, sample)
    moves = [np.abs(a - b).max() for a, b in zip(adapted.model.get_weights(), network.model.get_weights(), strict=True)]
    assert 0 < max(moves) < 0.01
    assert retraining.guarded(network, adapted, sample)[0] is network


def test_one_place_is_one_witness():
    assert evidence(np.ones(900), np.zeros(900)) == pytest.approx(1)
    assert evidence(np.ones(900), np.arange(900) % 25) == pytest.approx(5)


def bassy(audio):
    """Real sound is strongest in the bass, where close microphones hear alike."""
    hertz = np.fft.rfftfreq(len(audio), 1 / RATE)[:, None]
    return np.fft.irfft(np.fft.rfft(audio, axis=0) / (1 + hertz / 300) ** 1.5, axis=0)


def put(channel, values):
    def spoil(audio):
        audio[len(audio) - len(values(audio)) :, channel] = values(audio)
        return audio

    return spoil


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (put(5, lambda audio: np.zeros(len(audio))), "microphone 1 (counting from 0) of array 'desk' is dead in 100%"),
        (put(5, lambda audio: np.zeros(len(audio) // 2)), "microphone 1 (counting from 0) of array 'desk' is dead"),
        (put(0, lambda audio: np.random.default_rng(0).normal(0, audio.std(), len(audio))), "gives only noise"),
        (put(2, lambda audio: audio[:, 2].clip(-audio.std(), audio.std())), "of array 'shelf' is clipped"),
        (put(3, lambda audio: audio[:, 1]), "microphone 3 (counting from 0) of array 'shelf' duplicates microphone 1"),
        (
            lambda audio: audio[:, [0, 1, 2, 3, 4, 7, 6, 5, 8, 9]],
            "swapped, 1 with 3; try channels = [0, 3, 2, 1, 4, 5]",
        ),
        (lambda audio: audio[:, [1, 0, 2, 3, 4, 5, 6, 7, 8, 9]], "Array 'shelf': the delays do not fit its geometry"),
    ],
)
def test_check_names_a_channel_fault(run, tmp_path, spoil, fault):
    code, report, _ = run(check, **write_take(tmp_path, ROOM, spoil(bassy(tour(ROOM, windows=2)))))
    assert code == 1
    assert fault in report
    assert len(report.splitlines()) == 2


def test_rotated_channels_show_where_the_geometry_is_no_ring_and_the_advice_mends_them():
    layout = Layout((preset("matrix-voice", "voice", (0, 0), 0),))
    audio = as_windows(np.roll(tour(layout, SPOTS - 2.5, windows=1), 2, axis=1))
    (fault,) = channel_faults(layout, audio)
    assert "rotated" in fault
    assert "channels = [2, 3, 4, 5, 6, 7, 0, 1]" in fault
    assert not channel_faults(layout, audio[:, [2, 3, 4, 5, 6, 7, 0, 1]])


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, None),
        ({"upside_down": True}, "'sill': it is mirrored"),
        ({"yaw": 2.5 + np.pi / 2}, "'sill': it has yaw_deg"),
    ],
)
def test_check_names_a_pose_that_other_arrays_contradict(run, tmp_path, changes, fault):
    code, report, _ = run(check, **write_take(tmp_path, THREE, tour(changed(THREE, 2, **changes))))
    assert code == bool(fault)
    assert (fault or "no fault") in report
    assert len(report.splitlines()) == 2
    assert (tmp_path / "room.check.png").exists()


def test_check_names_a_device_that_started_late(run, tmp_path):
    audio = tour(ROOM, windows=2)
    layout = write_take(tmp_path, ROOM, audio)["layout"]
    soundfile.write(tmp_path / "shelf.wav", audio[:, :4], RATE)
    soundfile.write(tmp_path / "desk.wav", audio[2 * RATE :, 4:], RATE)
    code, report, _ = run(check, f"--audio={tmp_path}/shelf.wav", audio=tmp_path / "desk.wav", layout=layout)
    assert code == 1
    assert "desk.wav starts +2.0" in report
