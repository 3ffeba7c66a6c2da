"""Our exports must not hide that the real library lacks a function."""

import subprocess

import pytest

from harness.jobs import preloaded
from harness.paths import ROOT
from loader.compare import BUILT, CUBLAS_12, DRIVER, MOCKS

HOST = str(BUILT / "O2" / "host")
PLUGIN = ("-shared", "-fPIC")
EAGER = {"bind-now": "-Wl,-z,now", "no-plt": "-fno-plt"}


def cc(*arguments, source=None):
    subprocess.run(["cc", *map(str, arguments)], input=source, text=True, check=True)


class Job:
    """Built against a newer library than the mock that it runs on."""

    def __init__(self, site, name, soname):
        self.site, self.name, self.soname = site, name, soname
        self.file = str(site.folder / "job")
        self.newer = site.folder / "newer" / soname
        self.newer.parent.mkdir()
        versions = site.folder / "versions"
        versions.write_text(f"{soname if soname != DRIVER else ''} {{ global: *; }};")
        options = f"-Wl,-soname,{soname},--version-script={versions}"
        cc(*PLUGIN, options, "-x", "c", "-", "-o", self.newer, source=f"int {name}(void) {{ return 0; }}")
        site.environment["LD_LIBRARY_PATH"] = str(MOCKS)

    def build(self, *flags):
        source = ROOT / "test/loader/needs_newer.c"
        link = ("-Wl,-z,lazy,--no-as-needed", *flags, self.newer)
        cc("-O1", "-fPIC", f"-DNAME={self.name}", source, *link, "-o", self.file)

    def compare(self, *command, **variables):
        """The result, which the shim must not change."""
        plain, watched = (self.site.run(line, **variables) for line in (command, preloaded(command)))
        assert watched.result == plain.result
        assert watched.stderr.startswith(plain.stderr)
        return watched

    def assert_reported(self, outcome, count=1):
        incidents = self.site.incidents()
        assert [(item["cause"], item["confidence"]) for item in incidents] == [
            ("mixed-libraries", "confirmed")
        ] * count
        evidence = " ".join(note["text"] for note in incidents[0]["evidence"])
        assert f"{self.file} needs {self.name}" in evidence
        assert str((MOCKS / self.soname).resolve()) in evidence
        assert "mixed-libraries" in outcome.stderr


@pytest.fixture(
    params=[("cublasDestroy_v2", CUBLAS_12), ("cuCtxSynchronize", DRIVER)], ids=["cublas", "driver"]
)
def job(request, site):
    return Job(site, *request.param)


def test_a_call_ends_the_job_as_the_loader_would(job):
    job.build()
    outcome = job.compare(job.file, "call")
    assert outcome.status == 127
    assert "begun" in outcome.stdout
    job.assert_reported(outcome)


def test_so_does_a_call_from_a_plugin(job):
    job.build(*PLUGIN)
    outcome = job.compare(HOST, f"open {job.file}", f"in {job.file} call")
    assert outcome.status == 127
    job.assert_reported(outcome)


def test_a_lazy_reference_that_is_never_called_does_not_matter(job):
    job.build()
    assert job.compare(job.file).status == 0
    assert not job.site.logs.exists()


@pytest.mark.parametrize("how", EAGER)
def test_a_program_that_would_not_start_does_not(job, how):
    job.build(EAGER[how])
    outcome = job.compare(job.file)
    assert (outcome.status, outcome.stdout) == (127, "")
    job.assert_reported(outcome)


@pytest.mark.parametrize("how", EAGER)
def test_a_plugin_that_would_not_load_is_reported_at_once(job, how):
    job.build(*PLUGIN, EAGER[how])
    command = [HOST, f"open {job.file}"]
    assert f"undefined symbol: {job.name}" in job.site.run(command).stdout
    outcome = job.site.run(preloaded(command))
    assert outcome.status == 0
    job.assert_reported(outcome)


def test_and_a_call_from_it_ends_the_job(job):
    job.build(*PLUGIN, EAGER["bind-now"])
    outcome = job.site.run(preloaded([HOST, f"open {job.file}", f"in {job.file} call"]))
    assert outcome.status == 127
    assert f"symbol lookup error: {job.file}: undefined symbol: {job.name}" in outcome.stderr
    job.assert_reported(outcome, count=2)


@pytest.mark.parametrize("variable", ["CUTRIAGE_QUIET", "CUTRIAGE_RECORD_ONLY"])
def test_the_loaders_message_does_not_depend_on_the_settings(job, variable):
    job.build()
    assert "undefined symbol" in job.compare(job.file, "call", **{variable: "1"}).stderr


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now,-z,relro"])
@pytest.mark.parametrize("where", ["program", "plugin"])
@pytest.mark.parametrize("answer", ["null", "found"])
def test_a_weak_reference_finds_only_what_is_there(job, where, binding, answer):
    job.build("-DWEAK", binding, *(PLUGIN if where == "plugin" else ()))
    command = [job.file] if where == "program" else [HOST, f"open {job.file}"]
    folder = job.newer.parent if answer == "found" else MOCKS
    assert f"weak: {answer}, {answer}" in job.compare(*command, LD_LIBRARY_PATH=str(folder)).stdout
    assert not job.site.logs.exists()


def test_a_weak_reference_does_not_see_into_another_plugins_scope(site):
    job = Job(site, "cuCtxSynchronize", DRIVER)
    cc(*PLUGIN, "-DWEAK", f"-DNAME={job.name}", ROOT / "test/loader/needs_newer.c", "-o", job.file)
    assert "weak: null" in job.compare(HOST, f"open {job.newer}", f"open {job.file}").stdout
    assert "weak: found" in job.compare(HOST, f"open-global {job.newer}", f"open {job.file}").stdout
