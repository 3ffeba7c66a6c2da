$(BUILD)/test/kills: test/kills/kills.c $(BUILD)/librecord.a $(BUILD)/bench/libcublas.so.13 $(TOOLKIT)/ready
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(TOOLKIT_CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(filter-out %/ready,$^) -o $@

$(BUILD)/test/ticks: test/kills/ticks.c $(BUILD)/bench/libcublas.so.13 $(TOOLKIT)/ready
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(TOOLKIT_CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(filter-out %/ready,$^) -o $@

test-programs: $(BUILD)/test/kills $(BUILD)/test/ticks
