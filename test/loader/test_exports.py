"""The shim's dynamic tables."""

import re
import subprocess

import pytest

from harness.paths import ROOT
from loader.compare import SHIMS

# The loader's own functions that the shim stands in for.
LOADER_FUNCTIONS = {"dlsym", "dlopen", "dlclose", "__gmon_start__"}
PYTHON_API = set(re.findall(r"(cutriage_api_\w+)\(", (ROOT / "shim/api.h").read_text()))
# Separate libraries before glibc 2.34.
GLIBC = {"libc.so.6", "libdl.so.2"}
# Those that glibc 2.17 has outside libpthread, and that are sound there without it.
THREAD_FUNCTIONS = {"pthread_attr_init", "pthread_attr_destroy", "pthread_setcancelstate"}
SONAME_BY_PREFIX = [
    ("cublasLt", "libcublasLt.so."),
    ("cublas", "libcublas.so."),
    ("cudnn", "libcudnn.so."),
    ("(__)?cuda", "libcudart.so."),
    ("cusolver", "libcusolver.so."),
    ("cusparse", "libcusparse.so."),
    ("cufft", "libcufft.so."),
    ("(cu[A-Z]|nccl)", ""),
]


@pytest.fixture
def readelf(shim_level):
    return lambda option: subprocess.check_output(["readelf", "-W", option, SHIMS[shim_level]], text=True)


@pytest.fixture
def exports(readelf):
    """Each as NAME, NAME@HIDDEN_VERSION or NAME@@DEFAULT_VERSION."""
    rows = [line.split() for line in readelf("--dyn-syms").splitlines() if re.match(r" *\d+:", line)]
    return [row[7] for row in rows if row[6] not in ("UND", "ABS") and row[3] != "SECTION"]


def test_only_hooks_are_exported_and_each_under_a_hidden_version(exports):
    hooks = [symbol for symbol in exports if symbol.partition("@")[0] not in LOADER_FUNCTIONS]
    hooks = [symbol for symbol in hooks if symbol not in PYTHON_API]
    patterns = [rf"{prefix}\w*@{re.escape(soname)}[^@]+" for prefix, soname in SONAME_BY_PREFIX]
    assert hooks
    assert [
        symbol for symbol in hooks if not any(re.fullmatch(pattern, symbol) for pattern in patterns)
    ] == []


@pytest.mark.parametrize(
    ("name", "library", "majors"),
    [
        ("cublasSgemm_v2", "libcublas", "9.0 9.1 9.2 10.0 10 11 12 13"),
        ("cudaMemcpy", "libcudart", "9.0 9.1 9.2 10.0 10.1 10.2 11.0 12 13"),
        ("cudnnConvolutionForward", "libcudnn", "7 8 9"),
    ],
)
def test_every_major_is_served(exports, name, library, majors):
    assert {f"{name}@{library}.so.{major}" for major in majors.split()} <= set(exports)


def test_it_needs_only_glibc(readelf):
    assert "libc.so.6" in readelf("--dynamic")
    assert set(re.findall(r"\(NEEDED\).*\[(.*)\]", readelf("--dynamic"))) <= GLIBC


def test_it_would_not_need_libpthread_on_an_old_glibc(readelf):
    """shim/host/lock.h and shim/host/threads.h have what to use instead."""
    assert set(re.findall(r" UND ((?:pthread|sem)_\w+)", readelf("--dyn-syms"))) <= THREAD_FUNCTIONS


def test_it_does_not_ask_for_an_executable_stack(readelf):
    (stack,) = [line.split() for line in readelf("--segments").splitlines() if "GNU_STACK" in line]
    assert stack[6] == "RW"
