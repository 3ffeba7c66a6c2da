"""report, log and shapes over the ranks, hosts and jobs of a cluster."""

import os
import pty
import re
import shutil
import subprocess
from contextlib import suppress

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.logs import set_identity
from harness.marks import needs_program
from harness.paths import CUTRIAGE, SIM_RUN
from harness.screen import rows, unwrapped

FAULT = ("start fault sync exit=1", "--fault mark_label:700")
HOSTILE = "```\n````\n<img src=x> [a](b) @all |\x1b[2J"


@pytest.fixture
def rank(site):
    """Runs one rank of a Slurm job, and moves its log to a host of its own."""

    def run(number, line, sim="", job="4711", host="node1"):
        before = set(site.logs.glob("*"))
        command = preloaded(program(f"steps {line}"))
        site.run(simulated(command, sim), SLURM_JOB_ID=job, SLURM_PROCID=str(number))
        (folder,) = set(site.logs.glob("*")) - before
        return set_identity(folder, host=host)

    return run


@pytest.fixture
def killed_rank(site):
    def run(number):
        command = simulated(preloaded(program("steps start gemm")), "--hang cublasSgemm_v2")
        with site.start(command, SLURM_JOB_ID="4711", SLURM_PROCID=str(number)) as process:
            while not re.search("Sgemm.*still running", site.cutriage("log", "--rank", str(number)).stdout):
                assert process.poll() is None

    return run


def ranks_and_causes(report):
    ranks = {process["id"]: process["rank"] for process in report["processes"]}
    return [(ranks[incident["process"]], incident["cause"]) for incident in report["incidents"]]


def test_a_culprit_comes_before_victims_and_killed_ranks_whatever_the_times(site, rank, killed_rank):
    killed_rank(0)
    rank(1, "start clip sync", "--fault clip:226")
    rank(2, *FAULT)
    rank(3, "start bad-gemm=4 exit=1")
    order = [number for number, _ in ranks_and_causes(site.report())]
    assert order == [3, 2, 1, 0]
    assert "rank 3 failed, and left the others waiting" in site.read("report")
    assert "may only have been stopped with the job" in unwrapped(site.read("report", "--all"))


def test_a_rank_that_ran_out_of_memory_comes_before_those_killed_for_it(site, rank, killed_rank):
    killed_rank(0)
    rank(1, "start allocate=99999 exit=1")
    assert ranks_and_causes(site.report()) == [(1, "out-of-memory"), (0, "unknown")]


def test_one_process_keeps_its_own_order(site, rank):
    rank(0, "start bad-copy bad-gemm=4 bad-gemm=5")
    assert [incident["call"].get("m") for incident in site.incidents()] == [None, 4, 5]
    assert len(re.findall(r"^cutriage: .*\]$", site.read("report"), re.MULTILINE)) == 3


def test_ranks_that_failed_alike_are_folded_in_the_text_only(site, rank):
    for number in (2, 0, 1, 3, 6):
        rank(number, f"start bad-gemm={123 if number == 6 else 4} exit=1", host=f"node{number // 2}")
    rank(4, "start gemm")
    text = site.read("report")
    assert len(re.findall(r"^cutriage: .*bad-argument", text, re.MULTILINE)) == 1
    assert "rank 2 on node1" in rows(text, "when")[0]
    assert "4 more processes: ranks 0-1, 3, 6 on node0, node1, node3" in text
    assert "rank 6 on node3 had gemm m=123 " in text
    assert "ranks 0-3, 6: bad-argument; exited with 1" in text
    assert "rank 4: no failure seen; exited with 0" in text
    assert "no log of rank 5" in text
    report = site.report()
    assert [number for number, _ in ranks_and_causes(report)] == [2, 0, 1, 3, 6]
    assert [process["rank"] for process in report["processes"]] == [0, 1, 2, 3, 4, 6]


def test_jobs_are_kept_apart(site, rank):
    rank(0, "start bad-gemm=4", job="second")
    rank(0, "start bad-gemm=4", job="first")
    rank(1, "start bad-copy", job="second")
    rank(0, "start gemm", job="third")
    headings = [line.split(":")[0] for line in site.read("report").splitlines() if line[:1].strip()]
    assert headings == ["job second", "cutriage", "cutriage", "job first", "cutriage", "cutriage"]
    assert [process["job"] for process in site.report()["processes"]] == [
        "second",
        "second",
        "first",
        "third",
    ]
    assert len(site.incidents("--job", "first")) == 1


def test_log_and_shapes_tell_ranks_apart(site, rank):
    rank(0, "start gemm=8 gemm=9")
    rank(1, "start gemm=8 bad-gemm=4", host="node2")
    header, *_, last = site.read("log").splitlines()
    assert (header.split()[:3], last.split()[2:4]) == (["time", "host", "rank"], ["node2", "1"])
    assert [(call["rank"], call["m"]) for call in site.log() if "m" in call] == [
        (0, 8),
        (0, 9),
        (1, 8),
        (1, 4),
    ]
    assert [call["m"] for call in site.log("--rank", "0", "--last", "2")] == [8, 9]
    assert re.search(r"^ +2 +0 +2  gemm m=8 ", site.read("shapes"), re.MULTILINE)
    assert "m=9" not in site.read("shapes", "--job", "4711", "--rank", "1")
    for arguments in (["--rank", "2"], ["--rank", "x"], ["--job", "other"]):
        assert (
            site.cutriage("log", *arguments).result == site.cutriage("shapes", *arguments).result == (2, "")
        )


def test_logs_gathered_from_several_hosts_are_found_and_counted_once(site, rank):
    for number, place in enumerate(("node1/cutriage-logs", "node2")):
        (site.folder / "all" / place).mkdir(parents=True)
        shutil.move(str(rank(number, "start bad-gemm=4")), site.folder / "all" / place)
    assert [process["rank"] for process in site.report("all", "all/node2")["processes"]] == [0, 1]


def test_two_incidents_of_one_process_list_it_once(site, rank):
    folder = rank(0, "start bad-gemm=4 bad-gemm=5 bad-gemm=6")
    paths = [str(folder / name) for name in "131"]
    site.read("bundle", *paths, "-o", "two.tgz")
    for report in (site.report(*paths), site.report("two.tgz")):
        assert len(report["processes"]) == 1
        assert [incident["call"]["m"] for incident in report["incidents"]] == [4, 6]
    assert [call["m"] for call in site.log(*paths) if "m" in call] == [4, 5, 6]
    assert len(site.incidents(*paths, str(folder))) == 3


def on_a_terminal(site, command, **variables):
    ours, theirs = pty.openpty()
    environment = {**site.environment, "TERM": "xterm", "NO_COLOR": "", **variables}
    output = b""
    with subprocess.Popen([CUTRIAGE, *command.split()], cwd=site.folder, env=environment, stdout=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 65536):
                output += chunk
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("command", ["report", "log"])
def test_colour_is_only_for_a_terminal_that_wants_it(site, rank, command):
    rank(0, "start bad-gemm=4")
    plain, coloured = site.read(command), on_a_terminal(site, command)
    assert coloured != plain == re.sub(r"\x1b\[[0-9;]*m", "", coloured)
    assert on_a_terminal(site, command, NO_COLOR="1") == on_a_terminal(site, command, TERM="dumb") == plain
    assert "\x1b" not in on_a_terminal(site, f"{command} --json") + on_a_terminal(site, "report --markdown")


def outside_fences(markdown):
    fence, lines = "", []
    for line in markdown.splitlines():
        if fence:
            fence = "" if re.fullmatch(rf" {{0,3}}{fence}`*\s*", line) else fence
        elif opening := re.match("`{3,}", line):
            fence = opening[0]
        else:
            lines.append(line)
    assert not fence
    return "\n".join(lines)


def test_markdown_keeps_a_jobs_text_inside_fences(site, rank):
    site.environment["KERNEL_NAME"] = "evil" + HOSTILE
    for number, job in enumerate((HOSTILE, HOSTILE, "b")):
        rank(number, "start named-kernel sync", "--fault evil:700", job=job, host=HOSTILE)
    markdown = site.read("report", "--markdown")
    assert "<img" in markdown
    assert "\x1b" not in markdown
    assert "earlier-memory-fault" in outside_fences(markdown)
    assert not re.search(r"[<@|\[]", outside_fences(markdown))
    assert site.cutriage("report", "--markdown", "--json").result == (2, "")


@needs_program("mpirun")
def test_under_mpirun(site):
    """Rank 2 fails once the others are inside a call, and mpirun kills them."""
    (steps,) = program("steps")
    script = f"""
        [ "$OMPI_COMM_WORLD_RANK" = 2 ] || exec "{SIM_RUN}" --hang cublasSgemm_v2 -- "{steps}" start gemm
        until [ "$("{CUTRIAGE}" log --failed 2>&1 | grep -c 'Sgemm.*running')" = 3 ]; do sleep 0.05; done
        exec "{SIM_RUN}" -- "{steps}" start bad-gemm=4 exit=3"""
    mpirun = "mpirun --allow-run-as-root --oversubscribe --bind-to none --host localhost:4 -n 4"
    # Open MPI 4 reads the first, and 5 the second.
    on_loopback = {"OMPI_MCA_oob_tcp_if_include": "lo", "PRTE_MCA_prte_if_include": "127.0.0.0/8"}
    assert site.run(supervised([*mpirun.split(), "sh", "-c", script]), **on_loopback).status == 3
    report = site.report()
    assert [process["rank"] for process in report["processes"]] == [0, 1, 2, 3]
    assert len({process["job"] for process in report["processes"]}) == 1
    first, *others = ranks_and_causes(report)
    assert (first, sorted(number for number, _ in others)) == ((2, "bad-argument"), [0, 1, 3])
    assert "ranks 0-1, 3: ended inside a call" in site.read("report")
