# MACHINES chooses rows of test/fresh/run; the default is all of them.
.PHONY: test-fresh
test-fresh:
	@$(INSTALL_PACKAGES) fresh
	@test/fresh/run $(BUILD)/fresh $(MACHINES)
