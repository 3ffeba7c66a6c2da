# What the tests and linters need beyond the product's libraries.
VENV := $(BUILD)/venv
TOOLKIT := $(BUILD)/cuda
NVCC := $(TOOLKIT)/bin/nvcc
# A new distribution's gcc is often later than nvcc knows of, and the tests' kernels are plain enough for it.
# Its default dialect may be later than nvcc's too.
export NVCC_PREPEND_FLAGS += -allow-unsupported-compiler -std=c++17
TOOLKIT_CPPFLAGS := -isystem $(TOOLKIT)/include

$(VENV)/ready: test/requirements.txt
	scripts/new-venv $(VENV)
	$(VENV)/bin/pip install --quiet --requirement $<
	@touch $@

$(TOOLKIT)/ready: scripts/cuda-toolkit
	scripts/cuda-toolkit $(TOOLKIT)

# $(call prepare,PACKAGE GROUPS,TARGETS). The targets go to a second make, because this one has already
# asked a compiler that may not have been installed yet.
define prepare
@$(INSTALL_PACKAGES) $(1)
+@$(MAKE) --no-print-directory --silent LOCAL_PACKAGES=$(LOCAL_PACKAGES) \
	$(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)) $(2)
endef
