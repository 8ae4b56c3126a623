"""Labelled sound without a microphone: source sounds, rooms, device faults and scenes."""
