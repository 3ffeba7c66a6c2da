"""Edits stored logs, so that one machine can stand for many. The layout is that of record/log/format.h."""

from __future__ import annotations

import struct
from pathlib import Path

IDENTITY_START, IDENTITY_SIZE = 16, 512
FIELDS = {
    "host": (0, "64s"),
    "job": (64, "128s"),
    "pid": (448, "<i"),
    "rank": (452, "<i"),
    "rank_count": (504, "<i"),
}
MASK = (1 << 64) - 1


def checksum(identity: bytes) -> int:
    value = 1
    for word in (*struct.unpack(f"<{len(identity) // 8}Q", identity), len(identity)):
        product = (value ^ word ^ 0x6A09E667F3BCC909) * 0x9E3779B97F4A7C15
        value = (product & MASK) ^ (product >> 64)
    return value


def set_identity(folder: Path, **changes: str | int) -> Path:
    """Changes a process's identity, also in its incidents. Returns its folder, renamed to match."""
    identity = bytearray()
    for path in folder.rglob("process"):
        path.chmod(0o600)
        with path.open("r+b") as file:
            file.seek(IDENTITY_START)
            identity = bytearray(file.read(IDENTITY_SIZE))
            for name, value in changes.items():
                offset, layout = FIELDS[name]
                struct.pack_into(
                    layout, identity, offset, value.encode() if isinstance(value, str) else value
                )
            file.seek(IDENTITY_START)
            file.write(identity + struct.pack("<Q", checksum(bytes(identity))))
    host = "".join(c if c.isalnum() or c in "-." else "_" for c in identity[:64].rstrip(b"\0").decode())
    (pid,) = struct.unpack_from("<i", identity, FIELDS["pid"][0])
    return folder.rename(folder.with_name(f"{host}-{pid}-{folder.name.rsplit('-', 1)[1]}"))
