"""The Python package, for a job in a test."""

from __future__ import annotations

from pathlib import Path

from harness.paths import CUTRIAGE, ROOT, SHIM


def link_package(folder: Path) -> Path:
    """Lays the package out with this build's files, as `pip install --target` would. For PYTHONPATH."""
    links = {"cutriage": ROOT / "python" / "cutriage", "bin/cutriage": CUTRIAGE, "lib/libcutriage.so": SHIM}
    for name, target in links.items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)
    return folder
