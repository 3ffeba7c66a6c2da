import json
import shlex

import pytest

FORMS = {
    "gemm m=1024 n=12 k=8 type=f16": [
        "gemm M=1,024, N=12, K=8, type=fp16",
        "gemm: m = 1_024; n = 12; k = 8; dtype='torch.float16'",
        "m=1024,n=12,k=8,type=half",
        "matmul\u00a0m=1024\u00a0n=12 \\\n k=8 data_type=CUDA_R_16F\r",
    ],
    "gemm m=4 n=4 k=4 batch=2 type=c32 transa=t": [
        "gemm m=4 n=4 k=4 batch_size=2 dtype=np.complex64 trans_a=True trans_b=CUBLAS_OP_N"
    ],
    "gemm m=4 n=4 k=4 type=c64": ["gemm m=4 n=4 k=4 type=complex128"],
    "conv x=4x3x32x32 w=8x3x3x3 pad=1x2 layout=nhwc": [
        "conv x=[4,3,32,32] w=[8, 3, 3, 3] pad=1,2 layout=NHWC",
        "conv2d input=torch.Size([4, 3, 32, 32]), weight=(8,3,3,3), padding=(1, 2), "
        "memory_format=torch.channels_last",
        "conv x=4\u00d73\u00d732\u00d732 w=8 x 3 x 3 x 3 pad=1*2 layout=nhwc",
    ],
    "conv x=2x3x20 w=4x3x5 stride=2": ["conv x=2x3x20 w=4x3x5 stride=(2,)"],
    "copy bytes=4096 kind=d2h": ["copy bytes=4KiB kind=DtoH", "copy size=4 KB kind=cudaMemcpyDeviceToHost"],
}


def spec_of(site, typed):
    return json.loads(site.read("replay", typed, "--cpu", "--json"))["call"]["spec"]


@pytest.mark.parametrize("clean", FORMS)
def test_a_typed_spec_means_the_clean_one(site, clean):
    for typed in FORMS[clean]:
        assert spec_of(site, typed) == spec_of(site, clean), typed


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("gemm m=1,5 n=1 k=1", "'m' takes"),
        ("gemm m=4k n=1 k=1", "'m' takes"),
        ("gemm m=1 024 n=1 k=1", "'024'"),
        ("gemm m=1 n=1 k=1 type=fp16 dtype=fp32", "twice"),
        ("gemm m=1 n=1 k=1 transa=-1", "'transa' takes"),
        ("conv x=1,024x3x8x8 w=8x3x3x3", "'x' takes"),
        ("copy bytes=4Kbit", "'bytes' takes"),
    ],
)
def test_what_could_mean_two_things_is_refused(site, typed, words):
    outcome = site.cutriage("replay", typed, "--cpu")
    assert outcome.result == (2, "")
    assert words in outcome.stderr


@pytest.mark.parametrize("filters", ["5x5x3x8", "8x5x5x3", "8x3x5x5"])
def test_sizes_with_the_channels_last_get_the_command_that_was_meant(site, filters):
    outcome = site.cutriage("replay", f"conv x=4x32x30x3 w={filters} stride=2", "--cpu")
    meant = shlex.split(outcome.stderr.partition("cutriage replay ")[2])
    assert outcome.status == 1
    assert meant == ["conv", "x=4x3x32x30", "w=8x3x5x5", "stride=2", "layout=nhwc"]


def test_the_screen_uses_numpys_name_for_a_complex_type(site):
    assert "complex128" in site.read("replay", "gemm m=4 n=4 k=4 type=c64", "--cpu")
