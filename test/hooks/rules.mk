# Like the scenario programs these carry no search path, so they run on the real libraries and on the
# simulated ones.
HOOK_CLIENTS := $(addprefix $(BUILD)/test/hooks/,lt backend copies status refusals)
HOOK_OBJECTS := $(call objects,test/hooks)
HOOK_OBJ := $(BUILD)/obj/test/hooks/clients

$(HOOK_OBJECTS): PROJECT_CPPFLAGS += $(TOOLKIT_CPPFLAGS)
$(HOOK_OBJECTS): $(TOOLKIT)/ready

$(HOOK_CLIENTS): $(BUILD)/test/hooks/%: $(HOOK_OBJ)/%.o $(HOOK_OBJ)/client.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ -L$(TOOLKIT)/lib -Wl,--as-needed,-rpath-link=$(TOOLKIT)/lib \
		-lcublasLt -lcublas -lcudnn -lcudart -ldl -o $@
$(BUILD)/test/hooks/backend: $(HOOK_OBJ)/backend_graphs.o

# It loads the libraries itself, once it has told them what to fail.
$(BUILD)/test/hooks/each_function: $(HOOK_OBJ)/each_function.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $^ -ldl -o $@

test-programs: $(HOOK_CLIENTS) $(BUILD)/test/hooks/each_function

-include $(HOOK_OBJECTS:.o=.d)
