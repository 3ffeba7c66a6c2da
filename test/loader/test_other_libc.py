"""A child that is linked with musl inherits the preload, and must run as if it had not."""

import subprocess

import pytest

from harness.jobs import preloaded, supervised
from harness.marks import needs_program

PLUGIN = "int cuInit(int flags) { return 40 + flags; }"
PROGRAM = """
#include <dlfcn.h>
#include <stdio.h>
int main(void)
{
    void *plugin = dlopen("./libcuda.so.1", RTLD_NOW);
    int (*start)(int) = dlsym(plugin, "cuInit");
    printf("%d %d %d", start(2), dlsym(RTLD_NEXT, "puts") == (void *)puts, !dlsym(RTLD_DEFAULT, "cuInit"));
    printf(" %d %d\\n", dlerror() != NULL, dlclose(plugin));
    return 3;
}
"""


@needs_program("musl-gcc")
@pytest.mark.parametrize("wrap", [preloaded, supervised])
def test_a_musl_child_is_left_alone(site, wrap):
    for source, options in ((PLUGIN, ["-shared", "-fPIC", "-o", "libcuda.so.1"]), (PROGRAM, ["-o", "child"])):
        command = ["musl-gcc", "-D_GNU_SOURCE", *options, "-x", "c", "-"]
        subprocess.run(command, input=source, text=True, cwd=site.folder, check=True)
    job = ["sh", "-c", "./child; echo status $?"]
    plain, watched = site.run(job), site.run(wrap(job), RANK="1")
    assert plain.stdout == "42 1 1 1 0\nstatus 3\n"
    assert watched == plain
    assert not site.logs.exists()
