"""Keras layers that are particular to locating sound."""
