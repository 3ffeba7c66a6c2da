"""Memory of graphs, of other processes and of contexts that end; and graphs that are updated."""

import pytest

from harness.jobs import program, simulated, supervised

FAULT = "--fault mark_label:700"
BAD_KERNEL = "kernel name=label errors=ignore + sync"
START = "stream + blas"
MANY_STEPS = "kernel repeat=5000 wait=yes"


def run(site, steps, flags=""):
    return site.run(simulated(supervised(program(f"job {steps}")), flags))


def judged(site, steps, flags=""):
    run(site, steps, flags)
    return site.incidents()[0]


def captured(step, ending="end-capture"):
    """The step's operands are allocated first, since a capture forbids that."""
    return f"{step} when=later + capture + go + {ending}"


def require_kernel_is_blamed(incident):
    assert incident["cause"] == "earlier-memory-fault"
    assert "mark_label" in incident["suspects"][0]["kernel"]
    assert not [note for note in incident["evidence"] if note["id"].startswith("operand-")]


def graph_with_its_own_memory(size):
    nodes = f"keep from=pool bytes={size} + gemm a=again b=again c=again + free-in-stream"
    return f"{START} + capture + {nodes} + end-capture"


@pytest.mark.parametrize("meanwhile", ["sync", "scratch repeat=9000"])
def test_memory_that_a_graph_allocates_and_frees_is_valid_in_each_launch(site, meanwhile):
    steps = f"{graph_with_its_own_memory(1 << 20)} + launch-graph + {meanwhile} + launch-graph + {BAD_KERNEL}"
    require_kernel_is_blamed(judged(site, steps, FAULT))


def test_it_can_still_be_too_short(site):
    steps = f"{graph_with_its_own_memory(2048)} + launch-graph + {BAD_KERNEL}"
    assert judged(site, steps, FAULT)["cause"] == "buffer-too-short"


@pytest.mark.parametrize("meanwhile", ["sync", MANY_STEPS])
def test_an_updated_graph_is_not_blamed_for_what_it_ran_before(site, meanwhile):
    old, new = captured("gemm a=kept"), captured("gemm", "update-graph")
    steps = f"{START} + {old} + launch-graph + free + {new} + {meanwhile} + launch-graph + {BAD_KERNEL}"
    require_kernel_is_blamed(judged(site, steps, FAULT))


@pytest.mark.parametrize("meanwhile", ["sync", MANY_STEPS])
def test_it_is_blamed_for_what_the_update_gave_it(site, meanwhile):
    old, new = captured("gemm"), captured("gemm a=freed", "update-graph")
    steps = f"{START} + {old} + launch-graph + {new} + {meanwhile} + launch-graph + sync"
    assert judged(site, steps)["cause"] == "freed-buffer"


def test_a_launch_from_before_the_update_is_a_suspect_too(site):
    old, new = captured("gemm a=freed"), captured("gemm", "update-graph")
    steps = f"{START} + {old} + launch-graph + {new} + launch-graph + sync"
    assert judged(site, steps)["cause"] == "freed-buffer"


def test_a_refused_update_that_the_job_gets_round_is_silent(site):
    steps = (
        f"{START} + {captured('gemm')} + {captured('gemm repeat=2', 'update-graph')} + launch-graph + sync"
    )
    outcome = run(site, steps)
    assert (outcome.status, outcome.stderr) == (0, "")
    assert [call["status"] for call in site.calls("cudaGraphExecUpdate")] == [910]


def test_another_processs_memory_is_sound_even_where_the_job_had_freed_its_own(site):
    steps = f"exporter + blas + keep + free + import + gemm a=again + {BAD_KERNEL}"
    require_kernel_is_blamed(judged(site, steps, FAULT))


def test_an_import_does_not_excuse_a_block_that_is_freed_later(site):
    assert judged(site, "exporter + blas + import + gemm a=freed + sync")["cause"] == "freed-buffer"


@pytest.mark.parametrize(
    ("steps", "freer"),
    [
        ("retain-primary + create-context + keep + destroy-context", "cuCtxDestroy"),
        ("retain-primary + keep + release-primary + retain-primary", "cuDevicePrimaryCtxRelease"),
    ],
)
def test_memory_goes_with_its_context(site, steps, freer):
    incident = judged(site, f"{steps} + allocate mib=3 + blas + gemm a=again + sync")
    assert incident["cause"] == "freed-buffer"
    assert any(freer in note["text"] for note in incident["evidence"])


@pytest.mark.parametrize("steps", ["create-context + destroy-context", "retain-primary + release-primary"])
def test_memory_of_a_context_that_lives_on_stays(site, steps):
    steps = f"retain-primary + keep + {steps} + blas + gemm a=again + {BAD_KERNEL}"
    require_kernel_is_blamed(judged(site, steps, FAULT))


def test_work_of_a_destroyed_context_is_no_suspect_in_the_next(site):
    steps = f"create-context + blas + gemm a=null + destroy-context + create-context + {BAD_KERNEL}"
    incident = judged(site, steps, FAULT)
    require_kernel_is_blamed(incident)
    assert len(incident["suspects"]) == 1


def test_the_driver_is_asked_about_a_capture_whose_stream_was_destroyed(site):
    steps = "blas + stream + capture mode=relaxed + destroy-stream + gemm"
    incident = judged(site, steps, "--fail cublasSgemm_v2:EXECUTION_FAILED")
    assert incident["cause"] == "capture-violation"
    assert incident["evidence"][0]["id"] == "default-stream-in-capture"
