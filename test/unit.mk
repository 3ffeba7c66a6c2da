# Each test/unit/test_*.c is a cmocka program.
UNIT_TESTS := $(patsubst test/unit/%.c,$(BUILD)/test/unit/%,$(wildcard test/unit/test_*.c))
CMOCKA_LIBS = -lcmocka $(LIBRARY_ROOT:%=-Wl,-rpath,$(abspath $(LIBRARY_ROOT))/usr/lib/$(MULTIARCH))

$(UNIT_TESTS): $(BUILD)/test/unit/%: $(BUILD)/obj/test/unit/%.o $(VERDICT_OBJECTS) $(PROBES_OBJECTS) $(RECORD_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections $^ $(OPENBLAS_LIBS) $(ELF_LIBS) $(CMOCKA_LIBS) -lm -ldl -pthread -o $@

test-programs: $(UNIT_TESTS)

.PHONY: test-unit
test-unit: $(UNIT_TESTS)
	@status=0; for program in $^; do $$program || status=1; done; exit $$status

-include $(patsubst $(BUILD)/test/unit/%,$(BUILD)/obj/test/unit/%.d,$(UNIT_TESTS))

# cmocka 2 has new names for assertions, which cmocka 1 lacks.
$(BUILD)/obj/test/unit/%.o: PROJECT_CPPFLAGS += -DCMOCKA_DISABLE_DEPRECATION_WARNINGS
