"""Scores as a table for the terminal."""

from collections.abc import Mapping

_COLUMNS = {"f1": "F1", "precision": "precision", "recall": "recall", "rmse": "RMSE", "threshold": "threshold"}


def score_table(rows: Mapping[str, Mapping[str, float | None]]) -> str:
    width = max(map(len, rows))
    lines = [" " * width + "".join(f"{title:>11}" for title in _COLUMNS.values())]
    for name, scores in rows.items():
        cells = ("-" if scores[column] is None else f"{scores[column]:.3f}" for column in _COLUMNS)
        lines.append(f"{name:<{width}}" + "".join(f"{cell:>11}" for cell in cells))
    return "\n".join(lines)
