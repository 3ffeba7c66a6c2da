"""A bundle keeps the names of Python files, and nothing of their folders."""

import sys
import tarfile

import pytest

from harness.jobs import preloaded, simulated

JOB = """import ctypes, sys
runtime = ctypes.CDLL("libcudart.so.13")
call = "runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(1 << 50))"
exec(compile(call, sys.argv[1], "exec"))
sys.exit(1)"""


@pytest.mark.parametrize(
    "file",
    [
        "/work/secret/net.py",
        "secret/models/net.py",
        "/work/torch/_secret/net.py",
        "/secret/lib/python3.12/site-packages/torch/nn/net.py",
        "<eval_with_key>.3 from /data/acme (secret)/net.py:7",
        "<eval_with_key>.4 from secret/models/net.py:7",
        "<generated in /secret/net.py>",
    ],
)
def test_folders_are_replaced(site, file):
    site.run(simulated(preloaded([sys.executable, "-c", JOB, file])))
    assert site.incidents()[0]["call"]["python"][0]["file"] == file
    site.read("bundle", "--output", "out.tar.gz")
    with tarfile.open(site.folder / "out.tar.gz") as bundle:
        stored = b"".join(bundle.extractfile(member).read() for member in bundle if member.isfile())
    assert b"secret" not in stored
    assert b"ctypes.byref" not in stored
    assert "/net.py" in site.incidents("out.tar.gz")[0]["call"]["python"][0]["file"]
