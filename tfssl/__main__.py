"""Lists the commands."""

import importlib
import sys

VERBS = ("localize", "check", "adapt", "export", "simulate", "prepare", "train", "tune", "evaluate")

if __name__ == "__main__":
    print("Usage: python -m tfssl.VERB [--help] [--name=value ...]\n")
    for verb in VERBS:
        summary = importlib.import_module(f"tfssl.{verb}").__doc__ or ""
        print(f"  {verb:<10}{summary.splitlines()[0]}")
    sys.exit(bool(set(sys.argv[1:]) - {"--help", "-h"}))
