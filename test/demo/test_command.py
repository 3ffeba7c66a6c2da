"""`cutriage demo`."""

import re

from demo.record import RECORDINGS
from harness.paths import CUTRIAGE, ROOT
from harness.screen import layout_faults, passages, rows, unwrapped

BUNDLES = ROOT / "cli" / "demo"


def test_it_needs_nothing_and_leaves_nothing(site):
    outcome = site.run(["env", "--ignore-environment", f"TMPDIR={site.temporary}", str(CUTRIAGE), "demo"])
    assert (outcome.status, outcome.stderr) == (0, "")
    assert "simulated device" in outcome.stdout.splitlines()[0]
    assert site.files() == []


def test_each_log_gets_the_cause_that_its_job_had(site):
    shown = site.read("demo")
    causes = re.findall(r"^cutriage: .*\[[a-z-]+: ([a-z-]+),", unwrapped(shown), re.MULTILINE)
    assert causes == ["earlier-assert", "out-of-memory", "rank-missing", "toolkit-too-old-for-gpu"]
    script = (ROOT / "test/demo/pytorch/train.py").read_text().splitlines()
    assert (
        rows(shown, "likely at")[0]
        == f"train.py:{script.index('        x = self.tokens(ids)') + 1} in forward"
    )


def test_the_headlines_are_those_of_report(site):
    reported = [passages(site.read("report", BUNDLES / f"{name}.tar.gz"))[0][0] for name in RECORDINGS]
    assert [passage[0] for passage in passages(site.read("demo"))] == reported


def test_it_fits_the_screen_and_names_no_folder_that_is_gone(site):
    shown = site.read("demo")
    assert list(layout_faults(shown)) == []
    assert ".tar.gz" not in shown
    assert str(site.temporary) not in shown


def test_a_temporary_folder_that_is_missing_is_named(site):
    outcome = site.run([str(CUTRIAGE), "demo"], TMPDIR=str(site.folder / "absent"))
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "set TMPDIR" in outcome.stderr


def test_a_path_is_taken_for_a_wish_to_report(site):
    outcome = site.cutriage("demo", "cutriage-logs")
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "cutriage report" in outcome.stderr
