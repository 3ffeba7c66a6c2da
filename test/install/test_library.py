"""`cutriage --library`. The tests of each way to install also preload what it prints."""

import shutil

import pytest

from harness.paths import CUTRIAGE, SHIM


def copy_to(folder, *files):
    folder.mkdir()
    for file in files:
        shutil.copy(file, folder)
    return str(folder / "cutriage")


def test_a_checkout_gives_its_own_build(site):
    assert site.read("--library") == f"{SHIM.resolve()}\n"


def test_a_link_to_the_command_gives_the_same(site):
    (site.folder / "link").symlink_to(CUTRIAGE)
    assert site.run(["./link", "--library"]).stdout == f"{SHIM.resolve()}\n"


@pytest.mark.parametrize("name", ["my tools", "a:b", "$LIB"])
def test_a_path_that_cannot_be_preloaded_is_refused(site, name):
    outcome = site.run([copy_to(site.folder / name, CUTRIAGE, SHIM), "--library"])
    assert (outcome.status, outcome.stdout) == (2, "")
    assert f"{name}/libcutriage.so" in outcome.stderr
    assert "cutriage run" in outcome.stderr


def test_a_missing_library_is_named(site):
    outcome = site.run([copy_to(site.folder / "alone", CUTRIAGE), "--library"])
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "cannot find libcutriage.so" in outcome.stderr
