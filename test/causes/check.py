"""Fails unless the tests have reached every statement in verdict/ that names a cause or concludes.

It reads the line counts that gcc's --coverage left. Rows of tables are data, and have no counts.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.paths import ROOT

COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
DIRECTIVE = re.compile(r"^#(?:.*\\\n)*.*", re.MULTILINE)
TABLE = re.compile(r"\w\[\w*\] = \{.*?\};", re.DOTALL)
FUNCTION_BODY = re.compile(r"^\{\n.*?^\}", re.DOTALL | re.MULTILINE)
# To ask for a cause is not to name one.
QUESTION = re.compile(r"(?:[=!]=|\bcase)\s*CAUSE_\w+|\bCAUSE_\w+\s*[=!]=|\bCAUSE_COUNT\b")
NAMING = re.compile(r"\bCAUSE_\w+|\bconclude\(")
# clang-format puts the body of an `if` or a loop on a line of its own, after a ")" or an "else".
STATEMENT_START = re.compile(r"[;{}]|[):]\n|\belse\n")
CONDITION = re.compile(r"\?|&&|\|\|")


@dataclass(frozen=True)
class Place:
    first_line: int  # of its statement
    line: int
    is_conditional: bool  # its line can run without it


def blank(pattern: re.Pattern[str], code: str) -> str:
    """Keeps every other character where it is."""
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), code)


def find_places(source: str) -> Iterator[Place]:
    code = source
    for pattern in (COMMENT_OR_LITERAL, DIRECTIVE, TABLE, QUESTION):
        code = blank(pattern, code)
    code = re.sub(r" +$", "", code, flags=re.MULTILINE)
    for body in FUNCTION_BODY.finditer(code):
        by_statement: dict[int, Place] = {}
        for naming in NAMING.finditer(code, body.start(), body.end()):
            start = max(mark.end() for mark in STATEMENT_START.finditer(code, body.start(), naming.start()))
            before = code[start : naming.start()].lstrip()
            line = code.count("\n", 0, naming.start()) + 1
            by_statement[start] = Place(line - before.count("\n"), line, bool(CONDITION.search(before)))
        yield from by_statement.values()


def complaint(place: Place, counts: Mapping[int, int]) -> str | None:
    if place.is_conditional:
        return "give this cause a statement of its own, so that its line tells whether it was reached"
    if not any(counts.get(line) for line in range(place.first_line, place.line + 1)):
        return "no test reaches this"
    return None


def read_counts(objects: Path, source: Path) -> dict[int, int]:
    command = ["gcov", "--json-format", "--stdout", str(objects / source.with_suffix(".o"))]
    report = json.loads(subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout)
    return {
        line["line_number"]: line["count"]
        for file in report["files"]
        if file["file"] == str(source)
        for line in file["lines"]
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "objects", type=Path, help="the folder of the objects that were built with --coverage"
    )
    objects = parser.parse_args().objects.resolve()
    total = faults = 0
    for path in sorted(ROOT.glob("verdict/**/*.c")):
        source, text = path.relative_to(ROOT), path.read_text()
        places = list(find_places(text))
        counts = read_counts(objects, source) if places else {}
        total += len(places)
        for place in places:
            if fault := complaint(place, counts):
                faults += 1
                print(f"{source}:{place.line}: {fault}: {text.splitlines()[place.line - 1].strip()}")
    print(f"Tests reach {total - faults} of the {total} places that name a cause.")
    return 1 if faults or not total else 0


if __name__ == "__main__":
    sys.exit(main())
