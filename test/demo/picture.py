"""Draws the README's picture from a run of real PyTorch on the simulated device: picture.py FILE."""

from __future__ import annotations

import socket
import sys
import tempfile
from html import escape
from pathlib import Path

from demo.record import RECORDINGS, run
from harness.jobs import Site
from harness.screen import HEADLINE, TEXT_COLUMN, WIDTH, passages

RECORDING = RECORDINGS["assertion"]
CHARACTER_WIDTH, LINE_HEIGHT, MARGIN = 8.4, 19, 16
STYLE = """\
text { font: 14px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #e6e6e6; white-space: pre }
.headline { fill: #ff7b72; font-weight: bold }
.label { fill: #56d4dd }"""


def report_lines() -> list[str]:
    """The verdict as the job printed it, without the names of this host and of the job's folder."""
    with tempfile.TemporaryDirectory() as folder:
        stderr = run(Site(Path(folder)), RECORDING).replace(f"{folder}/", "")
    host = socket.gethostname()
    return passages(stderr.replace(f" on {host},", " on node1,").replace(f"/{host}-", "/node1-"))[0]


def coloured(line: str) -> str:
    """As on a terminal."""
    if line.startswith(HEADLINE):
        return f'<tspan class="headline">{escape(line)}</tspan>'
    if line.startswith(" "):
        return f'<tspan class="label">{escape(line[:TEXT_COLUMN])}</tspan>{escape(line[TEXT_COLUMN:])}'
    return escape(line)


def drawing(lines: list[str]) -> str:
    width = round(WIDTH * CHARACTER_WIDTH) + 2 * MARGIN
    height = len(lines) * LINE_HEIGHT + 2 * MARGIN
    rows = "".join(
        f'<text x="{MARGIN}" y="{MARGIN + number * LINE_HEIGHT - 5}">{coloured(line)}</text>\n'
        for number, line in enumerate(lines, 1)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" xml:space="preserve">\n<style>\n{STYLE}\n</style>\n'
        f'<rect width="100%" height="100%" rx="6" fill="#161b22"/>\n{rows}</svg>\n'
    )


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(
        drawing([f"$ cutriage run -- python {RECORDING.arguments}", *report_lines()])
    )
