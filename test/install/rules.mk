# `make test` has the quick install tests. These two targets run those that build everything again.
.PHONY: test-install test-dist
test-programs: $(NOTICES)

test-install:
	$(call prepare,build demo cuda dist,$(VENV)/ready all scenario-programs $(NOTICES))
	@$(PYTEST) -m 'not dist' test/install

# Apart, because glibc 2.17 comes through micromamba.
test-dist: dist
	$(call prepare,build demo cuda,$(VENV)/ready all scenario-programs)
	@SYSROOT=$(abspath $(SYSROOT)) PORTABLE_CC='$(PORTABLE_CC)' $(PYTEST) -m dist test/install
