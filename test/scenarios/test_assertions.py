"""A kernel's assertion is read back from the job's stderr, where that is a file."""

import pytest

from harness.jobs import preloaded, program, simulated, supervised

FAULT = "--fault decay_weights:710"
JOB = "steps start clip decay clip say sync"
OURS = "Assertion `index >= 0 && index < size` failed at kernels.cu:16 in decay_weights"


def printed(function, condition="t >= 0 && t < n_classes"):
    return f"/src/Loss.cu:250: {function}: block: [0,0,0], thread: [3,0,0] Assertion `{condition}` failed.\n"


def run(site, redirection, command=None, sim=FAULT, said=""):
    command = simulated(command or preloaded(program(JOB)), sim)
    site.run(["sh", "-c", f'exec "$@" {redirection}', "sh", *command], SAY=said)
    return site.incidents()[0]


def assertions(incident):
    return [note["text"] for note in incident["vendor_messages"] if note["id"] == "assertion"]


@pytest.mark.parametrize("redirection", ["2>err", "2>>err", ">err 2>&1", "2<>err"])
def test_the_assertion_sets_the_headline_and_a_bundle_keeps_it(site, redirection):
    incident = run(site, redirection)
    assert (incident["cause"], incident["confidence"]) == ("earlier-assert", "confirmed")
    assert assertions(incident) == [OURS]
    assert "an index was out of range" in (site.folder / "err").read_text()
    site.read("bundle", "-o", "it.tar.gz")
    assert assertions(site.incidents("it.tar.gz")[0]) == [OURS]


@pytest.mark.parametrize("option", ["--sync", "--marks"])
def test_it_is_read_under_a_mode(site, option):
    assert assertions(run(site, "2>err", supervised(program(JOB), option))) == [OURS]


def test_a_pipe_is_left_alone(site):
    outcome = site.run(simulated(preloaded(program(JOB)), FAULT))
    assert "thread: [0,0,0] Assertion" in outcome.stderr
    assert assertions(site.incidents()[0]) == []


@pytest.mark.parametrize("redirection", ["2>>err", "2<>err"])
def test_an_earlier_run_s_text_is_not_taken(site, redirection):
    (site.folder / "err").write_text(printed("clip_activations") * 50)
    assert assertions(run(site, redirection)) == [OURS]


def test_another_rank_s_assertion_is_told_by_its_kernel(site):
    assert assertions(run(site, "2>err", said=printed("nll_loss_kernel"))) == [OURS]


def test_nothing_is_claimed_if_either_may_be_ours(site):
    incident = run(site, "2>err", said=printed("clip_activations"))
    assert len(assertions(incident)) == 2
    assert "assertions-mixed" in [note["id"] for note in incident["evidence"]]
    assert "out of range in a GPU kernel" not in (site.folder / "err").read_text()


def test_another_kind_of_fault_takes_no_assertion(site):
    incident = run(site, "2>err", sim="--fault decay_weights:700", said=printed("decay_weights"))
    assert (incident["cause"], assertions(incident)) == ("earlier-memory-fault", [])
