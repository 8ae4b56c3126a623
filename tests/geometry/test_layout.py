import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scenes import ROOM, microphones
from tfssl import InputError, Layout
from tfssl.geometry.presets import PRESETS, preset
from tfssl.simulation.layouts import draw_layout
from tfssl.simulation.settings import Scenes

TEXT = """
[area]
x = [0.0, 6.0]
y = [0.0, 4.5]

[[array]]
name = "shelf"
device = "respeaker-usb"
position = [0.3, 2.0]
yaw_deg = 90

[[array]]
name = "desk"
mics = [[0.04, 0, 0], [0, 0.04, 0], [-0.04, 0], [0, -0.04, 0.02]]
position = [4.0, 0.4, 0.8]
yaw_deg = 0
"""


def test_yaw_turns_counter_clockwise():
    shelf = Layout.from_toml(TEXT).arrays[0]
    np.testing.assert_allclose(shelf.offsets[2], (0, 0.032, 0), atol=1e-12)


def test_upside_down_mirrors_y_and_z():
    desk = Layout.from_toml(TEXT + "upside_down = true").arrays[1]
    np.testing.assert_allclose(desk.offsets[[0, 3]], [(0.04, 0, 0), (0, 0.04, -0.02)])


def test_offsets_agree_with_complex_rotation():
    placed = np.concatenate([array.offsets + (*array.position, 0) for array in ROOM.arrays])
    np.testing.assert_allclose(placed, microphones(ROOM))


@given(st.integers(0, 10**6))
def test_layouts_round_trip(seed):
    layout = draw_layout(np.random.default_rng(seed), Scenes(layouts="random"), ROOM)
    again = Layout.from_toml(layout.to_toml())
    assert again.area == layout.area
    assert [array.height for array in again.arrays] == [array.height for array in layout.arrays]
    np.testing.assert_allclose(microphones(again), microphones(layout), atol=1e-9)


@given(st.text(min_size=1).filter(str.strip), st.sampled_from(list(PRESETS)), st.booleans(), st.randoms())
def test_a_lone_preset_with_any_name_and_every_key_round_trips(name, device, upside_down, random):
    array = preset(device, name.strip(), (0, 0), 0.0)
    channels = tuple(random.sample(array.mic_channels, len(array.mics)))
    layout = Layout((dataclasses.replace(array, channels=channels, upside_down=upside_down, input=f"card {name}."),))
    assert Layout.from_toml(layout.to_toml()) == layout


def test_a_file_from_a_windows_editor_is_the_same_layout(tmp_path):
    typed = TEXT.replace("yaw_deg", "Yaw_Deg").replace("respeaker-usb", "ReSpeaker-USB").replace("\n", "\r\n")
    (tmp_path / "salle à manger.toml").write_bytes(typed.encode("utf-8-sig"))
    assert Layout.load(tmp_path / "salle à manger.toml") == Layout.from_toml(TEXT)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("yaw_deg = 90", "yaw_dge = 90", "Did you mean 'yaw_deg'"),
        ("yaw_deg = 90", "", "needs yaw_deg"),
        ("respeaker-usb", "respeaker-ubs", "Did you mean 'respeaker-usb'"),
        ("0.04", "40", "millimetres"),
        ("0.04", "4", "centimetres"),
        ("[0, 0.04, 0]", "[0.04, 0, 0]", "at one point"),
        ("[0.3, 2.0]", "[300, 2000]", "in metres"),
        ("[0.3, 2.0]", "[0,3, 2,0]", "decimal point"),
        ("[0.0, 6.0]", "[0, 600]", "limit is 100 m"),
        ("[0.0, 6.0]", "[6.0, 0.0]", "lower end first"),
        ("[area]\nx = [0.0, 6.0]\ny = [0.0, 4.5]", "", "need an [area]"),
        ('"desk"', '"shelf"', "two arrays are named"),
        ('"desk"', "desk", "not valid TOML"),
        ('"desk"', "“desk”", "plain spaces and quotes"),
    ],
)
def test_a_wrong_layout_names_the_file_and_the_cause(tmp_path, right, wrong, cause):
    (tmp_path / "room.toml").write_text(TEXT.replace(right, wrong))
    with pytest.raises(InputError) as error:
        Layout.load(tmp_path / "room.toml")
    assert "room.toml" in str(error.value)
    assert cause in str(error.value)
