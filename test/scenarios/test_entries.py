"""What is kept beside the rings: launch sizes, side operands, captured calls, and spilled shapes."""

import json

import pytest

from harness.jobs import preloaded, program, simulated

SIZES = [
    ("cudaLaunchKernel", [1, 2, 3], [32, 4, 1], 256),
    ("cudaLaunchKernelExC", [2, 3, 4], [5, 6, 7], 8),
    ("cuLaunchKernel", [3, 4, 5], [6, 7, 8], 9),
    ("cuLaunchKernelEx", [2**31 - 1, 65535, 6], [7, 8, 9], 10),
    ("cudaLaunchKernel", [1, 70000, 1], [100000, 1, 300], 2**33),
]
MORE_THAN_THE_DICTIONARY = 9000


@pytest.fixture
def history(site):
    def run(options, sim="", **variables):
        outcome = site.run(simulated(preloaded(program(f"history {options}")), sim), **variables)
        assert outcome.status in (0, 1), outcome.stderr
        return outcome

    return run


@pytest.fixture(params=["folder", "bundle"])
def logs(request, site):
    """The path to read: each test runs on the logs as they lie, and on a bundle of them."""

    def path():
        if request.param == "folder":
            return site.logs
        site.read("bundle", "-o", "logs.tar.gz")
        return site.folder / "logs.tar.gz"

    return path


def sizes_of(call):
    return call["api"], call["grid"], call["block"], call["shared_bytes"]


def launches(calls):
    return [call for call in calls if call["kind"] == "launch"]


def test_a_launch_has_its_sizes_through_every_entry_point(site, history, logs):
    history("story=sizes")
    path = logs()
    assert [sizes_of(call) for call in launches(site.log(path))] == SIZES
    assert sizes_of(site.incidents(path)[0]["call"]) == SIZES[-1]


def test_a_failed_launch_keeps_its_sizes_and_name_when_it_has_left_the_ring(site, history, logs):
    history("story=sizes name=3000 launches=5000")
    (failed,) = site.log("--failed", logs())
    assert (sizes_of(failed), len(failed["kernel"])) == (SIZES[-1], 3000)


def test_the_text_of_a_launch_has_its_sizes_and_status_after_any_name(site, history):
    history("story=sizes name=9000")
    line = site.read("log", "--failed").splitlines()[-1]
    assert f"kkk... grid=1x70000x1 block=100000x1x300 shared={2**33} on stream" in line
    assert line.endswith("(1)")


def test_every_launch_of_a_full_ring_has_its_own_sizes(site, history, logs):
    history("launches=20000")
    grids = [call["grid"][0] for call in launches(site.log(logs()))]
    assert grids == [*range(20001 - 4094, 20001)]


def test_a_trace_has_sizes_and_spilled_shapes(site, history):
    history("shapes=20000 launches=9000", CUTRIAGE_TRACE="1")
    log = site.log()
    assert [call["m"] for call in log if call["kind"] == "gemm"] == [*range(1, 20001)]
    assert [call["grid"][0] for call in launches(log)] == [*range(1, 9001)]


def test_recent_calls_keep_shapes_that_the_dictionary_has_no_room_for(site, history, logs):
    history("shapes=20000")
    path = logs()
    products = [call for call in site.log(path) if call["kind"] == "gemm"]
    assert len(products) > 3000
    assert [call["spec"] for call in products] == [
        f"gemm m={m} n=1 k=2 type=f32" for m in range(20001 - len(products), 20001)
    ]
    assert {(call["api"], call["library"].split(".")[0]) for call in products} == {
        ("cublasSgemm_v2", "libcublas")
    }
    counts = json.loads(site.read("shapes", "--json", path))
    counted = sum(shape["succeeded"] for shape in counts["shapes"] if shape["spec"].startswith("gemm"))
    assert counted + counts["uncounted"] == 20000


@pytest.mark.parametrize("length", [1023, 1024, 5000, 200000])
def test_a_kernels_name_has_any_length(site, history, logs, length):
    history(f"shapes={MORE_THAN_THE_DICTIONARY} story=sizes name={length}")
    path = logs()
    calls = [*launches(site.log("--last", "10", path)), site.incidents(path)[0]["call"]]
    assert [call["kernel"] for call in calls] == ["k" * (length - 4) + "_end"] * 6


def test_an_address_that_is_used_again_has_its_new_kernels_name(site, history):
    history("story=again")
    names = [call["kernel"] for call in launches(site.log())]
    assert names == ["(unnamed)", "first", "first", "second", "second", "first", "first"]


def test_a_name_larger_than_the_dictionary_is_cut(site, history):
    history("launches=2 name=3000000")
    assert [call["kernel"] for call in launches(site.log())] == ["k" * 1023] * 2


@pytest.mark.parametrize("arguments", [300, 5000])
def test_a_long_name_is_demangled(site, steps, arguments):
    name = "_ZN2at6native4sortI" + "Li77E" * arguments + "EEvPf"
    steps("start named-kernel", KERNEL_NAME=name)
    (call,) = site.calls("cudaLaunchKernel")
    assert call["kernel"] == name
    assert "at::native::sort<" in call["kernel_demangled"]


@pytest.mark.parametrize("shapes", [0, MORE_THAN_THE_DICTIONARY])
def test_a_freed_scalar_is_found(site, history, logs, shapes):
    history(f"shapes={shapes} story=sides launches=500")
    incident = site.incidents(logs())[0]
    assert incident["cause"] == "freed-buffer"
    assert any("alpha is at the start of a block" in note["text"] for note in incident["evidence"])


@pytest.mark.parametrize("shapes", [0, MORE_THAN_THE_DICTIONARY])
def test_a_graphs_calls_outlast_the_ring(site, history, logs, shapes):
    history(f"shapes={shapes} story=graph")
    incident = site.incidents(logs())[0]
    assert (incident["cause"], incident["suspects"][0]["m"]) == ("freed-buffer", 77777)
    assert [call["grid"] for call in launches(incident["suspects"])] == [[5, 2, 3]]


def test_a_graphs_calls_survive_a_kill(site, wait_until):
    with site.start(simulated(preloaded(program("history story=hang")), "--hang kkkk")) as process:
        assert process.stdout.readline() == b"launched\n"
        wait_until(lambda: not site.log("--last", "1")[0]["returned"])
        process.kill()
        process.wait()
    suspects = site.incidents()[0]["suspects"]
    assert [call["grid"] for call in launches(suspects)] == [[5, 2, 3]]
    assert 77777 in [call.get("m") for call in suspects]


def test_long_names_do_not_push_a_guilty_call_out(site, history):
    history(f"shapes={MORE_THAN_THE_DICTIONARY} story=names name=2000 launches=1000")
    assert site.incidents()[0]["cause"] == "freed-buffer"
