# A second make builds the product with each sanitizer, in a folder of its own.
ROUND_TRIP := $(BUILD)/test/sanitizers/round_trip
ROUND_TRIP_MOCKS := $(addprefix $(BUILD)/test/sanitizers/,libcublas.so.13 libcudart.so.13)

$(ROUND_TRIP_MOCKS): $(BUILD)/test/sanitizers/lib%.so.13: test/sanitizers/mock.c test/sanitizers/mock.h
	@mkdir -p $(@D)
	@echo '$(@F) { global: $(subst cudart,cuda,$*)*; local: *; };' >$@.map
	$(CC) $(PROJECT_CPPFLAGS) $(PROJECT_CFLAGS) -O2 -shared $< -Wl,-soname,$(@F),--version-script=$@.map -o $@

$(ROUND_TRIP): $(addprefix $(BUILD)/obj/test/sanitizers/,round_trip.o calls.o) $(BUILD)/librecord.a \
		$(ROUND_TRIP_MOCKS)
	$(CC) $(CFLAGS) $^ -Wl,-rpath,'$$ORIGIN' -pthread -o $@

test-programs: $(ROUND_TRIP)
-include $(wildcard $(BUILD)/obj/test/sanitizers/*.d)

ifdef SANITIZE
override CFLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=$(SANITIZE) -fno-sanitize-recover=all
# A sanitizer calls dlsym, and other libraries start, before instrumented code can run.
$(addprefix $(BUILD)/obj/,$(patsubst %,shim/bind/%.o,attach lookup loader review references objects symbols) \
		shim/frameworks/torch_hooks.o record/vendor/function.o): \
	override CFLAGS += -fno-sanitize=address,thread
# Only so do both sanitizers obey log_path, and the helper has no stderr.
$(BUILD)/cutriage: override LDFLAGS += -static-libasan -static-libubsan -static-libgcc
endif

# The tests of the command, run again with this folder as their BUILD.
CHECKED := $(BUILD)/checked-command
CHECKED_TESTS := test/scenarios/test_table.py test/scenarios/test_commands.py test/scenarios/test_bad_logs.py \
	test/postmortem

.PHONY: test-sanitizers sanitized-programs
sanitized-programs:
	$(call prepare,build demo cuda test,$(VENV)/ready $(TOOLKIT)/ready)
	$(call prepare,build,all scenario-programs $(HOOK_CLIENTS))
	$(call prepare,build,BUILD=$(BUILD)/asan SANITIZE=address$(COMMA)undefined all \
		$(patsubst $(BUILD)/%,$(BUILD)/asan/%,$(ROUND_TRIP) $(UNIT_TESTS)))
	$(call prepare,build,BUILD=$(BUILD)/tsan SANITIZE=thread \
		$(patsubst $(BUILD)/%,$(BUILD)/tsan/%,$(ROUND_TRIP) $(BUILD)/libcutriage.so))
	@$(RM) -r $(CHECKED) && mkdir -p $(CHECKED)/reports && ln -s ../test ../cuda $(CHECKED)/
	@ln $(BUILD)/asan/cutriage $(BUILD)/libcutriage.so $(CHECKED)/
	@ln -f $(BUILD)/cutriage $(BUILD)/tsan/
COMMA := ,

test-sanitizers: sanitized-programs
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/asan SANITIZE=address,undefined test-unit
	@$(PYTEST) --numprocesses auto --maxprocesses 8 -m sanitizers test/sanitizers
	@export {A,UB}SAN_OPTIONS=log_path=$(abspath $(CHECKED))/reports/report:print_stacktrace=1; \
		$(TEST_ENVIRONMENT) BUILD=$(abspath $(CHECKED)) $(VENV)/bin/pytest -q $(PYTEST_FLAGS) \
			--numprocesses auto --maxprocesses 8 $(CHECKED_TESTS); \
		status=$$?; ! grep -rh '' $(CHECKED)/reports && exit $$status
test-sanitizers: SHELL := bash
