"""Reads what cutriage prints for a person."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

WIDTH = 100
HEIGHT = 24
TEXT_COLUMN = 14
HEADLINE = "cutriage: "
# What is pasted is never broken, so it may be wider than the screen.
PASTED = re.compile(r"\S*/\S*.*|\b(cutriage \w+|cuda-gdb|compute-sanitizer) .*")


def unwrapped(text: str) -> str:
    """With each headline and each row on one line."""
    return re.sub(r"\n( {10}| {16})(?=\S)", " ", text)


def passages(text: str) -> list[list[str]]:
    """Each headline with its rows, without the job's own lines."""
    return [found.splitlines() for found in re.findall(rf"^{HEADLINE}.*\n(?:  .*\n)*", text, re.MULTILINE)]


def rows(text: str, label: str) -> list[str]:
    """All the rows that stand under a label, wherever it is."""
    found = []
    current = ""
    for passage in passages(unwrapped(text)):
        for line in passage[1:]:
            current = line[:TEXT_COLUMN].strip() or current
            if current == label:
                found.append(line[TEXT_COLUMN:])
    return found


def width(line: str) -> int:
    spacing = [character for character in line if not unicodedata.combining(character)]
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def is_too_wide(line: str) -> bool:
    return width(line) > WIDTH and not PASTED.fullmatch(line[TEXT_COLUMN:].strip())


def layout_faults(text: str, height: int = HEIGHT) -> Iterator[str]:
    """A headline with no rows may be the library's own line, which has no layout."""
    for passage in passages(text):
        if len(passage) > height:
            yield f"{len(passage)} lines do not fit a screen: {passage[0]}"
        if len(passage) > 1:
            yield from (f"too wide: {line}" for line in passage if is_too_wide(line))
