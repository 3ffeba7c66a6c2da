# The tests of Python stacks, under each release that is supported. `make test` runs them under its own.
PYTHONS ?= 3.8 3.9 3.10 3.11 3.12 3.13 3.14 3.14t

LINT_CPPFLAGS += -isystem $(shell python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')

.PHONY: test-pythons
test-pythons:
	$(call prepare,build demo cuda test,all $(VENV)/ready)
	@PYTHONS='$(PYTHONS)' $(PYTEST) --numprocesses auto --maxprocesses 8 test/stacks/test_walk.py
