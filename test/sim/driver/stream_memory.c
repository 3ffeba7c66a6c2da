/* Stream memory operations. */
#include "driver/driver.h"

struct word_write {
    const char *address;
    uint32_t value;
};

static int run_write(struct context *context, void *payload)
{
    const struct word_write *write = payload;
    uint32_t *word = reach_for_kernel(context, write->address, sizeof *word);
    if (!word)
        return CU_ILLEGAL_ADDRESS;
    __atomic_store_n(word, write->value, __ATOMIC_RELEASE);
    return 0;
}

static int write_value(void *handle, struct word_write write)
{
    struct stream *stream;
    return use_stream(handle, &stream) ?: submit(stream, work_new(run_write, &write, sizeof write));
}

STREAM_ENTRY(cuStreamWriteValue32, _ptsz, (void *stream, char *address, uint32_t value),
             write_value(stream, (struct word_write){address, value}));
STREAM_ENTRY(cuStreamWriteValue32_v2, _ptsz, (void *stream, char *address, uint32_t value),
             write_value(stream, (struct word_write){address, value}));
