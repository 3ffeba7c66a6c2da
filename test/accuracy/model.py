"""A labelled job. The labels are model-labelled."""

from __future__ import annotations

from dataclasses import dataclass

CLASSES = {
    "driver": "no-driver stub-driver no-device device-busy driver-too-old driver-mismatch fabric-not-ready "
    "toolkit-too-old-for-gpu gpu-too-old-for-toolkit no-kernel-image mixed-libraries missing-sublibrary "
    "known-library-defect watchdog-timeout hardware-fault peer-fault library-failure",
    "memory": "held-by-other-process held-by-this-process out-of-memory workspace-too-small null-pointer "
    "host-pointer wrong-device freed-buffer buffer-too-short earlier-memory-fault",
    "unsupported-config": "bad-argument conv-shape-mismatch type-unsupported layout-unsupported misaligned "
    "batch-limit size-limit algorithm-unsupported",
    "application": "earlier-assert earlier-kernel-fault used-after-fork capture-violation bad-handle",
    "inconclusive": "unknown",
}
CLASS_OF = {cause: name for name, causes in CLASSES.items() for cause in causes.split()}
HEALTHY = "healthy"


@dataclass(frozen=True)
class Case:
    name: str
    cause: str  # of the report's first incident, or HEALTHY
    steps: str  # for the program in job/
    sim: str = ""  # flags for sim-run
    role: str | None = None  # None is not checked
    visible: str | None = None  # CUDA_VISIBLE_DEVICES
    # LIBRARY=RELEASE: that stand-in comes from another release's folder, and is found first.
    foreign: str = ""
    is_race: bool = False  # under --lag the work wins it, and nothing fails
