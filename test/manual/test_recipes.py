"""The recipes of docs/running.md, taken from the page and run as they are written, on a job that fails."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from harness.jobs import Site, simulated
from harness.notebook import kernel_of, open_notebook
from harness.package import link_package
from harness.paths import ROOT

PAGE = (ROOT / "docs" / "running.md").read_text()
SECTIONS = dict(re.findall(r"^#+ ([^\n]*)\n(.*?)(?=^#|\Z)", PAGE, re.MULTILINE | re.DOTALL))
FAILURE = "import tiny\ntiny.multiply()\n"
SIM_FLAGS = "--fail cublasSgemm_v2:EXECUTION_FAILED"
CAUSE = "library-failure"
# A section's title, the folder in which its recipe leaves the logs, and the ranks in them.
RECIPES = {
    "Running a job": ("cutriage-logs", [None]),
    "Without `run`": ("cutriage-logs", [None]),
    "pytest": ("cutriage-logs", [None]),
    "Docker": ("logs", [None]),
    "Apptainer": ("cutriage-logs", [None]),
    "Slurm": ("scratch/cutriage-logs", [0, 1]),
    "torchrun": ("cutriage-logs", [0, 1]),
    "mpirun": ("scratch/cutriage-logs", [0, 1]),
    "Alerts": ("cutriage-logs", [None]),
}


def block(title, language):
    (found,) = re.findall(rf"^```{language}\n(.*?)^```", SECTIONS[title], re.MULTILINE | re.DOTALL)
    return found


def add_tool(folder, name, *command):
    (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    (folder / name).chmod(0o755)


@pytest.fixture
def site(tmp_path):
    """cutriage is installed, and the job is train.py. Its `torch` is empty."""
    site = Site(tmp_path / "job")
    packages, tools = link_package(tmp_path / "packages"), tmp_path / "tools"
    tools.mkdir()
    add_tool(tools, "python", sys.executable)
    add_tool(tools, "pytest", sys.executable, "-m", "pytest")
    for name in ("docker", "apptainer", "srun", "mpirun", "torchrun"):
        add_tool(tools, name, sys.executable, Path(__file__).with_name("stand_ins.py"), name)
    shutil.copy(ROOT / "test/front_ends/jobs/tiny.py", packages)
    (packages / "torch.py").touch()
    (site.folder / "train.py").write_text(FAILURE)
    (site.folder / "test_model.py").write_text("def test_model():\n    import train\n")
    site.environment.update(
        PATH=f"{packages}/bin:{tools}:/usr/bin:/bin",
        PYTHONPATH=str(packages),
        HOME=str(site.temporary),
        JUPYTER_DATA_DIR=str(site.temporary / "jupyter"),
        SCRATCH=str(site.folder / "scratch"),
    )
    return site


def run_recipe(site, title):
    variables = {"SLURM_JOB_ID": "4711"} if title == "Slurm" else {}
    return site.run(simulated(["sh", "-c", block(title, "sh")], SIM_FLAGS), **variables)


def test_no_recipe_is_left_out():
    with_code = {title for title, text in SECTIONS.items() if "```" in text}
    assert with_code == {*RECIPES, "From Python", "Jupyter"}


@pytest.mark.parametrize("title", RECIPES)
def test_a_shell_recipe_names_the_cause(site, title):
    folder, ranks = RECIPES[title]
    outcome = run_recipe(site, title)
    assert CAUSE in outcome.stdout + outcome.stderr
    if re.search(r"^cutriage report", block(title, "sh"), re.MULTILINE):
        assert (outcome.status, CAUSE in outcome.stdout) == (0, True), outcome.stderr
    report = site.report(folder)
    assert sorted(process["rank"] for process in report["processes"]) == ranks
    # Only a helper that was found beside the library can have tried the call on the CPU.
    verdicts = [(incident["cause"], incident["reference"]["outcome"]) for incident in report["incidents"]]
    assert verdicts == [(CAUSE, "ok")] * len(ranks)


def test_the_alert_gets_the_report_and_the_check_fails(site):
    assert run_recipe(site, "Alerts").stdout.endswith("the job had a GPU failure\n")
    assert json.loads((site.folder / "incident.json").read_text())["incidents"][0]["cause"] == CAUSE


def test_the_import(site):
    outcome = site.run(simulated(["python", "-c", block("From Python", "python") + FAILURE], SIM_FLAGS))
    assert CAUSE in outcome.stderr


def test_the_notebooks_first_cell(site):
    with open_notebook(site, simulated(kernel_of(sys.executable), SIM_FLAGS)) as notebook:
        notebook.succeed(block("Jupyter", "python"))
        assert CAUSE in notebook.run(FAILURE).after_error


def test_the_notebooks_own_kernel(site):
    assert run_recipe(site, "Jupyter").status == 0
    kernel = json.loads((site.temporary / "jupyter/kernels/cutriage/kernel.json").read_text())
    (report_cell,) = re.findall(r"`(!.*?)`", SECTIONS["Jupyter"])
    with open_notebook(site, simulated(kernel["argv"], SIM_FLAGS), **kernel["env"]) as notebook:
        assert notebook.run(FAILURE).text("error")
        assert CAUSE in notebook.succeed(report_cell).text("stdout")
