"""`%load_ext cutriage`: shows a verdict under the cell in which the failure happened."""

from __future__ import annotations

import sys
from typing import Any

from cutriage import _verdicts

_RERUN = "jupyter execute NOTEBOOK.ipynb"


def _after_cell(result: Any) -> None:
    # IPython passes no result for a cell that was cancelled.
    failed = result is None or not result.success
    text = _verdicts.due("cell", failed=failed, rerun=_RERUN)
    if text:
        print(text, end="", file=sys.stderr, flush=True)


def start(shell: Any) -> None:
    _verdicts.hold()
    shell.events.register("post_run_cell", _after_cell)


def stop(shell: Any) -> None:
    shell.events.unregister("post_run_cell", _after_cell)
    _verdicts.release()
