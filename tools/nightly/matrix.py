"""Matrix files, and the cells that they spell out."""

import itertools
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from tools.selection import selected

PRIVILEGES = ("root", "user")

Variables = dict[str, str]


@dataclass(frozen=True)
class Workload:
    """Every field but the name and `only` is shell text."""

    name: str
    run: str
    build: str = ""
    rec: str = ""
    ana: str = ""
    each: str = ""
    only: str = ""


@dataclass(frozen=True)
class Cell:
    workload: Workload
    variant: tuple[str, ...]  # compiler and level; empty for a program that is not built here
    variables: Variables
    privilege: str
    each: str = ""

    @property
    def row(self) -> str:
        return f"{self.workload.name}/{self.each}" if self.each else self.workload.name

    @property
    def label(self) -> str:
        return "/".join((self.row, *self.variant, self.privilege))

    def matches(self, words: Iterable[str]) -> bool:
        return selected((self.workload.name, self.each, *self.variant, self.privilege), words)


class Matrix:
    def __init__(self, paths: Sequence[Path]) -> None:
        """Raises ValueError, which names the file and line, or OSError."""
        self.lines: dict[str, dict[str, Variables]] = {"compiler": {}, "level": {}, "workload": {}}
        for path in paths:
            for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
                try:
                    if words := shlex.split(line, comments=True):
                        self._add(words)
                except ValueError as error:
                    raise ValueError(f"{path}:{number}: {error}") from None

    def _add(self, words: list[str]) -> None:
        kind = words[0]
        if kind not in self.lines:
            raise ValueError(f'a line starts with compiler, level or workload, not "{kind}"')
        name = words[1] if len(words) > 1 else ""
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise ValueError(f"a {kind} needs a name of letters, digits and . + - _")
        if name in self.lines[kind]:
            raise ValueError(f"there already is a {kind} {name}")
        settings = dict(map(_setting, words[2:]))
        if kind == "workload":
            _check_workload(settings)
        self.lines[kind][name] = settings

    def _variants(self, workload: Workload) -> list[tuple[tuple[str, ...], Variables]]:
        axes = [self.lines[kind] for kind in ("compiler", "level") if self.lines[kind]]
        axes = axes if workload.build else []
        return [
            (
                names,
                {key: text for axis, name in zip(axes, names) for key, text in axis[name].items()},
            )
            for names in itertools.product(*axes)
        ]

    def cells(self) -> Iterator[Cell]:
        for name, settings in self.lines["workload"].items():
            workload = Workload(name, **settings)
            only = workload.only.split()
            cells = [
                cell
                for variant, variables in self._variants(workload)
                for privilege in PRIVILEGES
                if (cell := Cell(workload, variant, variables, privilege)).matches(only)
            ]
            if not cells:
                raise ValueError(f'workload {name}: only="{workload.only}" leaves it no cell')
            yield from cells


def _setting(word: str) -> tuple[str, str]:
    key, equals, value = word.partition("=")
    if not (key and equals):
        raise ValueError(f'"{word}" is not NAME=VALUE; put a value with blanks in quotes')
    return key, value


def _check_workload(settings: Variables) -> None:
    known = [field.name for field in fields(Workload) if field.name != "name"]
    for key in settings:
        if key not in known:
            raise ValueError(f"a workload has no {key}=, only {', '.join(known)}")
    if not settings.get("run"):
        raise ValueError("a workload needs run=COMMAND")
