# Two mocks of PyTorch's allocator. "new" binds lazily, as PyPI's wheels do. "old" has the names of older
# releases, and is bound and sealed as it loads, as conda's builds are. "twin" is "new" under other sonames.
ALLOCATOR := $(BUILD)/test/allocator
ALLOCATOR_CC = $(CC) $(PROJECT_CPPFLAGS) $(TOOLKIT_CPPFLAGS) $(PROJECT_CFLAGS) $(CFLAGS) $(MOCK_FLAGS) -shared \
	-Wl,-soname,$(@F) -o $@

$(ALLOCATOR)/%-new.so: MOCK_FLAGS := -Wl,-z,lazy
$(ALLOCATOR)/%-twin.so: MOCK_FLAGS := -Wl,-z,lazy
$(ALLOCATOR)/%-old.so: MOCK_FLAGS := -DSIGNED_TOTALS -fno-plt -Wl,-z,now,-z,relro

$(ALLOCATOR)/libc10-%.so: test/allocator/mock_c10.c test/allocator/mock_c10.h
	@mkdir -p $(@D)
	$(ALLOCATOR_CC) $<

$(ALLOCATOR)/libc10_cuda-%.so: test/allocator/mock_c10_cuda.c $(ALLOCATOR)/libc10-%.so $(TOOLKIT)/ready
	$(ALLOCATOR_CC) $< $(ALLOCATOR)/libc10-$*.so -Wl,-rpath,'$$ORIGIN' -L$(TOOLKIT)/lib -lcudart

.PHONY: allocator-mocks
allocator-mocks: $(foreach kind,new old twin,$(ALLOCATOR)/libc10-$(kind).so $(ALLOCATOR)/libc10_cuda-$(kind).so)
test-programs: allocator-mocks
