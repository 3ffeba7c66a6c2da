# `make test-causes` runs the tests of verdicts with a judge that counts its lines, and then requires that
# every place which names a cause was reached.
COUNTED := $(BUILD)/counted
COUNTED_OBJECTS := $(patsubst $(BUILD)/obj/%,$(COUNTED)/obj/%,$(VERDICT_OBJECTS))
COUNTED_UNIT_TESTS := $(patsubst test/unit/%.c,$(COUNTED)/%,$(shell grep -l 'include "verdict/' test/unit/test_*.c))
# Only tests that assert a cause belong here. The program that withholds facts is not counted, since it does not.
VERDICT_TESTS := test/accuracy test/allocator test/scenarios/test_pinpoint.py test/scenarios/test_blame.py \
	test/replay/test_incidents.py test/replay/test_doctor.py test/postmortem/test_import.py \
	test/postmortem/test_leads.py test/hooks/test_modules.py test/hooks/test_refusals.py \
	test/scenarios/test_no_failed_call.py test/scenarios/test_kernel_pointers.py \
	test/scenarios/test_core_dumps.py test/hooks/test_nccl_failures.py test/ranks

$(COUNTED)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) -O0 --coverage -MMD -MP -c $< -o $@

$(COUNTED)/cutriage: $(CLI_OBJECTS) $(COUNTED_OBJECTS) $(PROBES_OBJECTS) $(BUILD)/librecord.a
	$(CC) $(LDFLAGS) --coverage -Wl,--gc-sections $^ $(COMMAND_LIBS) -o $@

$(COUNTED_UNIT_TESTS): $(COUNTED)/%: $(BUILD)/obj/test/unit/%.o $(COUNTED_OBJECTS) $(PROBES_OBJECTS) $(RECORD_OBJECTS)
	$(CC) $(LDFLAGS) --coverage -Wl,--gc-sections $^ $(COMMAND_LIBS) -lcmocka -o $@

.PHONY: test-causes
test-causes:
	$(call prepare,build demo cuda test,$(VENV)/ready $(TOOLKIT)/ready)
	$(call prepare,build,test-programs $(COUNTED)/cutriage $(COUNTED_UNIT_TESTS))
	@ln -sfn ../test $(COUNTED)/test && ln -sfn ../cuda $(COUNTED)/cuda && ln -f $(BUILD)/libcutriage.so $(COUNTED)/
	@find $(COUNTED)/obj -name '*.gcda' -delete
	@for program in $(COUNTED_UNIT_TESTS); do $$program || exit; done
	@$(TEST_ENVIRONMENT) BUILD=$(abspath $(COUNTED)) $(VENV)/bin/pytest -q $(PYTEST_FLAGS) \
		--numprocesses auto --maxprocesses 8 $(VERDICT_TESTS)
	@$(PYTHON) -m causes.check $(COUNTED)/obj

-include $(COUNTED_OBJECTS:.o=.d)
