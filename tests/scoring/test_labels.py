import numpy as np
import pytest

from tests.scenes import ROOM
from tfssl import InputError
from tfssl.scoring.labels import Labels

CLEAN = "start_s,end_s,x,y\n0,1.5,1.25,2\n1,2,4,3.5\n"


def sources(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    found = Labels.load(tmp_path / "labels.csv", ROOM).sources(np.array([0.5, 1.2, 1.7, 2.5]))
    return [each[:, :2].tolist() for each in found]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.upper(),
        CLEAN.replace("start_s,end_s", "Start s,End s"),
        CLEAN.replace(",", ";").replace("1.25", "1.250"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "Kitchen, Monday\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        'y,note,x,end_s,start_s\n2,"loud, near",1.25,1.5,0\n3.5,,4,2,1',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert sources(tmp_path, text) == [[[1.25, 2]], [[1.25, 2], [4, 3.5]], [[4, 3.5]], []]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace(".", ","), "line 2 has more cells"),
        (CLEAN.replace("x,y", "azimuth_deg,z"), "needs a header"),
        (CLEAN.replace("start_s", "start"), "needs the columns start_s and end_s"),
        ("start_s;end_s;x;y\n0;1.200;1,5;2", "line 2 has '1.200', which may mean thousands"),
        (CLEAN.replace("4,3.5", "400,350"), "Give metres"),
        (CLEAN.replace("1,2,4", "2,1,4"), "line 3 runs from 2 to 1"),
        (CLEAN.replace("3.5", "n/a"), "line 3 needs a number for y"),
    ],
)
def test_a_wrong_table_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"labels.csv.*{cause}"):
        sources(tmp_path, text)
