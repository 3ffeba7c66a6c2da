BUILD ?= build
# Activating conda's compilers sets this variable to the name of the platform.
ifneq ($(filter %-conda-linux-gnu,$(BUILD)),)
BUILD := build
endif
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Werror
CPU := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)))
# conda's compilers keep ar, nm and strip in a folder of their own, and the machine may have no others.
OWN_BINUTILS := $(dir $(filter /%,$(shell $(CC) -print-prog-name=nm 2>/dev/null)))
export PATH := $(PATH)$(OWN_BINUTILS:%=:%)
PROJECT_CPPFLAGS := -I. -iquote shim/arch/$(CPU) -D_GNU_SOURCE
PROJECT_CFLAGS := -std=gnu11 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections $(WARNINGS)
# As on x86-64, so that every processor computes the same from a log.
PROJECT_CFLAGS += -fsigned-char -ffp-contract=off

# Linked statically, so that the job's LD_LIBRARY_PATH cannot swap them under the helper. OpenBLAS is the
# serial build: the threaded ones die under a process limit.
MULTIARCH := $(CPU)-linux-gnu
OPENBLAS_CPPFLAGS ?= -isystem $(LIBRARY_ROOT)/usr/include/$(MULTIARCH)/openblas-serial
OPENBLAS_LIBS ?= $(LIBRARY_ROOT)/usr/lib/$(MULTIARCH)/openblas-serial/libopenblas.a
JANSSON_LIBS ?= -l:libjansson.a
# Only its tar and gzip code is pulled in, and that needs nothing but zlib.
ARCHIVE_LIBS ?= -l:libarchive.a -l:libz.a
DEMANGLE_LIBS ?= -l:libiberty.a
REGEX_LIBS ?= -l:libpcre2-8.a
# cutriage never uses the network. The part of libdw that may ask a debuginfod server is not pulled in.
ELF_LIBS ?= -l:libdw.a -l:libelf.a -l:libz.a -l:libzstd.a
COMMAND_LIBS = $(OPENBLAS_LIBS) $(JANSSON_LIBS) $(ARCHIVE_LIBS) $(DEMANGLE_LIBS) $(REGEX_LIBS) $(ELF_LIBS) \
	-lm -ldl -pthread

# Where those libraries are unpacked if they cannot be installed, and whether they have been.
LOCAL_PACKAGES ?= $(BUILD)/libraries
LIBRARY_ROOT ?= $(wildcard $(LOCAL_PACKAGES))
INSTALL_PACKAGES = CC='$(CC)' LOCAL_PACKAGES=$(LOCAL_PACKAGES) scripts/install-packages
# Debian keeps demangle.h in a folder of its own, and Red Hat does not.
DEMANGLE_CPPFLAGS = -idirafter $(LIBRARY_ROOT)/usr/include/libiberty
PROJECT_CPPFLAGS += $(DEMANGLE_CPPFLAGS)
ifneq ($(LIBRARY_ROOT),)
override CPPFLAGS += -isystem $(LIBRARY_ROOT)/usr/include
override LDFLAGS += -L$(LIBRARY_ROOT)/usr/lib/$(MULTIARCH)
endif

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(shell find $(1) -name '*.[cS]' | sort)))
RECORD_OBJECTS := $(call objects,record)
SHIM_OBJECTS := $(call objects,$(filter-out shim/arch,$(wildcard shim/*)) shim/arch/$(CPU))
PROBES_OBJECTS := $(call objects,probes)
VERDICT_OBJECTS := $(call objects,verdict)
CLI_OBJECTS := $(call objects,cli)

.PHONY: all setup setup-local clean
all: $(BUILD)/libcutriage.so $(BUILD)/cutriage

setup:
	@$(INSTALL_PACKAGES) build

setup-local:
	@scripts/package/fetch-libraries $(LOCAL_PACKAGES)

$(BUILD)/libraries-found:
	@test -d shim/arch/$(CPU) || { echo "cutriage has not been ported to $(CPU): see shim/arch/arch.h" >&2; exit 1; }
	@CC='$(CC)' CPPFLAGS='$(CPPFLAGS) $(OPENBLAS_CPPFLAGS) $(DEMANGLE_CPPFLAGS)' LDFLAGS='$(LDFLAGS)' \
		OPENBLAS_LIBS='$(OPENBLAS_LIBS)' JANSSON_LIBS='$(JANSSON_LIBS)' ARCHIVE_LIBS='$(ARCHIVE_LIBS)' \
		DEMANGLE_LIBS='$(DEMANGLE_LIBS)' REGEX_LIBS='$(REGEX_LIBS)' ELF_LIBS='$(ELF_LIBS)' scripts/check-libraries
	@mkdir -p $(@D) && touch $@

$(RECORD_OBJECTS) $(SHIM_OBJECTS) $(PROBES_OBJECTS) $(VERDICT_OBJECTS) $(CLI_OBJECTS) $(BUILD)/exports.map: \
	| $(BUILD)/libraries-found

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.S
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) -MMD -MP -c $< -o $@

$(SHIM_OBJECTS) $(RECORD_OBJECTS): PROJECT_CFLAGS += -include shim/host/glibc.h
# The hot path stores words and reads them back at once. Reading two as a vector makes the processor wait.
$(SHIM_OBJECTS): PROJECT_CFLAGS += -fno-tree-vectorize
# The compiler's helpers for atomics call a function that musl lacks, so a musl child could not load the library.
ifeq ($(CPU),aarch64)
$(SHIM_OBJECTS) $(RECORD_OBJECTS): PROJECT_CFLAGS += -mno-outline-atomics
endif
$(PROBES_OBJECTS): PROJECT_CPPFLAGS += $(OPENBLAS_CPPFLAGS)

# The compiler does not list the files that the assembler includes.
$(BUILD)/obj/cli/demo/bundles.o: $(wildcard cli/demo/*.tar.gz)

$(BUILD)/librecord.a: $(RECORD_OBJECTS)
	$(RM) $@
	$(AR) rcs $@ $^

$(BUILD)/exports.map: shim/bind/exports.map.in shim/bind/exports.h record/vendor/libraries.def
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CPPFLAGS) -E -P -x assembler-with-cpp $< -o $@

$(BUILD)/libcutriage.so: $(SHIM_OBJECTS) $(BUILD)/librecord.a $(BUILD)/exports.map
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=$(BUILD)/exports.map \
		-Wl,-z,now,-z,nodelete,-z,defs,--gc-sections,--as-needed \
		$(SHIM_OBJECTS) $(BUILD)/librecord.a -ldl -o $@

$(BUILD)/cutriage: $(CLI_OBJECTS) $(VERDICT_OBJECTS) $(PROBES_OBJECTS) $(RECORD_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--gc-sections $^ $(COMMAND_LIBS) -o $@

clean:
	$(RM) -r $(BUILD)

-include $(patsubst %.o,%.d,$(RECORD_OBJECTS) $(SHIM_OBJECTS) $(PROBES_OBJECTS) $(VERDICT_OBJECTS) $(CLI_OBJECTS))

include scripts/package/rules.mk
include $(sort $(wildcard test/*.mk))
include $(wildcard test/*/rules.mk bench/rules.mk)
