"""The man page and the completion know whatever --help does."""

import re
import subprocess

import pytest

from harness.paths import CUTRIAGE, ROOT

MANUAL = (ROOT / "docs" / "cutriage.1").read_text().replace("\\-", "-")


def help_of(*words):
    return subprocess.run([CUTRIAGE, *words, "--help"], capture_output=True, text=True, check=True).stdout


def commands():
    return re.findall(r"^  ([a-z]+) ", help_of().split("Commands:")[1], re.MULTILINE)


def options_in(text):
    return set(re.findall(r"^  (?:-[a-z], )?(--[a-z-]+)", text, re.MULTILINE))


def completions(site, *words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _cutriage; echo "${COMPREPLY[@]}"'
    outcome = site.run(["bash", "-c", script, str(ROOT / "scripts" / "cutriage.bash"), str(CUTRIAGE), *words])
    assert outcome.stderr == ""
    return set(outcome.stdout.split())


def test_the_man_page_has_every_command_option_and_variable():
    sections = dict(re.findall(r"^\.SS (\w+)\n(.*?)(?=^\.S[SH] )", MANUAL, re.MULTILINE | re.DOTALL))
    assert {"run", "report", "bundle"} <= set(commands()) == set(sections)
    for command in commands():
        text = help_of(command)
        assert set(re.findall(r"^\.TP\n.*?(--[a-z-]+)", sections[command], re.MULTILINE)) == options_in(text)
        assert set(re.findall(r"CUTRIAGE_\w+", text)) <= set(re.findall(r"CUTRIAGE_\w+", MANUAL))


def test_completion_has_every_command_and_option(site):
    assert completions(site, "") == {*commands(), "--help", "--library", "--version"}
    for command in commands():
        assert completions(site, command, "--") == {"--help", *options_in(help_of(command))}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("report --json fo", {"folder", "foo.txt"}),
        ("run --dir fo", {"folder"}),
        ("run --timeout fo", set()),
        ("run --timeout 5 --qu", {"--quiet"}),
        ("run --quiet -- basenam", {"basename"}),
        ("run --job 7 cat fo", {"folder", "foo.txt"}),
        ("run cat --qu", set()),
        ("bundle -o foo", {"foo.txt"}),
    ],
)
def test_completion_of_values(site, line, expected):
    (site.folder / "folder").mkdir()
    (site.folder / "foo.txt").touch()
    assert completions(site, *line.split()) == expected
