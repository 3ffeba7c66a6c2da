REFERENCE_PROGRAMS := $(BUILD)/test/reference/driver $(BUILD)/test/reference/speed

$(BUILD)/obj/test/reference/speed.o $(BUILD)/obj/test/unit/test_reference_self_check.o: \
	PROJECT_CPPFLAGS += $(OPENBLAS_CPPFLAGS)

$(REFERENCE_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(filter-out %/retry.o,$(filter $(BUILD)/obj/probes/reference/%,$(PROBES_OBJECTS))) \
		$(BUILD)/librecord.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections $^ $(OPENBLAS_LIBS) -lm -pthread -o $@

test-programs: $(REFERENCE_PROGRAMS)

-include $(patsubst $(BUILD)/%,$(BUILD)/obj/%.d,$(REFERENCE_PROGRAMS))
