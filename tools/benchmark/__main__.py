import subprocess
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
    if len(names := sys.argv[1:] or list(PARTS)) > 1:
        # TensorFlow's threads are set once in a process, so each part gets its own.
        for name in names:
            subprocess.run([sys.executable, "-m", "tools.benchmark", name], check=True)
    else:
        pool_tensors()
        with tempfile.TemporaryDirectory() as folder:
            for line in PARTS[names[0]](Path(folder)):
                print(f"{names[0]}: {line}", flush=True)
