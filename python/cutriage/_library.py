"""Loads libcutriage.so, unless it is preloaded, and declares what shim/api.h offers."""

from __future__ import annotations

import ctypes
import os
import re
import sys

from cutriage import _command

_FUNCTIONS = {
    "obstacle": (ctypes.c_char_p, []),
    "log_folder": (ctypes.c_char_p, [ctypes.c_bool]),
    "hold_verdicts": (None, [ctypes.c_bool]),
    "next_news": (ctypes.c_uint32, []),
    "settle": (None, [ctypes.c_uint32]),
}

# The variables that the import has changed, with their earlier values.
_replaced: dict[str, str | None] = {}


def _declared(library: ctypes.CDLL) -> ctypes.CDLL:
    for name, (result, arguments) in _FUNCTIONS.items():
        function = getattr(library, f"cutriage_api_{name}")
        function.restype, function.argtypes = result, arguments
    return library


def _refusal(obstacle: str) -> str:
    if not obstacle:
        return "cutriage cannot attach to this process. Start it with `cutriage run` instead."
    if "libcutriage" in os.path.basename(obstacle):
        return f"another release of cutriage is already loaded, {obstacle}. Take it out of LD_PRELOAD."
    if "IPython" in sys.modules:
        remedy = "Restart the kernel, and run `%load_ext cutriage` before any other import."
    else:
        remedy = "Put `import cutriage` before all other imports, or start the job with `cutriage run --`."
    return (
        f"cutriage was imported too late to see this process's GPU calls: {os.path.basename(obstacle)} "
        f"is already loaded.\n{remedy}"
    )


def _pass_on_to_workers() -> None:
    # Any libcutriage in there was not loaded, so its path is wrong.
    others = [
        path for path in re.split("[: ]", os.environ.get("LD_PRELOAD", "")) if "libcutriage" not in path
    ]
    try:
        settings = _command.output(_command.FRONT_END, "preload", ":".join(filter(None, others)))
    except RuntimeError as error:
        print(f"{error}\ncutriage: the processes that this one starts will not be watched", file=sys.stderr)
        return
    for setting in settings.split(b"\0")[:-1]:
        name, _, value = os.fsdecode(setting).partition("=")
        _replaced[name] = os.environ.get(name)
        os.environ[name] = value


def _load() -> ctypes.CDLL:
    process = ctypes.CDLL(None)
    if hasattr(process, "cutriage_api_obstacle"):
        return _declared(process)
    try:
        library = _declared(ctypes.CDLL(_command.LIBRARY))
    except OSError as error:
        raise ImportError(f"cutriage cannot load its library: {error}") from None
    obstacle = library.cutriage_api_obstacle()
    if obstacle is not None:
        raise ImportError(_refusal(os.fsdecode(obstacle)), name="cutriage")
    _pass_on_to_workers()
    return library


_api = _load()


def restore_environment() -> None:
    for name, value in _replaced.items():
        if value is None:
            del os.environ[name]
        else:
            os.environ[name] = value


def log_folder(*, create: bool) -> str | None:
    folder = _api.cutriage_api_log_folder(create)
    return None if folder is None else os.fsdecode(folder)


def hold_verdicts(is_held: bool) -> None:
    _api.cutriage_api_hold_verdicts(is_held)


def news() -> list[int]:
    """The numbers of the incidents that have been opened or repeated since this was last called."""
    numbers: list[int] = []
    # Another thread may keep failing, so the first that comes twice ends the list.
    while (number := _api.cutriage_api_next_news()) and number not in numbers:
        numbers.append(number)
    return numbers


def settle(number: int) -> None:
    _api.cutriage_api_settle(number)
