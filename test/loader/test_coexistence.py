"""Several libraries, libraries that come and go, and other preloads."""

import pytest

from loader.compare import CUBLAS_11, CUBLAS_12, DRIVER, copy, gemm

COPY_A = "libcublas-aaaa1111.so.11"
COPY_B = "libcublas-bbbb2222.so.11"
FUTURE = "libcublas.so.99"
BY_ROUTE = {
    "linked": "in {plugin} gemm linked {m}",
    "tail-call": "tail-gemm {plugin} {m}",
    "handle": "gemm {plugin} {m}",
    "next": "in {plugin} gemm next {m}",
}


def alternate(route, *plugins):
    return [BY_ROUTE[route].format(plugin=plugin, m=m) for m, plugin in enumerate(plugins * 2, 1)]


@pytest.mark.parametrize("how", ["open", "open-global"])
@pytest.mark.parametrize("route", BY_ROUTE)
def test_two_majors(loader, how, route):
    output = loader.run(
        "host", f"{how} plugin-11.so", "open plugin-12.so", *alternate(route, "plugin-11.so", "plugin-12.so")
    )
    assert f"{CUBLAS_12}: gemm 4" in output
    assert loader.logged() == [gemm(1), gemm(2, CUBLAS_12), gemm(3), gemm(4, CUBLAS_12)]
    assert loader.hooked().items() >= {CUBLAS_11: True, CUBLAS_12: True}.items()


# A tail call hides its caller, so there the two copies cannot be told apart: a known limit.
@pytest.mark.parametrize("route", ["linked", "handle", "next"])
def test_two_renamed_copies_of_one_major(loader, route):
    plugins = ["plugin-aaaa.so", "plugin-bbbb.so"]
    output = loader.run("host", *(f"open {plugin}" for plugin in plugins), *alternate(route, *plugins))
    assert f"{COPY_A}: gemm 3" in output
    assert f"{COPY_B}: gemm 4" in output
    assert loader.logged() == [gemm(1, COPY_A), gemm(2, COPY_B), gemm(3, COPY_A), gemm(4, COPY_B)]
    assert loader.hooked().keys() >= {COPY_A, COPY_B}


def test_a_second_copy_that_arrives_after_the_first_was_called(loader):
    steps = ["open plugin-aaaa.so", "in plugin-aaaa.so gemm linked 1"]
    steps += ["open plugin-bbbb.so", "in plugin-bbbb.so gemm linked 2"]
    assert f"{COPY_B}: gemm 2" in loader.run("host", *steps)
    assert loader.logged() == [gemm(1, COPY_A), gemm(2, COPY_B)]


def test_a_global_copy_wins_over_the_callers_own(loader):
    output = loader.run("lazy", "open plugin-bbbb.so", "in plugin-bbbb.so gemm linked 1")
    assert f"{CUBLAS_11}: gemm 1" in output
    assert loader.logged() == [gemm(1)]


@pytest.mark.parametrize("route", ["linked", "handle"])
@pytest.mark.parametrize("rounds", [3, 150])
def test_closing_and_reopening_at_another_address(loader, route, rounds):
    steps = []
    for m in range(1, rounds + 1):
        steps += [
            "open plugin-11.so",
            BY_ROUTE[route].format(plugin="plugin-11.so", m=m),
            "close plugin-11.so",
        ]
    assert loader.run("host", *steps).count(f"{CUBLAS_11}: unloaded") == rounds
    assert loader.logged() == [gemm(m) for m in range(1, rounds + 1)]


def test_another_library_takes_a_closed_ones_address(loader):
    steps = []
    for m, library in enumerate([CUBLAS_11, CUBLAS_12, CUBLAS_11], 1):
        steps += [f"open {library}", f"gemm {library} {m}", f"close-only {library}"]
    loader.run("host", *steps)
    assert loader.logged() == [gemm(1), gemm(2, CUBLAS_12), gemm(3)]


@pytest.mark.parametrize("place", ["before", "after"])
def test_another_preload_that_wraps_dlsym(loader, place):
    steps = [f"open {DRIVER}", f"open {CUBLAS_11}", f"copy {DRIVER} 5", f"gemm {CUBLAS_11} 6"]
    output = loader.run("host", *steps, f"probe {DRIVER} no_such_name", **{place: ["wraps-dlsym.so"]})
    assert output.count("wrapped") == 1
    assert loader.logged() == [copy(5), gemm(6)]


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("scope", ["linked", "default"])
def test_another_preload_that_wraps_cuda_functions(loader, place, scope):
    output = loader.run("lazy", f"gemm {scope} 5", f"copy {scope} 6", **{place: ["wraps-functions.so"]})
    assert output.count("wrapped") == 2
    assert loader.logged() == [gemm(5), copy(6)]


@pytest.mark.parametrize("how", ["open", "open-global", "preloaded"])
def test_libraries_with_variables_named_like_the_drivers_functions(loader, how):
    steps = [] if how == "preloaded" else [f"{how} wrangler.so"]
    steps += ["in wrangler.so load", "open wrangler-2.so", "in wrangler-2.so load"]
    steps += ["in wrangler.so copy 5", "in wrangler-2.so copy 6"]
    # The loader does not learn that the second uses the first one's variables, and may unload it later.
    preloads = ["wrangler.so"] if how == "preloaded" else []
    output = loader.run("host", *steps, after=preloads, any_order=how == "open-global")
    assert output.count("cuInit was null") == (2 if how == "open" else 1)
    assert loader.logged() == [copy(5), copy(6)]


def test_such_a_library_without_start_up_files(loader):
    loader.run("host", "open wrangler-bare.so", "in wrangler-bare.so load", "in wrangler-bare.so copy 5")
    assert loader.logged() == [copy(5)]


@pytest.mark.parametrize("route", ["linked", "handle"])
def test_an_unknown_major_passes_through_and_is_listed(loader, route):
    call = BY_ROUTE[route].format(plugin="plugin-99.so", m=5)
    output = loader.run("host", "open plugin-99.so", call, f"copy {DRIVER} 6")
    assert f"{FUTURE}: gemm 5" in output
    assert loader.logged() == [copy(6)]
    assert loader.hooked().items() >= {FUTURE: False, DRIVER: True}.items()


@pytest.mark.parametrize("loaded_first", [True, False], ids=["loaded-first", "loaded-last"])
def test_a_library_that_is_used_but_never_seen_is_listed(loader, loaded_first):
    seen = [f"open {DRIVER}", f"copy {DRIVER} 6"]
    unseen = ["open-deep plugin-12.so", "in plugin-12.so gemm linked 5"]
    output = loader.run("host", *(unseen + seen if loaded_first else seen + unseen))
    assert f"{CUBLAS_12}: gemm 5" in output
    assert loader.logged() == [copy(6)]
    assert loader.hooked().items() >= {CUBLAS_12: False, DRIVER: True}.items()
    assert CUBLAS_12 in loader.site.read("report")


def test_another_interposers_entry_points_are_wrapped(loader):
    ask = "ask-copy default cuGetProcAddress_v2 cuMemcpyHtoD 12000 0 5"
    site, search_path = loader.site, ":".join(map(str, loader.search_path))
    command = [str(loader.clients / "lazy"), ask]
    outcome = site.run(command, LD_PRELOAD=f"{loader.shim}:caps-memory.so", LD_LIBRARY_PATH=search_path)
    assert "refused 5" in outcome.stdout
    assert [(call["api"], call["status"]) for call in site.log()] == [("cuMemcpyHtoD_v2", 2)]
