"""Lets pip build cutriage (PEP 517), and packs an installed tree as a wheel when run as a script.

The tree's bin/ goes where pip puts scripts, and the rest beside that. The Python package is added from the
checkout. The backend needs nothing from an index, so it also works on a cluster that reaches none.
"""

from __future__ import annotations

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "python" / "cutriage"
VERSION = re.findall(r'#define CUTRIAGE_VERSION "(.*)"', (ROOT / "cli" / "cli.h").read_text())[0]
NAME = f"cutriage-{VERSION}"
METADATA = f"""\
Metadata-Version: 2.1
Name: cutriage
Version: {VERSION}
Summary: Says why a GPU job failed or hangs
Requires-Python: >=3.8
Classifier: Environment :: GPU :: NVIDIA CUDA
Classifier: Operating System :: POSIX :: Linux
"""
GLIBC = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0"}
LOADERS = {"ld-linux-x86-64.so.2", "ld-linux-aarch64.so.1"}
# By readelf's name for the machine.
CPUS = {"Advanced Micro Devices X86-64": "x86_64", "AArch64": "aarch64"}
OLDEST_GLIBC_MINOR = 17
OTHER_WAY = """\
Or install a ready-made wheel, which needs nothing: `make dist` on any Debian or Ubuntu machine makes one
that runs on every Linux with glibc 2.17 or later."""


def platform_tag(tree: Path) -> str:
    """What the binaries really need (PEP 600)."""
    binaries = [tree / "bin" / "cutriage", tree / "lib" / "libcutriage.so"]
    tables = subprocess.check_output(
        ["readelf", "--wide", "--file-header", "--dynamic", "--version-info", *binaries],
        text=True,
        env={**os.environ, "LC_ALL": "C"},
    )
    cpu = CPUS[re.findall(r"Machine: +(.*)", tables)[0]]
    if not set(re.findall(r"\(NEEDED\).*\[(.*)\]", tables)) <= GLIBC | LOADERS or "GLIBC_ABI_" in tables:
        return f"linux_{cpu}"
    minor = max(OLDEST_GLIBC_MINOR, *map(int, re.findall(r"Name: GLIBC_2\.(\d+)", tables)))
    # pip before 20.3 knows only the older name.
    return f"manylinux_2_{minor}_{cpu}" + (f".manylinux2014_{cpu}" if minor == OLDEST_GLIBC_MINOR else "")


def add(wheel: zipfile.ZipFile, name: str, data: bytes, mode: int = 0o100644) -> str:
    """Returns the file's line for RECORD."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = mode << 16
    wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(tree: Path, folder: Path) -> Path:
    platforms = platform_tag(tree)
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platforms.split("."))
    description = f"Wheel-Version: 1.0\nGenerator: cutriage\nRoot-Is-Purelib: false\n{tags}"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{NAME}-py3-none-{platforms}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        record = ""
        for file in sorted(filter(Path.is_file, tree.rglob("*"))):
            place = (
                f"scripts/{file.name}" if file.parent == tree / "bin" else f"data/{file.relative_to(tree)}"
            )
            record += add(wheel, f"{NAME}.data/{place}", file.read_bytes(), file.stat().st_mode)
        for file in sorted([*PACKAGE.glob("*.py"), PACKAGE / "py.typed"]):
            record += add(wheel, f"{PACKAGE.name}/{file.name}", file.read_bytes())
        record += add(wheel, f"{NAME}.dist-info/METADATA", METADATA.encode())
        record += add(wheel, f"{NAME}.dist-info/WHEEL", description.encode())
        add(wheel, f"{NAME}.dist-info/RECORD", f"{record}{NAME}.dist-info/RECORD,,\n".encode())
    return path


def make(build: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    # A later compiler's new warning is no reason to refuse a user.
    command = ["make", "--silent", f"BUILD={build}", "WARNINGS=", *arguments]
    return subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def require_tools() -> None:
    if platform.system() != "Linux" or platform.machine() not in CPUS.values():
        sys.exit("cutriage runs only on Linux on x86-64 and aarch64.")
    tools = [os.environ.get("CC", "cc").split()[0], "make", "strip", "readelf"]
    missing = [tool for tool in tools if not shutil.which(tool)]
    if missing:
        sys.exit(f"cutriage cannot be built without: {' '.join(missing)}\nInstall those. {OTHER_WAY}")


def require_libraries(build: str) -> None:
    """PyPI has no Jansson, libarchive or uthash from their makers, so the distribution's are fetched."""
    found = f"{build}/libraries-found"
    if make(build, found).returncode == 0:
        return
    fetch = make(build, "setup-local")
    check = make(build, found)
    if check.returncode != 0:
        reason = fetch.stdout.splitlines()[-2] if fetch.returncode else "they do not work with this compiler"
        sys.exit(
            f"{check.stdout.splitlines()[0]}\nFetching them without root failed: {reason}\n"
            f"Have those Debian packages, or their equivalents, installed; see docs/installing.md.\n"
            f"{OTHER_WAY}"
        )


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    require_tools()
    with tempfile.TemporaryDirectory(prefix="cutriage-") as build:
        require_libraries(build)
        tree = Path(build, "tree")
        jobs = min(len(os.sched_getaffinity(0)), 8)
        built = make(build, f"--jobs={jobs}", f"PACKAGE_TREE={tree}", "package-tree")
        if built.returncode != 0:
            sys.exit(f"{built.stdout}cutriage did not compile. {OTHER_WAY}")
        return pack(tree, Path(wheel_directory)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    path = Path(sdist_directory, f"{NAME}.tar.gz")
    files = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines()
    with tarfile.open(path, "w:gz") as archive, tempfile.NamedTemporaryFile("w", buffering=1) as metadata:
        for file in files:
            archive.add(ROOT / file, f"{NAME}/{file}")
        metadata.write(METADATA)
        archive.add(metadata.name, f"{NAME}/PKG-INFO")
    return path.name


if __name__ == "__main__":
    print(pack(Path(sys.argv[1]), Path(sys.argv[2])))
