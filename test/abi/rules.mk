# The ABI test reads the toolkit's headers and those of older releases. cuDNN 7 is only on conda-forge,
# which `make test` must not need, so test-frameworks fetches it, and the newest NCCL, which is large.
.PHONY: abi-headers test-abi derive-functions
abi-headers:
	@scripts/fetch-headers $(BUILD)/headers cuda12 cuda11 cudnn8 nvml
test-programs: abi-headers

test-abi:
	$(call prepare,build demo cuda,$(VENV)/ready $(TOOLKIT)/ready abi-headers)
	@scripts/fetch-headers $(BUILD)/headers cudnn7 nccl
	@$(PYTEST) test/abi
test-frameworks: test-abi

derive-functions:
	$(call prepare,build demo cuda,$(TOOLKIT)/ready abi-headers)
	@scripts/fetch-headers $(BUILD)/headers cudnn7
	@scripts/more-libraries $(BUILD)/more-libraries --fetch
	@$(PYTHON) -m abi.derive
