"""Finds the sources in files, in a WAV stream (--audio=-) or, with no --audio, at the layout's live inputs.

It writes one row for each source in each 0.16 s window. Ctrl-C ends live sound and keeps every output.
"""

import contextlib
import sys
from collections.abc import Iterable
from pathlib import Path

from absl import flags

from tfssl import files
from tfssl.audio.devices import captured
from tfssl.audio.pacing import in_real_time, until_interrupted
from tfssl.audio.recording import Recording
from tfssl.cli import command
from tfssl.cli.flags import (
    audio_paths,
    define_entropy,
    define_model,
    define_recordings,
    model_of,
    path_of,
    required_path,
)
from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference import outputs
from tfssl.inference.detections import columns
from tfssl.inference.localizer import Localizer

_SUFFIXES = {"output": (".csv", ".jsonl"), "page": (".html",), "figure": (".png", ".svg", ".pdf"), "record": (".wav",)}


def define(values: flags.FlagValues) -> None:
    define_recordings(values, labels=False)
    define_model(values)
    flags.DEFINE_string("output", None, "A new .csv or .jsonl file. By default, CSV goes to standard output.", values)
    flags.DEFINE_bool("track", False, "Follow sources from window to window, and add their track numbers.", values)
    flags.DEFINE_string("page", None, "A new .html file that replays the take with its sound.", values)
    flags.DEFINE_integer("serve", None, "Show the room live at this port of 127.0.0.1; 0 for any.", 0, 65535, values)
    flags.DEFINE_string("figure", None, "A new picture of the whole take.", values)
    flags.DEFINE_string("record", None, "A new .wav file of all microphones, for adapt and check.", values)
    flags.DEFINE_float("hop_s", None, "Time from one window to the next. By default, its length.", flag_values=values)
    flags.DEFINE_float("threshold", None, "Least confidence to report. By default, the model's.", flag_values=values)
    define_entropy(values)


def main(values: flags.FlagValues) -> None:
    layout = Layout.load(required_path(values, "layout"))
    paths = {name: path for name in _SUFFIXES if (path := path_of(values, name))}
    for name, path in paths.items():
        files.require_new_file(path, _SUFFIXES[name])
    from_devices = not values.audio and all(array.input for array in layout.arrays)
    live = from_devices or values.audio == ["-"]
    paced = live or values.serve is not None
    if values.entropy and paced:
        raise InputError("--entropy adapts to whole utterances, so it needs files and cannot be served live.")
    recording = None if live else Recording.from_files(layout, audio_paths(values))
    localizer = Localizer(layout, model_of(values), values.hop_s, values.threshold, values.track)
    listener = localizer.listener(recording)

    failure = None
    with contextlib.ExitStack() as stack:
        blocks: Iterable[Floats]
        if recording:
            blocks = until_interrupted(in_real_time(recording.blocks())) if paced else recording.blocks()
        elif from_devices:
            blocks = until_interrupted(stack.enter_context(captured(layout)))
        else:
            # It needs POSIX, which nothing else does.
            from tfssl.audio.piped import piped_blocks

            blocks = until_interrupted(piped_blocks(layout))
        chosen = _open_outputs(stack, values, paths, localizer, live=live)
        heard = ((block, listener.hear(block)) for block in blocks) if paced else listener.hear_stored(blocks)
        try:
            for block, moments in heard:
                for output in chosen:
                    output(block, moments)
        except (InputError, OSError) as error:
            # Live sound cannot be had again, so what came before a failure is kept.
            if not live:
                raise
            failure = error
    if failure:
        raise failure


def _open_outputs(
    stack: contextlib.ExitStack, values: flags.FlagValues, paths: dict[str, Path], localizer: Localizer, *, live: bool
) -> list[outputs.Output]:
    layout, title = localizer.detector.layout, Path(values.layout).stem

    def written(path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path if live else stack.enter_context(files.atomic(path))

    # What is opened first is closed last, so a table that cannot be closed does not cost the pages.
    output, names = paths.get("output"), columns(layout, track=values.track)
    stream = stack.enter_context(written(output).open("w", encoding="utf-8", newline="")) if output else sys.stdout
    contexts = [outputs.live_page(values.serve, layout, title)] if values.serve is not None else []
    if "record" in paths:
        contexts.append(outputs.recording(written(paths["record"]), localizer.layout))
    if "page" in paths:
        contexts.append(outputs.replay_page(paths["page"], layout, title))
    if "figure" in paths:
        contexts.append(outputs.figure(paths["figure"], layout))
    chosen = [stack.enter_context(context) for context in contexts]
    # A reader who has enough rows ends the command, unless it has files to finish.
    spare = (BrokenPipeError,) if paths and not live else ()
    as_json = bool(output and output.suffix.lower() == ".jsonl")
    return [*chosen, outputs.rows(stream, names, as_json=as_json, ignored=spare)]


if __name__ == "__main__":
    sys.exit(command.run(__doc__, define, main))
