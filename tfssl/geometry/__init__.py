"""Where things are: arrays, areas, layouts, device presets and grids."""
