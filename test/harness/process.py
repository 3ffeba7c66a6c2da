"""Starts commands so that none outlives its test."""

from __future__ import annotations

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

# Only ends a hang. Nothing is expected to come near it.
PATIENCE_SECONDS = 180


@dataclass(frozen=True)
class Outcome:
    status: int  # as a shell gives it: 128 + N after signal N
    stdout: str
    stderr: str

    @property
    def result(self) -> tuple[int, str]:
        """What cutriage must never change."""
        return self.status, self.stdout


@contextmanager
def started(
    command: Sequence[str | Path], folder: Path, environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


def finish(process: subprocess.Popen[bytes], patience: float = PATIENCE_SECONDS) -> Outcome:
    stdout, stderr = (
        output.decode(errors="surrogateescape") for output in process.communicate(timeout=patience)
    )
    return Outcome(
        process.returncode if process.returncode >= 0 else 128 - process.returncode, stdout, stderr
    )
