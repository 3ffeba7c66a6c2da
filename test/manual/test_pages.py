"""The manual's links lead somewhere, its examples are real output, and it has every JSON key."""

import json
import re

import pytest

from harness.jobs import simulated
from harness.paths import CUTRIAGE, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BUNDLES = sorted(ROOT.glob("cli/demo/*.tar.gz"))
SHRINK = [str(CUTRIAGE), "replay", "gemm m=96 n=12 k=12 batch=147456", "--shrink"]
ERROR = "Blas GEMM launch failed : a.shape=(30, 64), b.shape=(64, 10), m=30, n=10, k=64\n"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def keys_in(value):
    if isinstance(value, dict):
        return set(value) | keys_in(list(value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def shrink(site, *options):
    return site.run(simulated([*SHRINK, *options], "--batch-limit 65535")).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert {ROOT / name for name in listed} == set(ROOT.glob("docs/*.md"))


def test_examples_are_real_output(site):
    printed = site.read("demo") + shrink(site)
    text = "".join(page.read_text() for page in PAGES)
    examples = re.findall(r"^```text\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert examples
    for example in examples:
        assert example in printed


def test_every_json_key_is_described(site):
    (site.folder / "error.txt").write_text(ERROR)
    documents = [
        site.report("--all", *BUNDLES),
        site.log(*BUNDLES),
        json.loads(site.read("shapes", "--json", *BUNDLES)),
        json.loads(site.read("import", "--json", "error.txt")),
        json.loads(shrink(site, "--json", "--emit-c")),
        json.loads(site.run(simulated([str(CUTRIAGE), "doctor", "--json"])).stdout),
    ]
    # Keys that need a rarer failure, such as a core dump, are found in the source.
    source = "".join(path.read_text() for path in ROOT.glob("cli/**/*.c"))
    in_source = set(re.findall(r'(?:\bSET|json_object_set_new)\(\w+, "(\w+)"', source))
    assert "thread_index" in in_source
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs" / "json.md").read_text()))
    assert (keys_in(documents) | in_source) - described == set()
