"""A table for the terminal."""

from collections.abc import Sequence


def format_table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Pads the columns. `alignments` has a "<" or a ">" for each."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join(
            f"{text:{side}{width}}" for text, side, width in zip(row, alignments, widths)
        ).rstrip()
        for row in rows
    )
