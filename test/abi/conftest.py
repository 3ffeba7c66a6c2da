import pytest

from abi.headers import CUDA_12, CUDNN_7, CUDNN_8, CURRENT, MORE, NEWEST_NCCL


@pytest.fixture(params=[CURRENT, CUDA_12, CUDNN_8, CUDNN_7], ids=lambda release: release.name)
def release(request):
    if request.param is CUDNN_7 and not CUDNN_7.folder.exists():
        pytest.skip("cuDNN 7's header needs conda-forge: run `make test-abi`")
    return request.param


@pytest.fixture
def more_libraries():
    if not MORE.folder.exists():
        pytest.skip("this machine lacks cuSOLVER or its like: run `make test-more-libraries`")
    return MORE


@pytest.fixture(params=[MORE, NEWEST_NCCL], ids=lambda release: release.name)
def nccl(request):
    if not request.param.folder.exists():
        pytest.skip("that nccl.h is not here: run `make test-abi test-more-libraries`")
    return request.param
