"""Sound in: files, channels, resampling and windows."""
