BENCH := $(BUILD)/bench
NULL_LIBRARIES := $(addprefix $(BENCH)/,libcublas.so.13 libcublasLt.so.13 libcudart.so.13 libcudnn.so.9 libnccl.so.2)
BENCH_PROGRAMS := $(addprefix $(BENCH)/,overhead scaling bystander vendor_log)
BENCH_CC = $(CC) $(PROJECT_CPPFLAGS) $(TOOLKIT_CPPFLAGS) $(PROJECT_CFLAGS) -O2 -g -o $@

$(BENCH)/libcublas.so.13: NAMES := cublas[A-KM-Z]*;
$(BENCH)/libcublasLt.so.13: NAMES := cublasLt*;
$(BENCH)/libcudart.so.13: NAMES := cuda*; __cuda*;
$(BENCH)/libcudnn.so.9: NAMES := cudnn*;
$(BENCH)/libnccl.so.2: NAMES := nccl*;
# As in NVIDIA's own, NCCL's names have no version.
$(NULL_LIBRARIES): bench/null_cuda.c
	@mkdir -p $(@D)
	@echo '$(filter-out libnccl%,$(@F)) { global: $(NAMES) local: *; };' >$@.map
	$(BENCH_CC) -shared $< -Wl,-soname,$(@F),--version-script=$@.map

$(BENCH)/workloads.o: bench/workloads.c bench/workloads.h $(TOOLKIT)/ready $(NULL_LIBRARIES)
	$(BENCH_CC) -c $<

$(BENCH)/overhead $(BENCH)/scaling: $(BENCH)/%: bench/%.c $(BENCH)/workloads.o
	$(BENCH_CC) $^ $(NULL_LIBRARIES) -ldl -pthread

$(BENCH)/bystander: bench/bystander.c $(NULL_LIBRARIES)
	$(BENCH_CC) $< -ldl

$(BENCH)/vendor_log: bench/vendor_log.c $(TOOLKIT)/ready $(NULL_LIBRARIES)
	$(BENCH_CC) $< -L$(TOOLKIT)/lib -Wl,-rpath-link=$(TOOLKIT)/lib -lcublas -lcublasLt -lcudnn

# Built with the tests, so that they cannot rot.
test-programs: $(BENCH_PROGRAMS)

.PHONY: bench
bench:
	$(call prepare,build demo cuda,all scenario-programs $(BENCH_PROGRAMS) $(BUILD)/test/reference/speed)
	@$(PYTHON) bench/pytorch.py
	@echo
	@$(PYTHON) bench/python_stacks.py
	@echo
	@$(PYTHON) bench/cost.py
	@echo
	@$(BUILD)/test/reference/speed 10 'gemm m=4096 n=4096 k=4096'
	@echo
	@$(PYTHON) bench/verify.py
	@echo
	@$(PYTHON) bench/diagnosis.py
	@echo
	@$(PYTHON) bench/post_mortem.py
	@echo
	@$(PYTHON) bench/many_ranks.py
	@echo
	@$(PYTHON) bench/modes.py
