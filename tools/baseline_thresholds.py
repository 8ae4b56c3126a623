"""Prints the thresholds of `tfssl.models.classical`: those of the best F1 in the shipped model's kind of rooms."""

from pipelines.results import method
from tfssl.inference.evaluation import evaluate
from tfssl.inference.loading import load_model
from tfssl.simulation.layouts import DEFAULT_LAYOUT
from tfssl.simulation.stage import simulate_room

if __name__ == "__main__":
    rooms = [simulate_room(method("steered").source, DEFAULT_LAYOUT, (7, index), 12) for index in range(100)]
    for name in ("srp", "music"):
        cases = (rooms, [clips.at_first_arrays() for clips in rooms])
        print(name, [evaluate(load_model(name), clips)["best"]["threshold"] for clips in cases])
