"""An emulated aarch64 machine that runs pytest on a copy of the tests. It has no network and no disk."""

from __future__ import annotations

import base64
import compileall
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.paths import BUILD, ROOT

BUILT = BUILD / "aarch64"
PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py")
LEFT_OUT = shutil.ignore_patterns("obj", "*.a", "*.map")
# With pointer authentication and BTI. The standard's own signatures take far longer to emulate.
QEMU = "qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off -smp 2 -m 4G -nic none -no-reboot"
CONSOLE = "-display none -monitor none -serial stdio"
PATIENCE_SECONDS = 3600


def copy(source: Path, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, destination, symlinks=True, ignore=LEFT_OUT, dirs_exist_ok=True)
    else:
        shutil.copy(source, destination)


def lay_out(root: Path, built: Mapping[str, Path], arguments: Sequence[str]) -> None:
    """`built` gives what the guest finds in its build folder."""
    copy(Path(__file__).with_name("init"), root / "init")
    (root / "arguments").write_text("\n".join(arguments))
    (packages,) = BUILD.glob("venv/lib/python3*/site-packages")
    for name in PYTEST:
        copy(packages / name, root / "pytest" / name)
    for name in ("test", "record", "shim", "python", "scripts", "pyproject.toml"):
        if (ROOT / name).exists():
            copy(ROOT / name, root / "cutriage" / name)
    for name, source in built.items():
        copy(source, root / "cutriage" / "build" / name)
    compileall.compile_dir(root / "pytest", quiet=2)


def pack(root: Path, archive: Path) -> None:
    """The kernel unpacks one archive after another."""
    shutil.copy(BUILT / "debian.cpio", archive)
    with archive.open("ab") as file:
        command = "find . | cpio --quiet --create --format=newc --owner=0:0"
        subprocess.run(command, shell=True, cwd=root, stdout=file, check=True)


def boot(page_kib: int, archive: Path, results: Path) -> bool:
    """Shows what the guest prints, and unpacks its /results. True if its tests passed."""
    command = [
        *f"timeout --foreground {PATIENCE_SECONDS} {QEMU} {CONSOLE}".split(),
        *("-kernel", str(BUILT / f"kernel-{page_kib}"), "-initrd", str(archive)),
        *("-append", f"console=ttyAMA0 loglevel=1 panic=-1 audit=0 PAGE_KIB={page_kib}"),
    ]
    passed, encoded = False, ""
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
    ) as qemu:
        for line in qemu.stdout or ():
            if line.startswith("guest results "):
                encoded += line.split()[2]
            elif line.startswith("guest status "):
                passed = line.split()[2] == "0"
            else:
                print(line, end="", flush=True)
    if not encoded:
        print("The guest ended before it had given its results.")
        return False
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir(parents=True)
    subprocess.run(["tar", "-xzC", results, "--no-same-owner"], input=base64.b64decode(encoded), check=True)
    return passed


def run_pytest(page_kib: int, built: Mapping[str, Path], arguments: Sequence[str], results: Path) -> bool:
    with tempfile.TemporaryDirectory(dir=BUILT) as scratch:
        root, archive = Path(scratch, "root"), Path(scratch, "initrd")
        lay_out(root, built, arguments)
        pack(root, archive)
        return boot(page_kib, archive, results)


def build_simulator(flags: str) -> None:
    """The guest cannot. GUEST_CC names the compiler."""
    environment = {**os.environ, "SIM_BUILD": os.path.relpath(BUILT, ROOT), "SIM_CC": os.environ["GUEST_CC"]}
    subprocess.run([ROOT / "scripts/sim-run", *flags.split(), "--", "true"], env=environment, check=True)
