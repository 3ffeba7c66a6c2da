"""The Python package with real PyTorch: in a script, in a real ipykernel, and under pytest."""

import pytest

from frameworks.beside import line_of
from frameworks.job import CLIENTS, isolation
from harness.jobs import Site, preloaded, simulated
from harness.notebook import kernel_of, open_notebook
from harness.package import link_package
from harness.screen import layout_faults, passages, rows, unwrapped

ENVIRONMENT = "pytorch"
SIM_FLAGS = "--cuda 12.9 --cudnn 9 --memory 2G --fault vectorized_gather:710@1"
TRAINING = "pytorch_training.py"
HOARD = "kept = []\nwhile True:\n    kept.append(torch.empty(50 << 20, device='cuda'))"
LOOK_UP = "table = torch.nn.Embedding(50, 32).cuda()\nx = table(torch.arange(128).cuda())\nx.sum().item()"


@pytest.fixture
def site(tmp_path, environment):
    site = Site(tmp_path)
    site.environment.update(isolation(environment, site), PYTHONPATH=str(link_package(tmp_path / "packages")))
    return site


@pytest.fixture
def python(environment):
    return str(environment / "bin" / "python")


def test_the_import_gives_what_the_preload_gives(site, python):
    train = f"import runpy; runpy.run_path({str(CLIENTS / TRAINING)!r})"
    site.run(simulated([python, "-c", f"import cutriage; {train}", "transformer"], SIM_FLAGS))
    site.run(simulated(preloaded([python, "-c", train, "transformer"]), SIM_FLAGS), CUTRIAGE_DIR="reference")
    ours, theirs = (
        [(call["api"], call["status"], call["spec"], call["source"]) for call in site.log(logs)]
        for logs in (site.logs, "reference")
    )
    assert ours == theirs
    (incident,) = site.incidents()
    assert incident["cause"] == site.incidents("reference")[0]["cause"] == "earlier-assert"
    assert incident["suspects"][0]["source"]["line"] == line_of(TRAINING, "lookup")


def test_the_import_sees_inside_the_allocator(site, python):
    outcome = site.run(simulated([python, "-c", f"import cutriage, torch\n{HOARD}"], SIM_FLAGS))
    assert "GiB is held by <string>:4" in rows(outcome.stderr, "memory")[0]


def test_after_torch_it_is_refused(site, python):
    outcome = site.run(simulated([python, "-c", "import torch, cutriage"], SIM_FLAGS))
    assert "ImportError: cutriage was imported too late" in outcome.stderr


def test_a_notebook(site, python):
    with open_notebook(site, simulated(kernel_of(python), SIM_FLAGS)) as notebook:
        notebook.succeed("%load_ext cutriage\nimport torch")
        exhausted = notebook.run(HOARD)
        assert notebook.succeed("kept.clear(); torch.cuda.empty_cache()").outputs == []
        asserted = notebook.run(LOOK_UP)
    print(exhausted.after_error, asserted.after_error)
    for cell, cause in ((exhausted, "out-of-memory"), (asserted, "earlier-assert")):
        (passage,) = passages(unwrapped(cell.after_error))
        assert cause in passage[0]
        assert list(layout_faults(cell.after_error)) == []
    assert "GiB is held by" in rows(exhausted.after_error, "memory")[0]
    assert ":2" in rows(asserted.after_error, "perhaps at")[0]
    assert "restart the notebook's kernel" in unwrapped(asserted.after_error)


def test_pytest(site, python):
    body = HOARD.replace("\n", "\n    ")
    (site.folder / "test_job.py").write_text(
        f"import torch\n\ndef test_fine():\n    torch.ones(4).cuda()\n\ndef test_hoards():\n    {body}\n"
    )
    outcome = site.run(simulated([python, "-m", "pytest", "-p", "cutriage", "test_job.py"], SIM_FLAGS))
    assert "1 failed, 1 passed" in outcome.stdout
    failure = outcome.stdout.partition(" test_hoards _")[2]
    assert "GiB is held by test_job.py:9" in rows(failure, "memory")[0]
