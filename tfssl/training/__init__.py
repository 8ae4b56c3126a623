"""Making a heatmap model: settings, the training step, checkpoints, TensorBoard and whole runs."""
