"""A layout and its sound as the padded arrays that models take."""

from collections.abc import Sequence

import numpy as np

from tfssl.conventions import Floats
from tfssl.errors import InputError
from tfssl.geometry.layout import Layout


def geometry_tensors(layout: Layout) -> dict[str, Floats]:
    """A layout as float32 arrays, padded to its largest array.

    Returns:
        mics: [array, mic, 3] about each array's centre, in its own frame.
        mic_mask: [array, mic], 1 for a microphone and 0 for padding.
        poses: [array, 3], the centre's (x, y) and the yaw.
        heights: [array], 0 where unknown.
        area: [2, 2], the low and the high corner; zeros for directions only.
    """
    mics = [array.mounted_mics - array.mounted_mics.mean(axis=0) for array in layout.arrays]
    tensors = {
        "mics": by_array(np.concatenate(mics), layout),
        "mic_mask": by_array(np.ones((layout.mic_count, 1)), layout)[..., 0],
        "poses": [(*array.centre, array.yaw) for array in layout.arrays],
        "heights": [array.height or 0 for array in layout.arrays],
        "area": [layout.area.low, layout.area.high] if layout.area else np.zeros((2, 2)),
    }
    return {name: np.asarray(value, np.float32) for name, value in tensors.items()}


def by_array(values: np.ndarray, layout: Layout) -> np.ndarray:
    """Regroups [..., mic, value] over all microphones as [..., array, mic, value], padded with zeros."""
    counts = [len(array.mics) for array in layout.arrays]
    shape = (*values.shape[:-2], len(counts), max(counts), values.shape[-1])
    if min(counts) == max(counts):
        return values.reshape(shape)
    grouped = np.zeros(shape, values.dtype)
    for index, (mics, count) in enumerate(zip(layout.mic_slices, counts, strict=True)):
        grouped[..., index, :count, :] = values[..., mics, :]
    return grouped


def require_same_geometry(
    served: Sequence[Layout], name: str, other: Layout, other_name: str, aspects: tuple[str, ...]
) -> None:
    """Refuses a layout that differs from each served one in any of these aspects: "mics", "poses" or "area"."""
    differences = [_difference(layout, other, aspects) for layout in served]
    if all(differences):
        raise InputError(
            f"{name} and {other_name} differ in their {differences[-1]}, and such a model serves one layout only. "
            f"The first has {_describe(served[-1])}; the second has {_describe(other)}. "
            "Use one layout throughout, or the shipped model, which serves any."
        )


def _difference(first: Layout, second: Layout, aspects: tuple[str, ...]) -> str | None:
    tensors = geometry_tensors(first), geometry_tensors(second)
    for key in aspects:
        ours, theirs = (each[key] for each in tensors)
        if ours.shape == theirs.shape and key == "poses":
            ours[:, 2] += 2 * np.pi * np.round((theirs - ours)[:, 2] / (2 * np.pi))
        if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=1e-3):
            return key
    return None


def _describe(layout: Layout) -> str:
    arrays = [
        f"{array.device or f'{len(array.mics)} microphones'} at ({array.position[0]:g}, {array.position[1]:g}) "
        f"facing {np.degrees(array.yaw):g} degrees"
        for array in layout.arrays
    ]
    return " and ".join(arrays) + (f", in x {list(layout.area.x)}, y {list(layout.area.y)}" if layout.area else "")
