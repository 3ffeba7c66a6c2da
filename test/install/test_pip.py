"""pip, in a virtual environment of an ordinary user."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.paths import ROOT
from install.outside import files_under, make

OUR_HEADERS = {"jansson.h", "archive.h", "pcre2.h", "gelf.h", "uthash.h"}


def require_working_environment(outside):
    assert (outside.folder / "venv/bin/cutriage").read_bytes().startswith(b"\x7fELF")
    outside.require_diagnosis(outside.folder / "venv")
    outside.require_import(outside.folder / "venv/bin/python")


def test_a_wheel_installs_works_and_uninstalls(outside):
    wheel = make("wheel", f"DIST={outside.folder}", f"PACKAGE_TREE={outside.folder}/tree").strip()
    shutil.rmtree(outside.folder / "tree")
    assert "-py3-none-manylinux_2_" in wheel
    pip = outside.make_environment()
    outside.as_user(*pip, "install", "--no-index", wheel)
    require_working_environment(outside)
    outside.as_user(*pip, "uninstall", "--yes", "cutriage")
    assert [name for name in files_under(outside.folder / "venv") if "cutriage" in name] == []


@pytest.fixture
def url(outside):
    """Of a repository that holds the working tree, committed or not."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (outside.folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, outside.folder / "source" / name)
    git = ["git", "--git-dir=repository", "--work-tree=source", "-c", "user.name=-", "-c", "user.email=-"]
    outside.as_user("git", "init", "--quiet", "--bare", "repository")
    outside.as_user(*git, "add", "--all")
    outside.as_user(*git, "commit", "--quiet", "--message=test")
    return f"git+file://{outside.folder}/repository"


@pytest.fixture
def bare_compiler(outside):
    """One that sees all of this machine but the headers of our libraries."""
    root = outside.folder / "bare"
    (root / "usr/include").mkdir(parents=True)
    for name in set(os.listdir("/usr/include")) - OUR_HEADERS:
        (root / "usr/include" / name).symlink_to(Path("/usr/include", name))
    for name in ("lib", "lib64", "usr/lib"):
        (root / name).symlink_to(Path("/", name))
    return f"cc --sysroot={root}"


@pytest.mark.slow
def test_the_git_url_installs(outside, url):
    outside.as_user(*outside.make_environment(), "install", "--no-index", url)
    require_working_environment(outside)


@pytest.mark.slow
def test_the_git_url_installs_without_the_libraries(outside, url, bare_compiler):
    outside.as_user(*outside.make_environment(), "install", "--no-index", url, CC=bare_compiler)
    require_working_environment(outside)
    notices = (outside.folder / "venv/share/doc/cutriage/third-party-notices").read_text()
    assert "NOTICE MISSING" not in notices


@pytest.mark.slow
def test_libraries_that_cannot_be_had_get_one_message(outside, url, bare_compiler):
    settings = outside.folder / "apt.conf"
    settings.write_text('Dir::Etc::SourceList "/dev/null"; Dir::Etc::SourceParts "/dev/null";\n')
    outcome = outside.try_as_user(
        *outside.make_environment(), "install", "--no-index", url, CC=bare_compiler, APT_CONFIG=str(settings)
    )
    assert outcome.status == 1
    assert outcome.stderr.count("cutriage cannot be built without: libjansson-dev") == 1
    assert "ready-made wheel" in outcome.stderr
    assert "Traceback" not in outcome.stderr
