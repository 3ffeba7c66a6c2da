"""import offers what can lie behind an error, and nothing that the rest of the text rules out."""

import pytest

from postmortem.test_import import causes, imported, leads


def torch(status, call="cublasGemmEx(handle)"):
    return f"RuntimeError: {status} when calling `{call}`\n"


FAILED = torch("CUBLAS_STATUS_EXECUTION_FAILED")
REFUSED = torch("CUBLAS_STATUS_NOT_SUPPORTED")
REFUSED_BF16 = torch("CUBLAS_STATUS_NOT_SUPPORTED", "cublasGemmEx(handle, a, CUDA_R_16BF)")
REFUSED_F32 = torch("CUBLAS_STATUS_NOT_SUPPORTED", "cublasSgemm(handle)")
NOT_STARTED = torch("CUBLAS_STATUS_NOT_INITIALIZED")
NO_HANDLE = torch("CUBLAS_STATUS_NOT_INITIALIZED", "cublasCreate(handle)")
BAD_PARAM = "cuDNN error: CUDNN_STATUS_BAD_PARAM\n"
OLD_DRIVER = "CUDA driver version is insufficient for CUDA runtime version\n"
CUDA_12 = "CUDA used to build PyTorch: 12.1\n"


@pytest.mark.parametrize(
    ("cause", "vague", "telling"),
    [
        ("toolkit-too-old-for-gpu", FAILED + "NVIDIA A100", FAILED + CUDA_12 + "NVIDIA A100"),
        ("gpu-too-old-for-toolkit", FAILED + "Tesla V100", FAILED + "NVIDIA A100"),
        ("gpu-too-old-for-toolkit", FAILED + "Tesla V100", FAILED + CUDA_12 + "Tesla V100"),
        ("driver-too-old", NO_HANDLE + CUDA_12, NO_HANDLE + CUDA_12 + "Driver Version: 550.54.14"),
        ("no-driver", OLD_DRIVER, OLD_DRIVER + "Driver Version: 450.80.02"),
        ("bad-handle", NOT_STARTED, NO_HANDLE),
        ("host-pointer", FAILED, torch("CUBLAS_STATUS_INTERNAL_ERROR", "cublasCreate(handle)")),
        ("type-unsupported", REFUSED_BF16, REFUSED_BF16 + "NVIDIA A100"),
        ("type-unsupported", REFUSED, REFUSED_F32),
        ("misaligned", REFUSED, REFUSED_F32),
        ("algorithm-unsupported", REFUSED, REFUSED_F32),
        ("batch-limit", torch("CUBLAS_STATUS_NOT_SUPPORTED", "cublasGemmStridedBatchedEx(handle)"), REFUSED),
        ("conv-shape-mismatch", BAD_PARAM, torch("CUDNN_STATUS_BAD_PARAM", "cudnnPoolingForward(handle)")),
    ],
)
def test_what_the_text_rules_out_is_not_offered(cause, vague, telling):
    assert cause in causes(imported(vague))
    remaining = causes(imported(telling))
    assert remaining
    assert cause not in remaining


@pytest.mark.parametrize(
    ("error", "first"),
    [
        (FAILED, ("toolkit-too-old-for-gpu", "likely")),
        (torch("CUBLAS_STATUS_INVALID_VALUE"), ("toolkit-too-old-for-gpu", "possible")),
        ("CUDA error: device-side assert triggered", ("earlier-assert", "likely")),
    ],
)
def test_an_old_toolkit_is_likely_only_for_what_it_can_cause(error, first):
    assert leads(imported(error, "--gpu", "RTX 3060", "--cuda", "10.1"))[0] == first


def test_a_toolkit_with_code_for_the_gpus_family_is_only_possible():
    assert leads(imported(FAILED, "--gpu", "RTX 4090", "--cuda", "11.3"))[0] == (
        "toolkit-too-old-for-gpu",
        "possible",
    )


def test_a_bad_value_under_pytorch_points_first_to_the_libraries():
    assert causes(imported(torch("CUBLAS_STATUS_INVALID_VALUE")))[:2] == ["mixed-libraries", "bad-argument"]
    assert causes(imported("CUBLAS_STATUS_INVALID_VALUE"))[0] == "bad-argument"


def test_without_the_sizes_the_algorithm_is_not_the_first_suspect():
    found = causes(imported(torch("CUBLAS_STATUS_NOT_SUPPORTED", "cublasLtMatmulAlgoGetHeuristic(handle)")))
    assert found.index("algorithm-unsupported") > found.index("layout-unsupported")


def test_a_defect_of_the_named_release_is_possible_without_the_sizes():
    error = "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR\ncuDNN Version: "
    assert ("known-library-defect", "possible") in leads(imported(error + "8.0.5"))
    assert "known-library-defect" not in causes(imported(error + "8.9.2"))


@pytest.mark.parametrize(
    ("name", "capability"),
    [
        ("NVIDIA RTX 4000 SFF Ada Generation", 89),
        ("NVIDIA RTX 5880 Ada Generation", 89),
        ("NVIDIA RTX 500 Ada Generation Laptop GPU", 89),
        ("Quadro RTX 4000", 75),
        ("NVIDIA RTX A4000", 86),
        ("NVIDIA GeForce RTX 2050", 86),
        ("NVIDIA RTX PRO 6000 Blackwell", 120),
        ("Quadro P1000", 61),
        ("Tesla P100-PCIE-16GB", 60),
    ],
)
def test_cards_with_like_names_are_told_apart(name, capability):
    assert imported(f"GPU 0: {name}")["stack"]["capability"] == capability
    assert imported(FAILED, "--gpu", name)["stack"]["capability"] == capability
