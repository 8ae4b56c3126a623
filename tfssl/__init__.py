"""tfssl tells where sounds come from. Importing it does not load TensorFlow."""

from tfssl.errors import InputError
from tfssl.geometry.layout import Layout
from tfssl.inference.detections import Direction, Position
from tfssl.inference.localizer import Localizer

__all__ = ["Direction", "InputError", "Layout", "Localizer", "Position"]
