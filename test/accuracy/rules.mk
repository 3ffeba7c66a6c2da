ACCURACY_JOB := $(BUILD)/test/scenarios/job
ACCURACY_JOB_OBJECTS := $(call objects,test/accuracy/job)
WITHHOLD := $(BUILD)/test/scenarios/withhold

$(ACCURACY_JOB_OBJECTS): PROJECT_CPPFLAGS += $(TOOLKIT_CPPFLAGS)
$(ACCURACY_JOB_OBJECTS): $(TOOLKIT)/ready

$(ACCURACY_JOB): $(ACCURACY_JOB_OBJECTS) $(call objects,test/scenarios/common) \
		$(BUILD)/obj/test/scenarios/common/kernels.o
	@mkdir -p $(@D)
	$(NVCC) -Wno-deprecated-gpu-targets -cudart shared --no-device-link $^ \
		-L$(TOOLKIT)/lib -Xlinker -rpath-link=$(TOOLKIT)/lib -lcublas -lcublasLt -lcudnn -ldl -o $@

$(WITHHOLD): $(BUILD)/obj/test/accuracy/withhold.o $(VERDICT_OBJECTS) $(BUILD)/librecord.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

.PHONY: accuracy accuracy-programs
accuracy-programs: $(ACCURACY_JOB) $(WITHHOLD)
test-programs: accuracy-programs

accuracy:
	$(call prepare,build demo cuda,all accuracy-programs)
	@$(PYTHON) -m accuracy.run
	@$(PYTHON) -m accuracy.run --lag 2

-include $(ACCURACY_JOB_OBJECTS:.o=.d) $(BUILD)/obj/test/accuracy/withhold.d
