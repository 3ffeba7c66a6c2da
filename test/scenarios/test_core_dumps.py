"""`run --coredump` ends in a verdict, though the driver aborts the process and no call fails."""

import gzip
import random
import shutil
import signal
import struct
import subprocess

import pytest

from harness.jobs import preloaded, program, simulated, supervised
from harness.paths import CUTRIAGE, ROOT
from harness.screen import unwrapped

JOB = "steps start clip=9 decay=300 clip=9 decay=900 clip=9 sync"
FAULT = "--fault decay_weights:700@2"
DECAY = "_Z13decay_weightsPfi"
SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
THREADS = 0x8000000F


def run(site, sim=FAULT, job=JOB, options=(), **variables):
    outcome = site.run(simulated(supervised(program(job), "--coredump", *options), sim), **variables)
    return outcome, site.incidents()[0]


def evidence(incident):
    return [note["id"] for note in incident["evidence"]]


def lines_of_kernel(name):
    lines = (ROOT / "test/scenarios/common/kernels.cu").read_text().splitlines()
    first = next(number for number, line in enumerate(lines) if line.startswith(f"__global__ void {name}("))
    return range(first + 1, lines.index("}", first) + 2)


@pytest.fixture
def dump(site):
    """The dump of a job that ran without `run`, so that nothing has read it yet."""
    site.run(simulated(preloaded(program(JOB)), FAULT), CUDA_ENABLE_COREDUMP_ON_EXCEPTION="1")
    (path,) = site.folder.glob("core_*.nvcudmp")
    return path


def assert_is_second_decay(site, incident):
    assert (incident["cause"], incident["confidence"]) == ("earlier-memory-fault", "confirmed")
    launches = [call["seq"] for call in site.log() if call.get("kernel") == DECAY]
    assert [suspect["seq"] for suspect in incident["suspects"]] == [launches[1]]
    assert incident["core_dump"]["kernel"] == DECAY
    assert incident["core_dump"]["line"] in lines_of_kernel("decay_weights")


@pytest.mark.parametrize("sim", ["", "--cuda 11.8", "--cuda 12.6"])
def test_the_launch_and_its_line_are_named(site, sim):
    outcome, incident = run(site, f"{FAULT} {sim}")
    assert outcome.status == 128 + signal.SIGABRT
    assert_is_second_decay(site, incident)
    found = incident["core_dump"]
    assert (found["exception"], found["grid"], found["block"]) == (14, [4, 1, 1], [256, 1, 1])
    assert (found["block_index"], found["thread_index"]) == ([3, 0, 0], [255, 0, 0])
    assert found["file"].endswith("/test/scenarios/common/kernels.cu")
    last_lines = "\n".join(outcome.stderr.splitlines()[-12:])
    assert f"kernels.cu:{found['line']}" in unwrapped(last_lines)


def test_an_abort_between_two_logged_calls(site):
    _, incident = run(site, f"{FAULT} --lag 1", "steps start clip=9 decay=300 decay=900 unbind-context")
    assert incident["call"]["status"] == 0
    assert (incident["cause"], incident["core_dump"]["kernel"]) == ("earlier-memory-fault", DECAY)


@pytest.mark.parametrize("option", ["--marks", "--sync"])
def test_under_a_mode(site, option):
    _, incident = run(site, options=[option])
    guilty = incident["call"] if option == "--sync" else incident["suspects"][0]
    assert guilty["seq"] == [call["seq"] for call in site.log() if call.get("kernel") == DECAY][1]
    assert "dump-kernel-unlogged" not in evidence(incident)
    assert (incident["role"] == "culprit") == (option == "--sync")


@pytest.mark.parametrize(
    ("status", "cause"),
    [(710, "earlier-assert"), (714, "earlier-kernel-fault"), (716, "earlier-memory-fault")],
)
def test_each_exception_has_its_cause(site, status, cause):
    _, incident = run(site, f"--fault decay_weights:{status}")
    assert (incident["cause"], incident["confidence"]) == (cause, "confirmed")


def test_a_library_s_kernel_clears_the_job_s_own(site):
    _, incident = run(site, "--fault simulated_cublas_gemm:700", "steps start clip=9 gemm=4 decay=9 sync")
    assert [suspect["api"] for suspect in incident["suspects"]] == ["cublasSgemm_v2"]
    assert "dump-kernel-unlogged" in evidence(incident)
    assert incident["core_dump"]["line"] is None


def test_a_warp_that_has_exited_still_gives_its_kernel(site):
    _, incident = run(site, CUDA_COREDUMP_GENERATION_FLAGS="no_errbar_at_exit")
    assert_is_second_decay(site, incident)
    assert incident["core_dump"]["thread_index"] is None


def test_without_the_abort_the_failed_call_gets_the_dump(site):
    _, incident = run(site, CUDA_COREDUMP_GENERATION_FLAGS="skip_abort")
    assert (len(site.incidents()), incident["call"]["status"]) == (1, 700)
    assert_is_second_decay(site, incident)


def test_the_verdict_outlives_the_dump_and_goes_into_a_bundle(site):
    _, incident = run(
        site, job="pointers table=freed graph=yes", sim="--fault read_:700", options=["--marks"]
    )
    assert incident["cause"] == "freed-buffer"
    (dump,) = site.logs.glob("core-*")
    dump.unlink()
    site.read("bundle", "-o", "it.tar.gz")
    for (later,) in (site.incidents(), site.incidents("it.tar.gz")):
        assert (later["cause"], later["evidence"]) == (incident["cause"], incident["evidence"])
        assert later["core_dump"]["line"] == incident["core_dump"]["line"]
    assert str(ROOT) not in site.read("report", "--json", "it.tar.gz")


def test_logs_that_were_moved_before_anything_read_the_dump(site):
    pattern = str(site.logs / "core-0-%h-%p.nvcudmp")
    command = simulated(preloaded(program(JOB)), FAULT)
    site.run(command, CUDA_ENABLE_COREDUMP_ON_EXCEPTION="1", CUDA_COREDUMP_FILE=pattern)
    shutil.move(site.logs, site.folder / "moved [1]")
    assert site.incidents("moved [1]")[0]["core_dump"]["kernel"] == DECAY


def test_dumps_are_off_unless_asked_for(site):
    site.run(simulated(supervised(program(JOB)), FAULT))
    assert site.incidents()[0]["core_dump"] is None
    assert not [path for path in site.files() if "dump" in path.name or "core" in path.name]


def test_a_job_that_does_not_fault_has_no_incident(site):
    site.run(simulated(supervised(program(f"{JOB} raise=6"), "--coredump")))
    assert site.incidents() == []


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_a_gzipped_dump(site, dump, suffix):
    packed = gzip.compress(dump.read_bytes())
    dump.unlink()
    dump.with_name(dump.name + suffix).write_bytes(packed)
    assert_is_second_decay(site, site.incidents()[0])


def sections_of(image):
    (start,), (count,) = struct.unpack_from("<Q", image, 40), struct.unpack_from("<H", image, 60)
    return [list(SECTION_HEADER.unpack_from(image, start + i * SECTION_HEADER.size)) for i in range(count)]


def with_sections(image, sections):
    """The count goes in the first section, as it must when there are more than the file's header can hold."""
    sections[0][5] = len(sections)
    struct.pack_into("<Q", image, 40, len(image))
    struct.pack_into("<H", image, 60, 0)
    return image + b"".join(SECTION_HEADER.pack(*section) for section in sections)


def test_seventy_thousand_sections_and_longer_rows(site, dump):
    image = bytearray(dump.read_bytes())
    sections = sections_of(image)
    (threads,) = (section for section in sections if section[1] == THREADS)
    row = image[threads[4] :][: threads[5]].ljust(200, b"\xff")
    moved = [*threads[:4], len(image), 400, *threads[6:9], 200]
    image += bytes(len(row) - 100).ljust(200, b"\xff") + row
    threads[5] = 0
    dump.write_bytes(with_sections(image, sections + [list(threads)] * 70_000 + [moved]))
    (incident,) = site.incidents()
    assert_is_second_decay(site, incident)
    assert incident["core_dump"]["thread_index"] == [255, 0, 0]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_dump_that_is_cut_short_is_read_again_once_it_is_whole(site, dump, pack):
    whole = pack(dump.read_bytes())
    for size in (0, 30, len(whole) // 2):
        dump.write_bytes(whole[:size])
        (incident,) = site.incidents()
        assert (incident["cause"], incident["confidence"]) == ("earlier-kernel-fault", "possible")
        assert "dump-unreadable" in evidence(incident)
    dump.write_bytes(whole)
    assert_is_second_decay(site, site.incidents()[0])


def test_a_damaged_dump_never_stops_a_report(site, dump):
    whole, (facts,) = dump.read_bytes(), site.logs.glob("*/dump")
    unread, chance = facts.read_bytes(), random.Random(1)
    for _ in range(40):
        image = bytearray(whole)
        for _ in range(len(image) // 300):
            image[chance.randrange(64, len(image))] = chance.choice([0, 0x7F, 0xFF])
        dump.write_bytes(image)
        facts.write_bytes(unread)
        assert len(site.incidents()) == 1


def test_the_command_holds_no_code_that_fetches_debug_information():
    symbols = subprocess.run(["nm", CUTRIAGE], capture_output=True, text=True, check=True).stdout
    assert "dwarf_next_lines" in symbols
    assert "debuginfod" not in symbols
