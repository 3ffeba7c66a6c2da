/* The page in an Xid 31, as the kernel's log has it, placed among a job's allocations. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/machine/kernel_driver.h"
#include "record/log/kernel_pointers.h"
#include "test/reference/parsed_call.h"
#include "verdict/verdict.h"

#define MIB (UINT64_C(1) << 20)
#define LIVE UINT64_C(0x7fd790000000)
#define FREED UINT64_C(0x7fd7a0000000)
#define OURS "pid=77, name=python3, "

static struct verdict verdict;

/* Two kernels are queued. The second is given a word inside a large struct, which alone is no cause. */
static void judge_line(const char *process, const char *address, uint64_t given_to_second)
{
    static struct ledger_entry ledger[] = {
        {.address = LIVE, .size = 3 * MIB, .allocated_seq = 1, .kind = MEMORY_DEVICE},
        {.address = FREED, .size = 8 * MIB, .allocated_seq = 1, .freed_seq = 1, .kind = MEMORY_DEVICE},
    };
    static struct shape shapes[2];
    static struct logged_call calls[2];
    char line[512], buffer[1024];
    snprintf(
        line, sizeof line,
        "4,7,9000000,-;NVRM: Xid (PCI:0000:3b:00): 31, %sCh 00000008, intr 10000000. MMU Fault: ENGINE GRAPHICS "
        "GPCCLIENT_T1_0 faulted @ %s. Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_WRITE\n",
        process, address);
    struct xid_line xid;
    struct text facts = TEXT_OVER(buffer);
    assert_true(xid_parse(line, &xid));
    xid_add_facts(&facts, 0, &xid, 10);
    text_add(&facts, "status 700\ncontext.health 700\ngpu.pci 0000:3b:00\n");

    uint64_t entry[] = {kernel_pointer_pack((struct kernel_pointer){given_to_second, 0, true}),
                        entry_trailer(ENTRY_KERNEL_POINTERS, 1, 0)};
    assert_true(shape_parse(&shapes[0], "cudaLaunchKernel libcudart.so.12 launch kernel=first"));
    assert_true(shape_parse(&shapes[1], "cudaLaunchKernel libcudart.so.12 launch kernel=second"));
    calls[0] = (struct logged_call){.shape = &shapes[0], .seq = 2, .record.tick = 2};
    calls[1] = (struct logged_call){.shape = &shapes[1], .seq = 3, .record.tick = 3, .entries = {entry, 2}};
    struct incident incident = {
        .log =
            {.header.identity.pid = 77, .ledger = ledger, .ledger_count = 2, .calls = calls, .call_count = 2},
        .call = {.shape = &incident.shape, .seq = 4, .record = {.status = 700, .tick = 4}},
    };
    assert_true(shape_parse(&incident.shape, "cudaDeviceSynchronize libcudart.so.12 other"));
    assert_true(facts_parse(&incident.facts, buffer));
    shape_model(&incident.shape, &incident.model);
    judge(&incident, &verdict);
    facts_free(&incident.facts);
    free(incident.shape.api);
    free(shapes[0].api);
    free(shapes[1].api);
}

static const char *page_evidence(void)
{
    for (size_t i = 0; i < verdict.evidence.count; i++)
        if (strcmp(verdict.evidence.items[i].id, "fault-page") == 0)
            return verdict.evidence.items[i].text;
    return "";
}

static void assert_verdict(enum cause cause, enum confidence confidence, const char *said)
{
    assert_string_equal(cause_name(verdict.cause), cause_name(cause));
    assert_int_equal(verdict.confidence, confidence);
    assert_non_null(strstr(page_evidence(), said));
}

static void the_page_is_placed(void **state)
{
    (void)state;
    judge_line(OURS, "0x0_00000000", 0);
    assert_verdict(CAUSE_NULL_POINTER, LIKELY, "wrote at 0x0,");
    judge_line(OURS, "0x7fd7_a0043000", 0);
    assert_verdict(CAUSE_FREED_BUFFER, POSSIBLE, "0x7fd7a0043000, in a block of 8 MiB");
    judge_line(OURS, "0x7fd7_90400000", 0);
    assert_verdict(CAUSE_BUFFER_TOO_SHORT, POSSIBLE, "past the end of a block of 3 MiB");
    judge_line(OURS, "0x1234_00001000", 0);
    assert_string_equal(cause_name(verdict.cause), "earlier-memory-fault");
    assert_non_null(strstr(page_evidence(), "not near any allocation"));
}

static void the_call_that_held_a_pointer_there_comes_first(void **state)
{
    (void)state;
    judge_line(OURS, "0x7fd7_90400000", 0);
    assert_int_equal(verdict.suspects[0]->seq, 2);
    judge_line(OURS, "0x7fd7_90400000", LIVE + 64);
    assert_verdict(CAUSE_BUFFER_TOO_SHORT, LIKELY, "call 3 was given a pointer there");
    judge_line(OURS, "0x7fd7_a0043000", FREED);
    assert_verdict(CAUSE_FREED_BUFFER, LIKELY, "call 3 was given a pointer there");
}

static void only_a_line_that_can_be_ours_counts(void **state)
{
    (void)state;
    judge_line("pid=78, name=python3, ", "0x7fd7_a0043000", FREED);
    assert_string_equal(cause_name(verdict.cause), "earlier-memory-fault");
    assert_string_equal(page_evidence(), "");
    judge_line("", "0x0_00000000", 0);
    assert_string_equal(cause_name(verdict.cause), "earlier-memory-fault");
    judge_line("", "0x7fd7_a0043000", FREED);
    assert_verdict(CAUSE_FREED_BUFFER, LIKELY, "a kernel on this GPU");
    judge_line(OURS, "0xnothing", 0);
    assert_string_equal(page_evidence(), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_is_placed),
        cmocka_unit_test(the_call_that_held_a_pointer_there_comes_first),
        cmocka_unit_test(only_a_line_that_can_be_ours_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
