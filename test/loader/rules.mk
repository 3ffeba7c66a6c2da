# Mock libraries, and the clients that load them. None of it needs a toolkit.
LOADER := $(BUILD)/test/loader
MOCKS := $(LOADER)/mocks
LOADER_HEADERS := $(wildcard test/loader/*/*.h)
LOADER_CC = $(CC) $(PROJECT_CPPFLAGS) -std=gnu11 -fvisibility=hidden $(WARNINGS) -g -DFILE_NAME='"$(@F)"' -o $@
LINT_CPPFLAGS += -DFILE_NAME='"linted"' -DMAJOR=11 -DLINKED -DPLUGIN

# $(call mock,FILE,SOURCE,SYMBOL VERSION,FLAGS)
define mock
LOADER_FILES += $(MOCKS)/$(1)
$(MOCKS)/$(1): test/loader/mocks/$(2).c test/loader/mocks/common.c $(LOADER_HEADERS)
	@mkdir -p $$(@D)
	@echo '$(3) { global: *; };' >$$@.map
	$$(LOADER_CC) -O2 -shared -fPIC $$(filter %.c,$$^) -Wl,-soname,$$(@F),--version-script=$$@.map $(4) -ldl
endef

SYMBOLIC := -Wl,-Bsymbolic
PRIVATE_RUNPATH = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../mocks/private'
$(eval $(call mock,libcublas.so.11,cublas,libcublas.so.11,-DMAJOR=11))
$(eval $(call mock,libcublas.so.12,cublas,libcublas.so.12,-DMAJOR=12))
$(eval $(call mock,libcublas.so.99,cublas,libcublas.so.99,-DMAJOR=99))
$(eval $(call mock,libcublas-aaaa1111.so.11,cublas,libcublas.so.11,-DMAJOR=11))
$(eval $(call mock,libcublas-bbbb2222.so.11,cublas,libcublas.so.11,-DMAJOR=11))
$(eval $(call mock,libcudart.so.12,cudart,libcudart.so.12))
$(eval $(call mock,libcudnn.so.9,cudnn,libcudnn.so.9,$$(PRIVATE_RUNPATH)))
$(eval $(call mock,private/libcudnn_cnn.so.9,cudnn_cnn,libcudnn_cnn.so.9))
$(eval $(call mock,libcuda.so.1,driver,,$$(SYMBOLIC)))
# The loader fills this one's table of entry points, and so may fill it with the shim's exports.
$(eval $(call mock,interposable/libcuda.so.1,driver))
$(eval $(call mock,libcusolver.so.12,cusolver,libcusolver.so.12,$(MOCKS)/libcublas.so.12))
$(MOCKS)/libcusolver.so.12: $(MOCKS)/libcublas.so.12
$(eval $(call mock,libcusparse.so.12,cusparse,libcusparse.so.12))
$(eval $(call mock,libcufft.so.12,cufft,libcufft.so.12))
$(eval $(call mock,libnccl.so.2,nccl))
$(eval $(call mock,wrangler.so,wrangler))
$(eval $(call mock,wrangler-2.so,wrangler))
# The shim is not told when this one is loaded.
$(eval $(call mock,wrangler-bare.so,wrangler,,-nostartfiles))
$(eval $(call mock,caps-memory.so,caps_memory))
$(eval $(call mock,wraps-dlsym.so,wraps_dlsym))
$(eval $(call mock,wraps-functions.so,wraps_functions))

CLIENT_SOURCES := $(filter-out %/main.c,$(wildcard test/loader/client/*.c)) test/loader/mocks/common.c
AS_PROGRAM := test/loader/client/main.c
AS_PLUGIN := -shared -fPIC -DPLUGIN
BIND_LAZILY := -fPIE -pie -Wl,-z,lazy
# $(call linked_to,CUBLAS)
linked_to = -DLINKED $(addprefix $(MOCKS)/,$(1) libcudnn.so.9 libcudart.so.12 libcuda.so.1)

# $(call client,FILE,ARGUMENTS): built as O0/FILE and as O2/FILE.
define client
LOADER_FILES += $(LOADER)/O0/$(1) $(LOADER)/O2/$(1)
$(LOADER)/O0/$(1) $(LOADER)/O2/$(1): $(LOADER)/%/$(1): $(CLIENT_SOURCES) $(LOADER_HEADERS) $(filter-out -%,$(2))
	@mkdir -p $$(@D)
	$$(LOADER_CC) -$$* $(CLIENT_SOURCES) -Wl,--no-as-needed $(2) $$(PRIVATE_RUNPATH) -ldl -pthread
endef

$(eval $(call client,host,$(AS_PROGRAM) $(BIND_LAZILY)))
$(eval $(call client,lazy,$(AS_PROGRAM) $(BIND_LAZILY) $(call linked_to,libcublas.so.11)))
$(eval $(call client,bind-now,$(AS_PROGRAM) -Xlinker -znow $(call linked_to,libcublas.so.11)))
$(eval $(call client,no-plt,$(AS_PROGRAM) -fno-plt $(call linked_to,libcublas.so.11)))
$(eval $(call client,no-pie,$(AS_PROGRAM) -fno-pic -no-pie $(call linked_to,libcublas.so.11)))
$(eval $(call client,plugin-11.so,$(AS_PLUGIN) $(call linked_to,libcublas.so.11)))
$(eval $(call client,plugin-12.so,$(AS_PLUGIN) -fno-plt $(call linked_to,libcublas.so.12)))
$(eval $(call client,plugin-99.so,$(AS_PLUGIN) $(call linked_to,libcublas.so.99)))
$(eval $(call client,plugin-aaaa.so,$(AS_PLUGIN) $(call linked_to,libcublas-aaaa1111.so.11)))
$(eval $(call client,plugin-bbbb.so,$(AS_PLUGIN) $(call linked_to,libcublas-bbbb2222.so.11)))
# Without the start-up files, nothing calls __gmon_start__ when this one is loaded.
$(eval $(call client,plugin-bare.so,-shared -fPIC -nostartfiles -Xlinker -znow))
$(eval $(call client,plugin-stubs.so,-shared -fPIC -fno-plt -DLINKED test/loader/mocks/stubs.c))

LOADER_FILES += $(LOADER)/starts-library-linked $(LOADER)/starts-library-looked-up
$(LOADER)/starts-library-%: test/loader/starts_library.c test/loader/mocks/common.c $(LOADER_HEADERS)
	@mkdir -p $(@D)
	$(LOADER_CC) $(filter %.c,$^) $(ROUTE) -ldl
$(LOADER)/starts-library-linked: $(addprefix $(MOCKS)/,libcusolver.so.12 libcusparse.so.12 libcufft.so.12 libnccl.so.2 \
	libcudart.so.12)
$(LOADER)/starts-library-linked: ROUTE = -DLINKED $(filter $(MOCKS)/%,$^) -Wl,-rpath-link=$(MOCKS)

# NVIDIA's cuSOLVER, cuSPARSE, cuFFT and NCCL are too large for `make test` to download, so it uses them only where they are.
.PHONY: more-libraries test-more-libraries
more-libraries:
	@scripts/more-libraries $(BUILD)/more-libraries
test-programs: more-libraries

test-more-libraries:
	$(call prepare,build demo cuda test,all $(VENV)/ready $(TOOLKIT)/ready abi-headers loader-programs)
	@scripts/more-libraries $(BUILD)/more-libraries --fetch
	@$(PYTEST) test/loader/test_libraries.py test/hooks/test_nccl_failures.py test/abi \
		-k 'nvidias_own or more_libraries'
test-frameworks: test-more-libraries

.PHONY: loader-programs unoptimised-shim
unoptimised-shim:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/O0 CFLAGS='-O0 -g -U_FORTIFY_SOURCE' $(BUILD)/O0/libcutriage.so
loader-programs: $(LOADER_FILES) unoptimised-shim
test-programs: loader-programs
