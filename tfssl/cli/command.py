"""Running a command: flags in, and either its work or one message out."""

import logging
import os
import signal
import sys
import textwrap
from collections.abc import Callable, Sequence

from absl import flags

from tfssl.cli.flagfiles import parse_arguments
from tfssl.errors import InputError
from tfssl.runtime import own_process

type Step = Callable[[flags.FlagValues], None]


def run(summary: str | None, define: Step, main: Step, arguments: Sequence[str] | None = None) -> int:
    """Parses the flags that `define` declares, calls `main`, and returns the exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    own_process()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logger, messages = logging.getLogger("tfssl"), logging.StreamHandler()
    logger.setLevel(logging.INFO)
    logger.addHandler(messages)
    logger.propagate = False

    values = flags.FlagValues()
    define(values)
    try:
        if {"--help", "-h", "--helpfull"} & set(arguments):
            print(_help(summary or "", values))
        else:
            parse_arguments(values, arguments)
            main(values)
        sys.stdout.flush()
        return 0
    except BrokenPipeError:
        # The reader has all it wants. Python would otherwise complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return 128 + signal.SIGINT
    finally:
        logger.removeHandler(messages)
        logger.propagate = True


def _help(summary: str, values: flags.FlagValues) -> str:
    entries = [(name, values[name].help, values[name].default_unparsed) for name in values]
    entries.append(("flagfile", "A file of flags, one --name=value a line. Later flags override earlier ones.", None))
    lines = [
        f"  --{name}{f'={default}' if default else ''}\n{textwrap.indent(textwrap.fill(text, 94), ' ' * 6)}"
        for name, text, default in entries
    ]
    return "\n".join([summary.strip(), "", "Flags, with their defaults:", *lines])
