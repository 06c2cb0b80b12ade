"""The filter that picks part of a matrix."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase


def selected(parts: Sequence[str], words: Iterable[str]) -> bool:
    """Each word lists shell patterns between commas, of which one must match one of the parts."""
    return all(
        any(fnmatchcase(part, pattern) for part in parts for pattern in word.split(","))
        for word in words
    )
