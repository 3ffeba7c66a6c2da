# Builds the stand-in libraries of one CUDA and one cuDNN release. scripts/sim-run chooses them.
# A library is every *.c and *.stubs in its folder, so a new file needs no change here.

OUT ?= ../../build/sim
CUDA ?= 13.0
CUBLAS ?= 13.1.0
CUDNN ?= 9.19.0

FLAGS := -std=gnu11 -D_GNU_SOURCE -O1 -g -fPIC -Wall -Wextra -Werror -I.
LINK := $(CC) -shared -pthread -Wl,-z,defs
OBJ := $(OUT)/obj
CORE := $(OUT)/driver/libsimcore.so

comma := ,
major = $(firstword $(subst ., ,$1))
objects = $(patsubst %.c,$(OBJ)/%.o,$(wildcard $(addsuffix /*.c,$1)))

# What follows ".so." in a soname, which is also the library's symbol version.
CUDA_MAJOR := $(call major,$(CUDA))
CUDART_SO := $(if $(filter 9 10,$(CUDA_MAJOR)),$(CUDA),$(patsubst 11,11.0,$(CUDA_MAJOR)))
CUBLAS_SO := $(or $(filter 9.% 10.0,$(CUDA)),$(CUDA_MAJOR))
CUDART_SOS := 9.0 9.1 9.2 10.0 10.1 10.2 11.0 12 13
CUBLAS_SOS := 9.0 9.1 9.2 10.0 10 11 12 13

.PHONY: all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules
all:

$(OBJ)/%.o: %.c Makefile
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -MMD -MP -c $< -o $@

$(OBJ)/%_kernel.o: FLAGS += -O3

$(OBJ)/status_table.c: tables/statuses.txt tools/status_table.awk
	@mkdir -p $(@D)
	awk -f tools/status_table.awk $< > $@

# Libraries appear by rename, because other jobs may be running on the old file.
$(CORE): $(call objects,core) $(OBJ)/status_table.c
	@mkdir -p $(@D)
	: >> $(@D)/ledger
	$(LINK) $(FLAGS) -Wl,-soname,$(@F),-z,nodelete $^ -o $@.new
	mv $@.new $@

# $1 output folder, $2 library, $3 source folders, $4 release, $5 soname suffix,
# $6 all suffixes that are symbol versions (none: unversioned), $7 linker flags
# The aliases get a link of their own: binutils 2.47.50 aborts on a versioned name that a script defines.
define library
all: $(OUT)/$1/lib$2.so.$5

$(OBJ)/$2.stubs.o: $(call objects,$3) $(wildcard $(addsuffix /*.stubs,$3)) tools/stubs.awk
	nm --defined-only $$(filter %.o,$$^) | awk -f tools/stubs.awk - $$(filter %.stubs,$$^) > $$(@:.o=.c)
	$(CC) $(FLAGS) -O0 -g0 -c $$(@:.o=.c) -o $$@

$(OUT)/$1/lib$2.so.$5: $(call objects,$3) $(OBJ)/$2.stubs.o tools/exports.awk tools/release.c \
		tables/releases.txt | $(CORE)
	@mkdir -p $$(@D)
	nm --defined-only $$(filter %.o,$$^) | awk -f tools/exports.awk \
		-v library=lib$2.so -v chosen=$5 -v suffixes='$6' -v out=$$(@D)/$2
	$(CC) -r -nostdlib $$(filter %.o,$$^) $$(@D)/$2.aliases -o $$(@D)/$2.o
	$(LINK) $(FLAGS) -DRELEASE=$(subst .,$(comma),$4) tools/release.c $$(@D)/$2.o \
		-Wl,--version-script=$$(@D)/$2.versions,-soname,$$(@F),-rpath,'$$$$ORIGIN/../driver' $7 \
		$(CORE) -ldl -lm -o $$@.new
	for name in lib$2.so $(addprefix lib$2.so.,$(filter-out $5,$6)); do \
		[ -L $$(@D)/$$$$name ] || ln -s $$(@F) $$(@D)/$$$$name; done
	mv $$@.new $$@ && $(RM) $$(@D)/$2.o
endef

$(eval $(call library,driver,cuda,driver,0.0.0,1,,-z nodelete))
$(eval $(call library,driver,nvidia-ml,nvml,0.0.0,1,))
$(eval $(call library,nccl,nccl,nccl common,2.32.7,2,,-z nodelete))
$(eval $(call library,cuda-$(CUDA),cudart,runtime common,$(CUDA).0,$(CUDART_SO),$(CUDART_SOS)))
$(eval $(call library,cuda-$(CUDA),cublas,cublas common,$(CUBLAS),$(CUBLAS_SO),$(CUBLAS_SOS)))
$(eval $(call library,cuda-$(CUDA),cublasLt,cublasLt common,$(CUBLAS),$(CUBLAS_SO),$(CUBLAS_SOS)))
$(eval $(call library,cudnn-$(CUDNN),cudnn,cudnn common,$(CUDNN),$(call major,$(CUDNN)),7 8 9))

# Frameworks refuse the GPU unless these load, and the vendor's own would need all of cuBLAS.
PLACEHOLDERS := $(addprefix $(OUT)/placeholders/lib,cufft.so.10 cufft.so.11 cufft.so.12 \
	cusolver.so.10 cusolver.so.11 cusolver.so.12 cusparse.so.11 cusparse.so.12)
all: $(PLACEHOLDERS)
$(PLACEHOLDERS):
	@mkdir -p $(@D)
	$(LINK) -x c /dev/null -Wl,-soname,$(@F) -o $@

-include $(wildcard $(OBJ)/*/*.d)
