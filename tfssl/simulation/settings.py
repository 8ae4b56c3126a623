"""What the simulator draws its scenes from."""

import dataclasses
from pathlib import Path

from tfssl import files
from tfssl.geometry.layout import MAX_ARRAYS
from tfssl.settings import Range, Settings, checksum, setting

NONE = Range(0.0, 0.0)


@dataclasses.dataclass(frozen=True)
class Scenes(Settings):
    """A family of rooms, devices and sources. The defaults are Le Moing's TrainS: no echoes and little noise."""

    layouts: str = setting(
        "fixed",
        "fixed: the given layout. moved: its devices at new poses in each room. random: new devices and areas too.",
        choices=("fixed", "moved", "random"),
    )
    array_counts: tuple[int, ...] = setting(
        (2, 3, 4), "Numbers of arrays that random layouts draw from.", least=1, most=MAX_ARRAYS
    )
    wide_share: float = setting(0.0, "Share of random layouts whose arrays are 0.4 to 1.9 m across.", most=1)
    examples_per_room: int = setting(250, "Examples that reuse one room's responses; a shard.", least=1, most=2000)
    places_per_room: int = setting(32, "Source places that have a response in each room.", least=1, most=500)
    site_seed: int | None = setting(None, "Makes every room the same room, with the same device faults.")

    responses: str = setting("", "A folder or table of measured responses, in place of simulated rooms.")
    rt60_s: Range = setting(NONE, "Reverberation time; 0 has no echoes.", most=3)
    echo_free_share: float = setting(0.0, "Share of rooms that have no echoes, whatever rt60_s says.", most=1)
    wall_margin_m: Range = setting(Range(0.2, 0.2), "From the area and the arrays to each wall.", least=0.01, most=20)
    ceiling_m: Range = setting(Range(2.8, 2.8), "Height of the room.", least=2, most=20)
    irregular_share: float = setting(
        0.0, "Share of rooms with unlike walls, scattered echoes and sources that face one way.", most=1
    )
    beaming_share: float = setting(
        0.0, "Share of rooms where sources beam their treble, often at an array, and walls dull it.", most=1
    )

    sounds: str = setting("", "A folder of sounds for the sources to play, in place of the built-in synthesiser.")
    source_counts: tuple[int, ...] = setting((1, 2), "Numbers of sources to draw from; repeats add weight.", most=8)
    pause_share: float = setting(0.0, "Share of examples cut from a sound's pause, which count as silence.", most=1)
    source_spacing_m: Range = setting(Range(2.0, 2.0), "Least distance between simultaneous sources.")
    source_clearance_m: float = setting(0.5, "Least distance on the plan from a source to an array.", least=0.1)
    source_height_m: Range = setting(Range(1.2, 1.2), "Height of the sources.", least=0.05, most=19)
    source_level_db: Range = setting(Range(-3.0, 3.0), "Level of each source.", least=-60, most=60)

    snr_db: Range = setting(Range(30.0, 40.0), "Signal-to-noise ratio over all microphones.", least=-30, most=120)
    diffuse_noise_share: float = setting(0.0, "Share of examples whose noise is mostly diffuse or a hum.", most=1)
    fan_db: Range = setting(
        Range(-99.0, -99.0), "Level of a steady, unlabelled source; -99 for none.", least=-99, most=20
    )
    band_limited_share: float = setting(0.0, "Share of rooms recorded with less than the full band.", most=1)
    quiet_share: float = setting(0.0, "Share of examples so quiet that 16-bit rounding shows.", most=1)

    faulty_share: float = setting(1.0, "Share of rooms whose devices have the five errors below.", most=1)
    gain_error_db: Range = setting(NONE, "Size of each microphone's smooth error of gain.", most=20)
    phase_error_deg: Range = setting(NONE, "Size of each microphone's smooth error of phase.", most=180)
    yaw_error_deg: Range = setting(NONE, "Size of the error in each array's stated yaw.", most=180)
    position_error_m: Range = setting(NONE, "Size of the error in each array's stated position.", most=0.5)
    spacing_error: Range = setting(NONE, "Size of the relative error in each array's stated size.", most=0.5)
    shadow_db: Range = setting(NONE, "Treble that a device's body takes from the microphones on its far side.", most=40)
    shadow_share: float = setting(1.0, "Share of rooms whose devices have such a body, if shadow_db is set.", most=1)
    deaf_share: float = setting(0.0, "Share of rooms where one microphone gives only noise.", most=1)
    unsynchronised_share: float = setting(0.0, "Share of rooms where each array has its own lag and gain.", most=1)

    @property
    def file_sizes(self) -> list[tuple[str, int]]:
        """The files that `sounds` and `responses` name, to notice when they change."""
        named = [Path(each) for each in (self.sounds, self.responses) if each]
        paths = [file for path in named for file in (sorted(path.rglob("*")) if path.is_dir() else [path])]
        return [(path.name, path.stat().st_size) for path in paths if path.is_file()]

    @property
    def tables(self) -> list[str]:
        """The text of the table of `responses`, whose size can stay while its places change."""
        return [files.read_text(table_file(Path(self.responses)))] if self.responses else []

    def checksum(self, *more: object) -> str:
        """A short name for whatever these scenes, the files that they name and further values make."""
        return checksum(self, *more, *self.file_sizes, *self.tables)


def table_file(responses: Path) -> Path:
    return responses / "labels.csv" if responses.is_dir() else responses


STAND_IN = Scenes(
    site_seed=0,
    rt60_s=Range(0.3, 0.3),
    snr_db=Range(15.0, 30.0),
    gain_error_db=Range(1.0, 1.0),
    phase_error_deg=Range(15.0, 15.0),
)
"""One simulated room with imperfect microphones, which stands in for a real target domain."""
