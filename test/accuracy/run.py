"""The regression suite of verdicts. It fails on any miss that is not a known one."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from accuracy.measure import GROUPS, Result, measure
from accuracy.model import CLASS_OF, CLASSES, HEALTHY, Case
from accuracy.reports import KNOWN_MISSES, NOT_RECREATED
from harness.jobs import Site

CLASS_AIM, CAUSE_AIM = 0.95, 0.90


def measure_alone(case: Case) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        return measure(case, Site(Path(folder)))


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})"


def best_by_status(results: Sequence[Result], label: Callable[[str], str]) -> int:
    """How many the best possible table from status names to labels gets right."""
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for result in results:
        labels[result.status][label(result.case.cause)] += 1
    return sum(max(counts.values()) for counts in labels.values())


def print_scores(failing: Sequence[Result]) -> None:
    print(f"{'':16}{'class':16}{'cause':16}{'unknown':16}{'status: class':16}status: cause")
    names = {group: {case.name for case in cases} for group, cases in GROUPS.items()}
    groups = {group: [row for row in failing if row.case.name in names[group]] for group in GROUPS}
    for name, rows in {**groups, "all": failing}.items():
        counts = [
            sum(row.class_is_right for row in rows),
            sum(row.is_right for row in rows),
            sum(row.cause == "unknown" for row in rows),
            best_by_status(rows, CLASS_OF.__getitem__),
            best_by_status(rows, str),
        ]
        if rows:
            print((f"{name:16}" + "".join(f"{share(count, len(rows)):16}" for count in counts)).rstrip())


def print_confusion(failing: Sequence[Result]) -> None:
    counts = Counter((CLASS_OF[row.case.cause], CLASS_OF.get(row.cause, "")) for row in failing)
    print(f"\n{'label, verdict':20}" + "".join(f"  {name}" for name in CLASSES))
    for label in CLASSES:
        print(f"{label:20}" + "".join(f"{counts[label, name]:{len(name) + 2}}" for name in CLASSES))
    print()
    for confidence in ("confirmed", "likely", "possible"):
        rows = [row for row in failing if row.confidence == confidence and row.cause != "unknown"]
        if rows:
            print(f"{confidence:10} right in {share(sum(row.is_right for row in rows), len(rows))}")


def print_misses(results: Sequence[Result]) -> None:
    print()
    for row in results:
        if not row.is_right:
            print(f"missed {row.case.name}: {row.case.cause} was judged {row.cause} ({row.confidence})")
        elif not row.role_is_right:
            print(f"missed {row.case.name}: the {row.case.role} was judged {row.role}")
        for fault in row.withheld_faults.splitlines()[:3]:
            print(f"unsound {row.case.name}: {fault}")
    for name, reason in NOT_RECREATED.items():
        print(f"not recreated {name}: {reason}")


def regressions(results: Sequence[Result]) -> list[str]:
    """The aim leaves room for many misses, so each one that is not already known counts by itself."""
    missed = [row.case.name for row in results if not (row.is_right and row.role_is_right)]
    return [name for name in missed if name not in KNOWN_MISSES]


def meets_aim(results: Sequence[Result], failing: Sequence[Result]) -> bool:
    faults = {
        "wrong `confirmed`": sum(not row.is_right and row.confidence == "confirmed" for row in failing),
        "false alarms": sum(not row.is_right for row in results if row.case.cause == HEALTHY),
        f"unsound in {sum(row.withheld_trials for row in results)} trials with facts withheld": sum(
            len(row.withheld_faults.splitlines()) for row in results
        ),
    }
    print("\n" + "; ".join(f"{count} {name}" for name, count in faults.items()))
    return (
        not any(faults.values())
        and sum(row.class_is_right for row in failing) >= CLASS_AIM * len(failing)
        and sum(row.is_right for row in failing) >= CAUSE_AIM * len(failing)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME", help="a job, or a glob")
    parser.add_argument("--show", action="store_true", help="print what cutriage said about each")
    parser.add_argument("--lag", type=int, metavar="N", help="work runs N calls after it was queued")
    arguments = parser.parse_args()
    cases = [case for group in GROUPS.values() for case in group]
    if arguments.lag:
        cases = [replace(case, sim=f"{case.sim} --lag {arguments.lag}") for case in cases if not case.is_race]
    chosen = [case for case in cases if any(fnmatch(case.name, name) for name in arguments.names)]
    if not chosen:
        parser.error("no job has such a name")

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        results = list(pool.map(measure_alone, chosen))
    for row in results if arguments.show else ():
        print(f"== {row.case.name}\n{row.printed}")
    failing = [row for row in results if row.case.cause != HEALTHY]
    print(
        f"{len(failing)} failing and {len(results) - len(failing)} healthy jobs; simulated, model-labelled\n"
    )
    print_scores(failing)
    print_confusion(failing)
    print_misses(results)
    met = meets_aim(results, failing)
    print(
        f"The aim ({CLASS_AIM:.0%} of classes, {CAUSE_AIM:.0%} of causes) is {'met' if met else 'NOT met'}."
    )
    worse = regressions(results)
    if worse:
        print(f"These are missed, and are not among the known misses: {' '.join(worse)}")
    return 0 if met and not worse else 1


if __name__ == "__main__":
    sys.exit(main())
