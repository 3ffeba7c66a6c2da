# Installing and packaging. docs/installing.md describes the targets.
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^.define CUTRIAGE_VERSION "\(.*\)"/\1/p' cli/cli.h)
DIST := $(BUILD)/dist
STRIP ?= strip
NOTICES := $(BUILD)/third-party-notices

# MODE:SOURCE:PLACE. bin and lib cannot be chosen apart, since the command and the library find each other
# by relative path.
INSTALLED := \
	755:$(BUILD)/cutriage:bin/cutriage \
	755:$(BUILD)/libcutriage.so:lib/libcutriage.so \
	644:docs/cutriage.1:share/man/man1/cutriage.1 \
	644:scripts/cutriage.bash:share/bash-completion/completions/cutriage \
	644:$(NOTICES):share/doc/cutriage/third-party-notices

field = $(word $(1),$(subst :, ,$(2)))
define newline


endef
# $(call install_under,FOLDER). `install` makes a new file, so a running job keeps the library that it has.
install_under = $(foreach row,$(INSTALLED),\
	install -D -m $(call field,1,$(row)) $(call field,2,$(row)) "$(1)/$(call field,3,$(row))"$(newline))
INSTALL_SOURCES := $(foreach row,$(INSTALLED),$(call field,2,$(row)))
# Not every shell expands the tilde in PREFIX=~/.local.
DESTINATION = $(DESTDIR)$(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(subst ~,$(HOME),$(PREFIX)),$(PREFIX))

.PHONY: install uninstall package-tree wheel portable-packages dist dist-aarch64

$(NOTICES): scripts/package/notices scripts/install-packages | $(BUILD)/libraries-found
	scripts/package/notices $(LIBRARY_ROOT) >$@.new && mv $@.new $@

install: $(INSTALL_SOURCES)
	$(call install_under,$(DESTINATION))

uninstall:
	$(foreach row,$(INSTALLED),$(RM) "$(DESTINATION)/$(call field,3,$(row))"$(newline))
	@rmdir "$(DESTINATION)/share/doc/cutriage" 2>/dev/null || true

# The library keeps its symbols, so that a job's backtrace shows where it is.
PACKAGE := cutriage-$(VERSION)-linux-$(CPU)
PACKAGE_TREE := $(BUILD)/$(PACKAGE)
package-tree: $(INSTALL_SOURCES)
	$(RM) -r $(PACKAGE_TREE)
	$(call install_under,$(PACKAGE_TREE))
	$(STRIP) $(PACKAGE_TREE)/bin/cutriage
	$(STRIP) --strip-debug $(PACKAGE_TREE)/lib/libcutriage.so

wheel: package-tree
	@python3 -B scripts/package/wheel_backend.py $(PACKAGE_TREE) $(DIST)

# The sysroot's files must come before this machine's, which gcc also searches, and ours after them.
SYSROOT ?= $(BUILD)/sysroot
PORTABLE_CC = $(CC) --sysroot=$(abspath $(SYSROOT)) -B$(abspath $(SYSROOT))/usr/lib64 \
	-L$(abspath $(SYSROOT))/usr/lib64 -isystem $(abspath $(SYSROOT))/usr/include \
	-idirafter /usr/include -idirafter /usr/include/$(MULTIARCH)

$(BUILD)/sysroot:
	@scripts/package/fetch-sysroot $@ $(CPU)

dist: | $(SYSROOT)
	$(call prepare,$(if $(LIBRARY_ROOT),,build) dist,BUILD=$(BUILD)/portable DIST=$(DIST) CC='$(PORTABLE_CC)' \
		LIBRARY_ROOT=$(LIBRARY_ROOT) portable-packages)

# The same for aarch64, on a Debian machine of any processor.
AARCH64 := $(BUILD)/aarch64
AARCH64_CC := aarch64-linux-gnu-gcc
FOR_AARCH64 := BUILD=$(AARCH64) CC=$(AARCH64_CC) LIBRARY_ROOT=$(AARCH64)/libraries

$(AARCH64)/libraries:
	@scripts/package/fetch-arm64 $@ $$(scripts/install-packages --linked)

dist-aarch64: | $(AARCH64)/libraries
	$(call prepare,cross,$(FOR_AARCH64) DIST=$(DIST) STRIP=aarch64-linux-gnu-strip dist)

# Nothing reaches DIST unless it passes the check.
portable-packages: package-tree
	tar --create --xz --owner=0 --group=0 --numeric-owner --sort=name --mode=go=rX \
		--file $(PACKAGE_TREE).tar.xz --directory $(BUILD) $(PACKAGE)
	scripts/package/check-portable $(PACKAGE_TREE).tar.xz
	mkdir -p $(DIST)
	mv $(PACKAGE_TREE).tar.xz $(DIST)/
	@echo $(DIST)/$(PACKAGE).tar.xz
	@python3 -B scripts/package/wheel_backend.py $(PACKAGE_TREE) $(DIST)
