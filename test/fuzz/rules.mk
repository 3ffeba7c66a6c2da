# Each test/fuzz/fuzz_*.c is a libFuzzer harness. A second make builds them, and the product's code, with clang.
FUZZ_SECONDS ?= 600
FUZZERS ?= $(patsubst test/fuzz/fuzz_%.c,%,$(sort $(wildcard test/fuzz/fuzz_*.c)))
# The last flag allows adding 0 to a null pointer, as every loop over an empty list does.
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
	-fno-delete-null-pointer-checks

.PHONY: fuzz fuzz-programs
fuzz-programs:
	$(call prepare,build fuzz,BUILD=$(BUILD)/fuzz CC=clang WARNINGS= CFLAGS='$(FUZZ_CFLAGS)' \
		$(FUZZERS:%=$(BUILD)/fuzz/fuzz_%))

fuzz: fuzz-programs
	$(call prepare,build demo cuda,all scenario-programs)
	@$(PYTHON) -m fuzz.run --seconds $(FUZZ_SECONDS) $(FUZZERS)

# An archive, so that a harness gets only what it uses and may stand in for a file.
$(BUILD)/libcommand.a: $(filter-out %/cli/main.o,$(CLI_OBJECTS)) $(VERDICT_OBJECTS) $(PROBES_OBJECTS) \
		$(RECORD_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/fuzz_%: $(BUILD)/obj/test/fuzz/fuzz_%.o $(BUILD)/obj/test/fuzz/harness.o $(BUILD)/libcommand.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(COMMAND_LIBS) -o $@

.SECONDARY: $(call objects,test/fuzz)
-include $(wildcard $(BUILD)/obj/test/fuzz/*.d)
