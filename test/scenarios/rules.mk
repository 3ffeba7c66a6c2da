# The scenario programs are linked by nvcc with the shared runtime, and carry no search path: the same
# files run on the simulated device and on a GPU.
SCENARIO_BIN := $(BUILD)/test/scenarios
SCENARIO_OBJ := $(BUILD)/obj/test/scenarios
SCENARIO_OBJECTS := $(call objects,test/scenarios) $(SCENARIO_OBJ)/programs/conv-dlopen.o
SCENARIO_COMMON := $(call objects,test/scenarios/common)
SCENARIO_KERNELS := $(SCENARIO_OBJ)/common/kernels.o
SCENARIO_PROGRAMS := $(patsubst $(SCENARIO_OBJ)/programs/%.o,$(SCENARIO_BIN)/%,\
	$(filter $(SCENARIO_OBJ)/programs/%,$(SCENARIO_OBJECTS)))
NVCC_FLAGS := -arch=all-major -Wno-deprecated-gpu-targets

$(SCENARIO_OBJECTS): PROJECT_CPPFLAGS += $(TOOLKIT_CPPFLAGS)
# A test looks up a line, whatever CFLAGS is.
$(SCENARIO_OBJECTS): PROJECT_CFLAGS += -g
$(SCENARIO_OBJECTS) $(SCENARIO_KERNELS): $(TOOLKIT)/ready

$(SCENARIO_OBJ)/programs/conv-dlopen.o: test/scenarios/programs/conv.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) -DCUDNN_BY_DLOPEN $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(SCENARIO_KERNELS): test/scenarios/common/kernels.cu test/scenarios/common/kernels.h
	@mkdir -p $(@D)
	$(NVCC) $(NVCC_FLAGS) -lineinfo -I. -Xcompiler -fPIC,-Wall,-Werror -c $< -o $@

$(SCENARIO_OBJ)/steps/throw.o: test/scenarios/steps/throw.cu test/scenarios/steps/steps.h $(TOOLKIT)/ready
	@mkdir -p $(@D)
	$(NVCC) -Wno-deprecated-gpu-targets -x c++ -I. -Xcompiler -fPIC,-Wall,-Werror -c $< -o $@

$(SCENARIO_PROGRAMS): $(SCENARIO_BIN)/%: $(SCENARIO_OBJ)/programs/%.o
$(SCENARIO_BIN)/steps: $(call objects,test/scenarios/steps) $(SCENARIO_OBJ)/steps/throw.o
$(SCENARIO_BIN)/steps $(SCENARIO_BIN)/train $(SCENARIO_BIN)/runtime: $(SCENARIO_KERNELS)
$(SCENARIO_BIN)/streams $(SCENARIO_BIN)/ask $(SCENARIO_BIN)/pointers $(SCENARIO_BIN)/gated: $(SCENARIO_KERNELS)
$(SCENARIO_BIN)/proofs: $(SCENARIO_KERNELS)

$(SCENARIO_PROGRAMS) $(SCENARIO_BIN)/steps: $(SCENARIO_COMMON)
	@mkdir -p $(@D)
	$(NVCC) -Wno-deprecated-gpu-targets -cudart shared --no-device-link -Xlinker --as-needed $^ \
		-L$(TOOLKIT)/lib -Xlinker -rpath-link=$(TOOLKIT)/lib -lcublas -lcublasLt -lcudnn -ldl -o $@

$(SCENARIO_BIN)/runtime-static $(SCENARIO_BIN)/ask-static: $(SCENARIO_BIN)/%-static: $(SCENARIO_OBJ)/programs/%.o \
		$(SCENARIO_KERNELS) $(SCENARIO_COMMON)
	@mkdir -p $(@D)
	$(NVCC) -Wno-deprecated-gpu-targets -cudart static --no-device-link -Xlinker --as-needed $^ \
		-L$(TOOLKIT)/lib -Xlinker -rpath-link=$(TOOLKIT)/lib -lcublas -o $@

$(SCENARIO_BIN)/framework: test/scenarios/programs/framework.py
	install -D $< $@

.PHONY: scenario-programs
scenario-programs: $(SCENARIO_PROGRAMS) $(addprefix $(SCENARIO_BIN)/,steps runtime-static ask-static framework)
test-programs: scenario-programs

-include $(SCENARIO_OBJECTS:.o=.d)
