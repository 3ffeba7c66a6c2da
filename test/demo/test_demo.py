import sys

from harness.paths import ROOT


def test_each_of_the_five_cases_gets_its_cause(site):
    outcome = site.run([sys.executable, "-B", "-m", "demo.show", "cases"], PYTHONPATH=str(ROOT / "test"))
    assert (outcome.status, outcome.stderr) == (0, "")
    assert "SIMULATED" in outcome.stdout
    assert "=== 5 of 5" in outcome.stdout
