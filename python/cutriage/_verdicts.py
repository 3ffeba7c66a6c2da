"""What the notebook and pytest share: the verdicts that are due once a cell or a test has ended."""

from __future__ import annotations

import atexit

from cutriage import _command, _library


def hold() -> None:
    """From now on the library prints nothing, and the caller shows what `due` returns."""
    _library.hold_verdicts(True)
    # What came before has had its turn.
    _library.news()
    atexit.register(release)


def release() -> None:
    _library.hold_verdicts(False)
    atexit.unregister(release)


def due(place: str, *, failed: bool, rerun: str) -> str:
    """`place` is "cell" or "test", and `rerun` a shell command that runs it again. Mostly there are none."""
    numbers = _library.news()
    if not numbers:
        return ""
    folder = _library.log_folder(create=False)
    if folder is None:
        return "cutriage: a CUDA call failed, and the log folder is gone or cannot be written to\n"
    outcome = "failed" if failed else "passed"
    try:
        answer = _command.output(_command.FRONT_END, place, outcome, rerun, folder, *map(str, numbers))
    except RuntimeError as error:
        return f"{error}\ncutriage: a CUDA call failed; for the cause, run: cutriage report\n"
    settled, _, text = answer.decode(errors="replace").partition("\n")
    for number in settled.split():
        _library.settle(int(number))
    return text
