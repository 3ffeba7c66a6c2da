/* Runs the reference for driver.py. The SPEC is the argument; the rest is binary, on stdin and stdout. */
#include <stdio.h>
#include <stdlib.h>

#include "record/call/spec.h"
#include "test/reference/fake_memory.h"

static void receive(void *buffer, size_t size)
{
    if (size && fread(buffer, size, 1, stdin) != 1) {
        fputs("the request is cut short\n", stderr);
        exit(2);
    }
}

static void receive_segments(struct fake_memory *memory)
{
    uint64_t header[3];
    while (memory->segment_count < FAKE_MAX_SEGMENTS && fread(header, sizeof header, 1, stdin) == 1) {
        void *bytes = malloc(header[2] + 1);
        if (!bytes)
            abort();
        fake_map(memory, header[0], header[1], bytes, header[2]);
        receive(bytes, header[2]);
    }
}

static void send_value(void *context, int64_t batch, int64_t offset, double real, double imaginary)
{
    struct {
        int64_t batch, offset;
        double real, imaginary;
    } value = {batch, offset, real, imaginary};
    fwrite(&value, sizeof value, 1, context);
}

int main(int argc, char **argv)
{
    static struct fake_memory memory;
    struct call call;
    char message[256] = "";
    struct text error = TEXT_OVER(message);
    if (argc != 2 || !spec_parse(argv[1], &call, &error)) {
        fprintf(stderr, "usage: driver SPEC\n%s\n", message);
        return 2;
    }
    struct memory_reader reader = {fake_read, &memory};
    struct reference_request request = {
        .call = &call, .reader = &reader, .result = send_value, .result_context = stdout};
    receive(&request.seconds, sizeof request.seconds);
    receive(&request.memory_limit, sizeof request.memory_limit);
    receive(request.addresses, sizeof request.addresses);
    receive_segments(&memory);

    struct reference_result result;
    reference_run(&request, &result);
    fprintf(stderr, "%d %.17g %lld %s\n", result.outcome, result.share, (long long)memory.failed_reads,
            result.detail);
    return fflush(stdout) != 0;
}
