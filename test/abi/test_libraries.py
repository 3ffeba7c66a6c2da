"""The table of libraries against the table of functions."""

from abi.rows import ALL_ROWS, expand

PREFIXES = {
    kind: prefixes.split() for kind, _, _, prefixes, *_ in expand("record/vendor/libraries.def", "LIBRARY")
}


def test_every_hook_passes_the_filter_of_dlsym():
    assert [row.name for row in ALL_ROWS if not row.name.startswith(tuple(PREFIXES[row.library]))] == []


def test_every_library_has_a_hook():
    assert {row.library for row in ALL_ROWS} == set(PREFIXES)
