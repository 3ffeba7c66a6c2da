"""The check behind `make test-causes`, on a small rule that is compiled and run."""

import subprocess
from pathlib import Path

from causes import check

RULE = """\
enum { CAUSE_A, CAUSE_B, CAUSE_COUNT };
#define FIRST CAUSE_A
static const int table[] = {CAUSE_A, CAUSE_B};

static int conclude(int cause, int more)
{
    return cause + more;
}

int main(int count, char **words)
{
    /* CAUSE_A; conclude( */
    if (count == CAUSE_A || count > CAUSE_COUNT) /* never */
        return conclude(CAUSE_A, table[0]);
    if (!words)
        count = count ? CAUSE_A : CAUSE_B;
    else
        count = conclude(count,
                         CAUSE_B);
    if (count < 0)
        conclude(count, 0);
    return count < 0 && conclude(CAUSE_B, 0);
}
"""


def test_places_that_did_not_run_or_cannot_be_counted_are_named(tmp_path, monkeypatch):
    (tmp_path / "rule.c").write_text(RULE)
    subprocess.run(
        "cc --coverage -c rule.c && cc --coverage rule.o && ./a.out", shell=True, cwd=tmp_path, check=True
    )
    monkeypatch.setattr(check, "ROOT", tmp_path)
    counts = check.read_counts(tmp_path, Path("rule.c"))
    found = {
        place.line: (check.complaint(place, counts) or "fine").split()[0] for place in check.find_places(RULE)
    }
    assert found == {14: "no", 16: "give", 19: "fine", 21: "no", 22: "give"}
