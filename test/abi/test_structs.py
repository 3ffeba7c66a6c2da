"""The place and size of every field that the product reads from a vendor's struct."""

import re

import pytest

from abi.headers import CUDA_12, CURRENT, NVML
from harness.paths import ROOT


def both_sides(fields):
    return {
        f"{ours}.{field}": theirs + name
        for ours, theirs in (("source", "src"), ("destination", "dst"))
        for field, name in fields.items()
    }


MEMORY = {
    "memory.type": "MemoryType",
    "memory.host": "Host",
    "memory.device": "Device",
    "memory.array": "Array",
    "pitch": "Pitch",
}
DRIVER_2D = {**both_sides({**MEMORY, "x": "XInBytes", "y": "Y"}), "width": "WidthInBytes", "height": "Height"}
DRIVER_3D = {
    **both_sides(
        {**MEMORY, "position.x": "XInBytes", "position.y": "Y", "position.z": "Z", "rows": "Height"}
    ),
    "extent.x": "WidthInBytes",
    "extent.y": "Height",
    "extent.z": "Depth",
}
EXTENT = {"extent.x": "extent.width", "extent.y": "extent.height", "extent.z": "extent.depth"}
RUNTIME_3D = {
    **both_sides({f"position.{axis}": f"Pos.{axis}" for axis in "xyz"}),
    **both_sides({"array": "Array", "pointer": "Ptr.ptr", "pitch": "Ptr.pitch"}),
    **both_sides({"row_length": "Ptr.xsize", "rows": "Ptr.ysize"}),
    **EXTENT,
}
COPIES = [
    ("driver_copy_2d", "CUDA_MEMCPY2D", DRIVER_2D),
    ("driver_copy_3d", "CUDA_MEMCPY3D", DRIVER_3D),
    ("driver_copy_3d", "CUDA_MEMCPY3D_PEER", DRIVER_3D),
    ("runtime_copy_3d", "cudaMemcpy3DParms", {**RUNTIME_3D, "kind": "kind"}),
    ("runtime_copy_peer", "cudaMemcpy3DPeerParms", RUNTIME_3D),
    ("batched_copy_3d", "CUDA_MEMCPY3D_BATCH_OP", EXTENT),
    ("batched_copy_3d", "cudaMemcpy3DBatchOp", EXTENT),
]
PROCESS = {"pid": "pid", "bytes": "usedGpuMemory"}
NVML_STRUCTS = [
    ("nvml_memory", "nvmlMemory_t", {"total": "total", "free": "free", "used": "used"}),
    ("nvml_process", "nvmlProcessInfo_v2_t", PROCESS),
]

each_cuda = pytest.mark.parametrize("cuda", [CURRENT, CUDA_12], ids=lambda release: release.name)


def layout_pairs(structs):
    for ours, theirs, fields in structs:
        yield f"sizeof({ours})", f"sizeof({theirs})"
        for our_field, their_field in fields.items():
            yield f"offsetof({ours}, {our_field})", f"offsetof({theirs}, {their_field})"
            yield f"sizeof((({ours} *)0)->{our_field})", f"sizeof((({theirs} *)0)->{their_field})"


def assert_equal(release, pairs, preamble):
    values = release.evaluate({item for pair in pairs for item in pair}, "#include <cstddef>\n" + preamble)
    assert [pair for pair in pairs if values[pair[0]] != values[pair[1]]] == []


@each_cuda
def test_copies(cuda):
    assert_equal(cuda, list(layout_pairs(COPIES)), '#include "record/vendor/abi/copies.h"')


@each_cuda
def test_the_sizes_and_the_stream_of_a_launch(cuda):
    fields = {
        "grid[0]": ("gridDim.x", "gridDimX"),
        "grid[2]": ("gridDim.z", "gridDimZ"),
        "block[0]": ("blockDim.x", "blockDimX"),
        "block[2]": ("blockDim.z", "blockDimZ"),
        "shared_bytes": ("dynamicSmemBytes", "sharedMemBytes"),
        "stream": ("stream", "hStream"),
    }
    pairs = [
        (f"offsetof(launch_config, {ours})", f"offsetof({struct}, {field})")
        for ours, theirs in fields.items()
        for struct, field in zip(("cudaLaunchConfig_t", "CUlaunchConfig"), theirs)
    ]
    pairs += [
        ("8", "sizeof(cudaLaunchConfig_t::dynamicSmemBytes)"),
        ("4", "sizeof(CUlaunchConfig::sharedMemBytes)"),
    ]
    assert_equal(cuda, pairs, (ROOT / "record/vendor/abi/launch.h").read_text())


def test_nvml():
    structs = re.findall(
        r"^struct nvml_\w+ \{.*?\};", (ROOT / "probes/machine/nvml.c").read_text(), re.M | re.S
    )
    assert len(structs) == len(NVML_STRUCTS)
    pairs = [
        *layout_pairs(NVML_STRUCTS),
        ("offsetof(nvml_process, gpu_instance)", "sizeof(nvmlProcessInfo_v1_t)"),
    ]
    assert_equal(NVML, pairs, "#include <stdint.h>\n" + "\n".join(structs))
