# The commands that people type. Each does its own set-up; docs/testing.md describes them.
.PHONY: demo lint test test-programs test-frameworks test-gpu pack-gpu

TEST_ENVIRONMENT = BUILD=$(abspath $(BUILD)) CUDA_HOME=$(abspath $(TOOLKIT))
PYTHON = $(TEST_ENVIRONMENT) PYTHONPATH=test python3 -B
PYTEST = $(TEST_ENVIRONMENT) $(VENV)/bin/pytest -q $(PYTEST_FLAGS)

demo:
	@echo "The demo needs no GPU and nothing from NVIDIA. The first build takes a minute or two."
	$(call prepare,build demo,all)
	@$(PYTHON) -m demo.show $(BUILD)/demo

lint:
	$(call prepare,build demo cuda test lint,$(VENV)/ready $(TOOLKIT)/ready)
	@PATH="$(abspath $(VENV))/bin:$$PATH" scripts/lint -std=gnu11 $(PROJECT_CPPFLAGS) $(OPENBLAS_CPPFLAGS) \
		$(TOOLKIT_CPPFLAGS) $(LINT_CPPFLAGS)

# A test/*/rules.mk adds what its tests need as prerequisites of this target.
test-programs: all

test:
	$(call prepare,build demo cuda test,$(VENV)/ready $(TOOLKIT)/ready)
	$(call prepare,build,test-programs)
	@$(MAKE) --no-print-directory test-unit
	@$(PYTEST) --numprocesses auto --maxprocesses 8 --ignore test/frameworks test

test-frameworks:
	$(call prepare,build demo cuda test,all $(VENV)/ready $(TOOLKIT)/ready scenario-programs)
	@$(PYTEST) test/frameworks

test-gpu:
	$(call prepare,build demo cuda,all scenario-programs)
	@LD_LIBRARY_PATH=$(abspath $(TOOLKIT))/lib$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} $(PYTHON) -m scenarios.run gpu

pack-gpu:
	$(call prepare,build demo cuda,all scenario-programs)
	@$(RM) -r $(BUILD)/gpu-tests
	@scripts/pack-gpu $(BUILD) $(BUILD)/gpu-tests
