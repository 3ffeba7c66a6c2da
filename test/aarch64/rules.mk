# Builds for aarch64 and runs tests on an emulated machine, once for each size of page in AARCH64_PAGES (KiB).
# The first gets all the tests, and the others those that depend on the size.
AARCH64_PAGES ?= 64 16 4
AARCH64_RUNTIME := nvidia-cuda-runtime==13.0.96
AARCH64_TOOLKIT := $(AARCH64)/cuda
# The guest's own compilers are for the tests that build their programs as they go.
GUEST_PACKAGES := base-files bash dash coreutils grep mawk sed util-linux mount tar gzip xz-utils python3 \
	gcc libc6-dev musl-tools libstdc++6
KERNEL_4 := linux-image-cloud-arm64
KERNEL_16 := linux-image-arm64-16k

# Return addresses are signed, as distributions now build them. Debugging information would only slow the boot.
GUEST_BUILD := $(FOR_AARCH64) CC='$(AARCH64_CC) -mbranch-protection=standard' CFLAGS=-O2 NVCC_FLAGS=-arch=sm_80 \
	NVCC='$(NVCC) -ccbin aarch64-linux-gnu-g++ -isystem $(TOOLKIT)/include' --old-file=$(AARCH64_TOOLKIT)/ready
GUEST_PROGRAMS := all loader-programs $(addprefix $(AARCH64)/test/,ticks hooks/copies scenarios/devices scenarios/steps) \
	$(addprefix $(AARCH64)/bench/,libcublas.so.13 libcublasLt.so.13 libcudart.so.13 libcudnn.so.9)
GUEST := $(AARCH64)/debian.cpio $(AARCH64_TOOLKIT)/ready $(AARCH64)/libraries $(VENV)/ready
RUN_GUEST = GUEST_CC=$(AARCH64_CC) $(PYTHON) -m aarch64.run

$(AARCH64)/debian.cpio: test/aarch64/pack-debian | $(AARCH64)/libraries
	@test/aarch64/pack-debian $@ $(GUEST_PACKAGES)

$(AARCH64)/kernel-4 $(AARCH64)/kernel-16: $(AARCH64)/kernel-%: | $(AARCH64)/debian.cpio
	@scripts/package/fetch-arm64 $@.unpacked --needed $(KERNEL_$*)
	@mv $@.unpacked/boot/vmlinuz-* $@ && $(RM) -r $@.unpacked

$(AARCH64)/kernel-64: | $(AARCH64)/debian.cpio
	@test/aarch64/build-kernel $@

# NVIDIA's own runtime. The other libraries are the simulator's, and only for the linker.
$(AARCH64_TOOLKIT)/ready: $(TOOLKIT)/ready | $(VENV)/ready
	@$(RM) -r $(@D)
	$(VENV)/bin/pip install --quiet --no-deps --only-binary :all: --platform manylinux2014_aarch64 \
		--target $(@D)/wheel $(AARCH64_RUNTIME)
	mv $(@D)/wheel/nvidia/cu13/lib $(@D)/lib && $(RM) -r $(@D)/wheel
	ln -s libcudart.so.13 $(@D)/lib/libcudart.so
	SIM_BUILD=$$(realpath --relative-to=. $(AARCH64)) SIM_CC=$(AARCH64_CC) scripts/sim-run -- true
	ln -sr $(AARCH64)/sim/{cuda-13.0/libcublas.so,cuda-13.0/libcublasLt.so,cudnn-9.19.0/libcudnn.so} $(@D)/lib
	ln -sr $(AARCH64)/sim/driver/libsimcore.so $(@D)/lib
	ln -s $(abspath $(TOOLKIT))/include $(@D)/include
	@touch $@
$(AARCH64_TOOLKIT)/ready: SHELL := bash

.PHONY: test-aarch64 test-dist-aarch64
test-aarch64:
	$(call prepare,build demo cuda cross guest,all $(GUEST) $(addprefix $(AARCH64)/kernel-,$(AARCH64_PAGES)))
	$(call prepare,cross,$(GUEST_BUILD) $(GUEST_PROGRAMS))
	@$(RUN_GUEST) build $(AARCH64_PAGES)

# Apart, because glibc 2.17 comes through micromamba.
test-dist-aarch64: dist-aarch64
	$(call prepare,build demo cuda guest,all $(GUEST) $(AARCH64)/kernel-$(firstword $(AARCH64_PAGES)))
	@$(RUN_GUEST) packages $(firstword $(AARCH64_PAGES))
