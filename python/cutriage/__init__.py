"""Says why a cuBLAS, cuDNN or CUDA call failed in this process.

Importing this package turns cutriage on, for this process and for those that it starts. It has to come before
the framework:

    import cutriage
    import torch

In a notebook use `%load_ext cutriage` instead, and with pytest `pytest -p cutriage`.
"""

from __future__ import annotations

import json
from typing import Any

from cutriage import _command, _library

__all__ = ["report"]

# For `pytest -p cutriage`. Nothing is registered with pytest, so it never loads this unasked.
pytest_plugins = ["cutriage._pytest"]


def report() -> dict[str, Any]:
    """This process's report so far, with the keys of `cutriage report --json`.

    Raises RuntimeError if the log could not be written or read.
    """
    folder = _library.log_folder(create=True)
    if folder is None:
        raise RuntimeError("cutriage has no log folder: it was removed, or cannot be written to")
    parsed: dict[str, Any] = json.loads(_command.output("report", "--json", "--", folder))
    return parsed


def load_ipython_extension(shell: Any) -> None:
    from cutriage import _notebook

    _notebook.start(shell)


def unload_ipython_extension(shell: Any) -> None:
    from cutriage import _notebook

    _notebook.stop(shell)
