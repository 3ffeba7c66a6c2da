"""A real Jupyter kernel, whose cells a test runs."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from jupyter_client.blocking.client import BlockingKernelClient

from harness.jobs import Site
from harness.process import PATIENCE_SECONDS, Outcome, finish


@dataclass
class Cell:
    """What a notebook shows under it."""

    outputs: list[tuple[str, str]] = field(default_factory=list)  # "stdout", "stderr" or "error", in order

    def text(self, kind: str) -> str:
        return "".join(text for name, text in self.outputs if name == kind)

    @property
    def after_error(self) -> str:
        kinds = [name for name, _ in self.outputs]
        return "".join(text for _, text in self.outputs[kinds.index("error") + 1 :])


class Notebook:
    def __init__(self, client: Any, process: Any) -> None:
        self.client, self.process = client, process

    def run(self, code: str) -> Cell:
        cell = Cell()

        def note(message: Any) -> None:
            content = message["content"]
            if message["msg_type"] == "stream":
                cell.outputs.append((content["name"], content["text"]))
            elif message["msg_type"] == "error":
                cell.outputs.append(("error", f"{content['ename']}: {content['evalue']}"))

        self.client.execute_interactive(code, output_hook=note, stop_on_error=False, timeout=PATIENCE_SECONDS)
        return cell

    def succeed(self, code: str) -> Cell:
        cell = self.run(code)
        assert not cell.text("error"), cell
        return cell

    def shut_down(self) -> Outcome:
        """Returns what the server's terminal would have got."""
        self.client.shutdown()
        return finish(self.process)


def kernel_of(python: str | Path) -> list[str]:
    return [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]


@contextmanager
def open_notebook(site: Site, kernel: Sequence[str], **variables: str) -> Iterator[Notebook]:
    """`kernel` is as `argv` in a kernel.json. It talks through sockets, whose paths must be short."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    channels = ("shell", "iopub", "stdin", "control", "hb")
    connection = {"transport": "ipc", "ip": str(folder / "kernel"), "key": "test"}
    ports = {f"{channel}_port": number for number, channel in enumerate(channels, 1)}
    file = folder / "connection.json"
    file.write_text(json.dumps({**connection, **ports}))
    client = BlockingKernelClient(connection_file=str(file))
    client.load_connection_file()
    # ipykernel leaves the descriptors of stdout and stderr alone if it finds itself in a test.
    command = [
        "env",
        "--unset=PYTEST_CURRENT_TEST",
        *(word.replace("{connection_file}", str(file)) for word in kernel),
    ]
    try:
        with site.start(command, **{"HOME": str(site.temporary), **variables}) as process:
            client.start_channels(hb=False)
            client.wait_for_ready(PATIENCE_SECONDS)
            yield Notebook(client, process)
    finally:
        client.stop_channels()
        shutil.rmtree(folder)
