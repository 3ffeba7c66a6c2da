"""A bundle tells the same story as the logs, names nobody, and is safe to open."""

import gzip
import io
import os
import re
import shutil
import signal
import tarfile

import pytest

from harness.jobs import preloaded, program, simulated
from harness.logs import set_identity
from harness.paths import CUTRIAGE
from harness.process import finish

HOST, USER = "lab-node7.example.org", "annabel"
BUNDLE = "cutriage-bundle.tar.gz"


def run_job(site, line, sim="", **variables):
    site.run(simulated(preloaded(program(line)), sim), **variables)


def story(report):
    """A report without what a bundle may change."""
    incidents = [
        {
            key: [note["id"] for note in value] if key in ("evidence", "ruled_out", "advice") else value
            for key, value in incident.items()
            if key not in ("path", "process", "host_stack")
        }
        | {"host_stack": [(frame["offset"], frame["function"]) for frame in incident["host_stack"]]}
        for incident in report["incidents"]
    ]
    keys = ("pid", "rank", "calls", "lost", "live", "exit_status")
    return incidents, [[process[key] for key in keys] for process in report["processes"]]


def without_process(calls):
    return [{**call, "process": None} for call in calls]


def names_in(path):
    with tarfile.open(path) as archive:
        return archive.getnames()


@pytest.mark.parametrize(
    ("line", "sim"),
    [
        ("steps start gemms=5000 bad-gemm=4 bad-copy allocate=99999", ""),
        ("steps start threads=3 fault sync", "--fault mark_label:700"),
        ("steps start gemm", "--fail cublasCreate_v2:1"),
        ("steps start gemm", "--cuda 9.0 --gpu sm_86 --fail cublasSgemm_v2:13"),
    ],
)
def test_the_commands_read_the_same_from_a_bundle(site, line, sim):
    run_job(site, line, sim)
    site.read("bundle")
    assert story(site.report("--all", BUNDLE)) == story(site.report("--all"))
    assert without_process(site.log(BUNDLE)) == without_process(site.log())
    assert site.read("shapes", BUNDLE) == site.read("shapes")
    assert site.log(BUNDLE)
    assert not list(site.temporary.iterdir())


def test_a_trace_is_left_out_and_its_calls_count_as_lost(site):
    run_job(site, "steps start gemms=5000", CUTRIAGE_TRACE="1")
    site.read("bundle")
    calls = site.log(BUNDLE)
    assert without_process(calls) == without_process(site.log()[-len(calls) :])
    (process,) = site.report(BUNDLE)["processes"]
    assert process["lost"] == process["calls"] - len(calls) > 0


def run_as_annabel(site):
    """With a library in her home folder, and her name in the job's, the program's and a kernel's."""
    found = site.run(simulated(["printenv", "LD_LIBRARY_PATH"])).stdout.strip().split(":")
    folder = site.folder / "home" / USER / "secret project" / "stubs" / "mine" / "lib64"
    folder.mkdir(parents=True)
    shutil.copy(next(p for p in (f"{f}/libcublas.so.13" for f in found) if os.path.exists(p)), folder)
    steps = shutil.copy(program("steps")[0], site.folder / f"{USER}-train")
    job = ["env", f"LD_LIBRARY_PATH={':'.join([str(folder), *found])}", *preloaded([str(steps)])]
    site.run(
        simulated([*job, "start", "bad-gemm=4", "named-kernel", "sync"], "--fault relu:700"),
        CUTRIAGE_JOB=f"7.{HOST}",
        KERNEL_NAME=f"_ZN7{USER}4reluE_{site.folder}/k.cu",
        CUDA_VISIBLE_DEVICES="0,GPU-5ec2e7aa-0000",
    )
    (process,) = site.logs.iterdir()
    set_identity(process, host=HOST).joinpath("notes.txt").write_text(USER)


def test_a_bundle_names_nobody(site):
    run_as_annabel(site)
    site.read("bundle")
    contents = gzip.decompress((site.folder / BUNDLE).read_bytes())
    for secret in (USER, "lab-node7", "example.org", "secret", str(site.folder), "5ec2e7aa", "/build/"):
        assert secret.encode() not in contents, secret
    with tarfile.open(site.folder / BUNDLE) as archive:
        assert {(entry.uid, entry.gid, entry.uname, entry.gname) for entry in archive} == {(0, 0, "", "")}
        text = next(archive.extractfile(e).read() for e in archive if e.name.endswith("/1/incident.txt"))
    assert b"bad-argument" in text
    before, after = site.report(), site.report(BUNDLE)
    assert [i["cause"] for i in after["incidents"]] == [i["cause"] for i in before["incidents"]]
    assert (after["processes"][0]["host"], after["processes"][0]["job"]) == ("host1", "job1")


def test_a_stack_frame_keeps_its_programs_name_less_the_users(site):
    run_as_annabel(site)
    site.read("bundle")
    before, after = (
        [os.path.basename(frame["module"]) for frame in incidents[0]["host_stack"]]
        for incidents in (site.incidents(), site.incidents(BUNDLE))
    )
    assert f"{USER}-train" in before
    assert [re.sub(r"^user\d+", USER, name) for name in after] == before
    assert re.search(r"\(user\d+-train\+0x", site.read("report", BUNDLE))


def test_libraries_keep_their_names_and_which_of_them_share_a_folder(site):
    run_as_annabel(site)
    site.read("bundle")
    before, after = (
        [os.path.split(library["path"]) for library in report["processes"][0]["libraries"]]
        for report in (site.report(), site.report(BUNDLE))
    )
    assert [name for _, name in after] == [name for _, name in before]
    pairs = {(old, new) for (old, _), (new, _) in zip(before, after)}
    assert len(pairs) == len({old for old, _ in pairs}) == len({new for _, new in pairs}) > 1
    assert ["/stubs/" in folder for folder, _ in after] == ["/stubs/" in folder for folder, _ in before]


def test_an_incident_in_a_bundle_has_a_path_that_the_commands_take(site):
    run_job(site, "steps start bad-copy bad-gemm=4")
    site.read("bundle", "-o", "report.tgz")
    second = site.incidents("report.tgz")[1]
    assert second["path"].startswith("report.tgz/host1-")
    assert site.incidents(second["path"]) == [second]
    assert site.cutriage("report", "report.tgz/absent").status == 2


def test_one_incident_can_be_bundled_with_or_without_its_process(site):
    run_job(site, "steps start bad-copy bad-gemm=4")
    path = site.incidents()[1]["path"]
    shutil.copytree(site.folder / path, site.folder / "alone")
    for source in (path, "alone"):
        site.read("bundle", source, "-o", "one.tgz")
        assert [incident["call"]["api"] for incident in site.incidents("one.tgz")] == ["cublasSgemm_v2"]


def test_saved_operands_go_in_only_when_asked_for(site):
    run_job(site, "steps start gemm=4", "--fail cublasSgemm_v2:13", CUTRIAGE_SAVE_DATA="1")
    saved = sorted(path.name for path in site.logs.rglob("*.npy"))
    assert saved
    assert "--with-data" in site.read("bundle", "-o", "without")
    site.read("bundle", "--with-data", "-o", "with")
    assert [name for name in names_in(site.folder / "without") if name.endswith(".npy")] == []
    assert sorted(os.path.basename(n) for n in names_in(site.folder / "with") if n.endswith(".npy")) == saved
    assert (".npy" in site.read("report", "with"), ".npy" in site.read("report", "without")) == (True, False)


def test_a_running_process_is_not_taken_for_a_dead_one(site):
    with site.start(simulated(preloaded(program("steps start gemm ready pause")))) as process:
        while process.stdout.readline() not in (b"ready\n", b""):
            pass
        site.read("bundle")
    assert [process["live"] for process in site.report(BUNDLE)["processes"]] == [True]


def test_nothing_is_overwritten_or_left_behind_by_accident(site):
    run_job(site, "steps start bad-gemm=4")
    (site.folder / BUNDLE).write_text("mine")
    assert "cutriage-bundle-2.tar.gz" in site.read("bundle")
    before = site.files()
    for arguments in (["absent"], ["--job", "other"], ["-o", "absent/file"], ["-o", "/dev/full"], ["-o"]):
        outcome = site.cutriage("bundle", "-o", BUNDLE, *arguments)
        assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert site.files() == before
    assert (site.folder / BUNDLE).read_text() == "mine"


def entry(name, **fields):
    info = tarfile.TarInfo(name)
    for key, value in fields.items():
        setattr(info, key, value)
    return info


REFUSED = {
    "parent": lambda target: [entry("a/../../../../" + target.name)],
    "absolute": lambda target: [entry(str(target))],
    "symbolic link": lambda target: [
        entry("a", type=tarfile.SYMTYPE, linkname=str(target.parent)),
        entry("a/" + target.name),
    ],
    "hard link": lambda target: [entry("a/process", type=tarfile.LNKTYPE, linkname=str(target))],
    "device": lambda target: [entry("a/process", type=tarfile.CHRTYPE)],
    "pipe": lambda target: [entry("a/process", type=tarfile.FIFOTYPE)],
    "deep": lambda target: [entry("a/" * 40 + "process")],
    "twice": lambda target: [entry("a/process"), entry("a/process")],
    "huge": lambda target: [entry("a/process", size=5 << 30)],
}


@pytest.mark.parametrize("kind", REFUSED)
def test_an_unsafe_archive_is_refused(site, kind):
    headers = b"".join(info.tobuf() for info in REFUSED[kind](site.folder / "escaped"))
    (site.folder / "bad.tgz").write_bytes(gzip.compress(headers + bytes(1024)))
    outcome = site.cutriage("report", "bad.tgz")
    assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert "cannot read the bundle bad.tgz" in outcome.stderr
    assert site.files() == [site.folder / "bad.tgz"]


def test_a_bundle_that_was_cut_short_is_refused(site):
    run_job(site, "steps start gemms=500 bad-gemm=4")
    site.read("bundle")
    whole = (site.folder / BUNDLE).read_bytes()
    for size in (0, 5, 100, len(whole) // 2):
        (site.folder / "cut").write_bytes(whole[:size])
        outcome = site.cutriage("report", "cut")
        assert (outcome.status, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
    assert not list(site.temporary.iterdir())


def test_a_tar_of_the_logs_is_read_but_cannot_point_elsewhere(site):
    run_job(site, "steps start bad-gemm=4")
    with tarfile.open(site.folder / "logs.tar", "w") as archive:
        archive.add(site.logs, "./cutriage-logs")
        pointer = b"/dev/shm/cutriage-absent"
        archive.addfile(entry("./cutriage-logs/other/elsewhere", size=len(pointer)), io.BytesIO(pointer))
    assert story(site.report("logs.tar")) == story(site.report())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_the_temporary_folder_goes_even_when_the_command_is_killed(site, number):
    run_job(site, "steps start gemms=4000")
    site.read("bundle")
    with site.start([str(CUTRIAGE), "log", "--json", BUNDLE]) as process:
        process.stdout.readline()
        assert list(site.temporary.iterdir())
        process.send_signal(number)
        assert finish(process).status == 128 + number
    assert not list(site.temporary.iterdir())


def test_the_command_needs_no_library_that_a_job_could_swap(site):
    needed = site.run(["objdump", "-p", str(CUTRIAGE)]).stdout.split("NEEDED")[1:]
    stems = {line.split()[0].split(".")[0] for line in needed}
    assert stems <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-x86-64", "ld-linux-aarch64"}
