"""The steered model, whose one set of weights serves any arrays in any area."""
