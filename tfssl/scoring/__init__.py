"""From maps to sources, and from sources to scores: peaks, labels, matching and metrics."""
