"""`pytest -p cutriage`: attaches a verdict to the test in which the failure happened.

It travels in the test's report, so neither output capture nor xdist's workers can lose it.
"""

from __future__ import annotations

import shlex
from collections.abc import Generator
from typing import Any

import pytest

from cutriage import _verdicts

_TITLE = "cutriage"


def _attach(report: Any, node: Any) -> None:
    rerun = shlex.join(["pytest", "-p", "cutriage", node.config.cwd_relative_nodeid(node.nodeid)])
    text = _verdicts.due("test", failed=report.failed, rerun=rerun).rstrip("\n")
    if not text:
        return
    # Beside the traceback it also reaches JUnit's XML, and outlives --show-capture=no.
    if report.failed and hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection(_TITLE, text)
    else:
        report.sections.append((_TITLE, text))


def pytest_configure() -> None:
    _verdicts.hold()


def pytest_unconfigure() -> None:
    _verdicts.release()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    outcome = yield
    _attach(outcome.get_result(), collector)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any) -> Generator[None, Any, None]:
    outcome = yield
    _attach(outcome.get_result(), item)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """pytest shows nothing of a test that did not fail, but a GPU call may have failed in it."""
    names = {
        report.nodeid
        for outcome in ("passed", "skipped", "xfailed", "xpassed", "")
        for report in terminalreporter.stats.get(outcome, [])
        if any(title == _TITLE for title, _ in getattr(report, "sections", []))
    }
    if names:
        terminalreporter.write_line(
            f"cutriage: a GPU call failed in {len(names)} of the tests that did not fail, such as "
            f"{min(names)}; for the causes, run: cutriage report"
        )
