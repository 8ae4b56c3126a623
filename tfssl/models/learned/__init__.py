"""Le Moing's encoder and decoders, which learn their devices' geometry from examples.

The paper gives no STFT, widths or heatmap size; these are tfssl's own, sized for a CPU.
"""
