import sys
import tempfile
from pathlib import Path

from tfssl.runtime import pool_tensors
from tools.benchmark import adapting, commands, localizing, simulating, training

PARTS = {
    "simulate": simulating.against_a_plain_loop,
    "input": training.input_pipeline,
    "localize": localizing.against_pyroomacoustics,
    "stream": localizing.latency,
    "growth": localizing.growth,
    "takes": commands.on_takes,
    "records": commands.on_records,
    "entropy": adapting.one_utterance,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()}. Choose from: {', '.join(PARTS)}.")
    pool_tensors()
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            for line in PARTS[name](Path(folder)):
                print(f"{name}: {line}", flush=True)
