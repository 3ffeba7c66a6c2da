/* Rules whose evidence the simulated device cannot supply, on stored facts. */
#include <stdlib.h>
#include <string.h>

#include "probes/machine/kernel_driver.h"
#include "test/reference/parsed_call.h"
#include "verdict/tables/statuses.h"
#include "verdict/tables/tables.h"
#include "verdict/text/causes.h"

#define SYNC "cudaDeviceSynchronize libcudart.so.12 other"
#define START "cuInit libcuda.so.1 other"
#define CREATE "cudnnCreate libcudnn.so.7 other"
#define BATCH_NORM "cudnnBatchNormalizationBackward libcudnn.so.9 other"
#define SGEMM "cublasSgemm_v2 libcublas.so.12 gemm m=8 n=8 k=8"
#define OUR_GPU "gpu.pci 0000:3b:00\n"
#define NEIGHBOUR OUR_GPU "xid.pid 4242\n"
#define CRASH STATUS_NEVER_RETURNED
#define CUBLAS_12_1                                          \
    {                                                        \
        "/c/libcublas.so.12", "libcublas.so.12", "12.1.3", 0 \
    }
#define XID(number, pci, age) "xid " #number "\nxid.pci " pci "\nxid.age " #age "\n"

static const struct stored_case {
    const char *shape;
    int status;
    const char *facts;
    struct library_entry libraries[4];
    enum cause cause;
    enum confidence confidence;
} cases[] = {
    {SYNC, 999, OUR_GPU XID(79, "0000:3b:00", 2), {}, CAUSE_HARDWARE_FAULT, LIKELY},
    {SYNC, 999, OUR_GPU XID(119, "0000:3b:00", 2), {}, CAUSE_HARDWARE_FAULT, POSSIBLE},
    {SYNC, 999, OUR_GPU XID(79, "0000:af:00", 2), {}, CAUSE_UNKNOWN, POSSIBLE},
    {SYNC, 999, OUR_GPU XID(79, "0000:3b:00", 86400), {}, CAUSE_UNKNOWN, POSSIBLE},
    {SYNC, 999, "nvml.devices 8\n" XID(79, "0000:3b:00", 2), {}, CAUSE_UNKNOWN, POSSIBLE},
    {SYNC,
     700,
     OUR_GPU "context.health 700\n" XID(31, "0000:3b:00", 0),
     {},
     CAUSE_EARLIER_MEMORY_FAULT,
     CONFIRMED},
    {SYNC, 700, OUR_GPU "context.health 700\n" XID(48, "0000:3b:00", 9), {}, CAUSE_HARDWARE_FAULT, LIKELY},
    {SYNC,
     700,
     NEIGHBOUR "context.health 700\n" XID(48, "0000:3b:00", 9),
     {},
     CAUSE_EARLIER_MEMORY_FAULT,
     CONFIRMED},
    {SYNC, 999, NEIGHBOUR XID(79, "0000:3b:00", 2), {}, CAUSE_HARDWARE_FAULT, LIKELY},
    {SYNC, 999, NEIGHBOUR XID(94, "0000:3b:00", 2), {}, CAUSE_UNKNOWN, POSSIBLE},
    {SYNC, 999, NEIGHBOUR "xid.slice 1\n" XID(48, "0000:3b:00", 2), {}, CAUSE_UNKNOWN, POSSIBLE},

    /* That Ampere needs cuDNN 8.0 is documented, and that Hopper needs 8.6 is not. */
    {CREATE,
     4,
     "gpu.capability 90\n",
     {{"/c/libcudnn.so.7", "libcudnn.so.7", "7.6.5", 0}},
     CAUSE_TOOLKIT_TOO_OLD_FOR_GPU,
     LIKELY},
    {"cudnnCreate libcudnn.so.8 other",
     4,
     "gpu.capability 90\n",
     {{"/c/libcudnn.so.8", "libcudnn.so.8", "8.0.5", 0}},
     CAUSE_UNKNOWN,
     POSSIBLE},

    {SGEMM, CRASH, "signal 8\ngpu.capability 90\n", {CUBLAS_12_1}, CAUSE_KNOWN_LIBRARY_DEFECT, LIKELY},
    {SGEMM, CRASH, "signal 8\ngpu.capability 80\n", {CUBLAS_12_1}, CAUSE_LIBRARY_FAILURE, POSSIBLE},
    {SGEMM, CRASH, "signal 4\ngpu.capability 90\n", {CUBLAS_12_1}, CAUSE_LIBRARY_FAILURE, POSSIBLE},
    {SGEMM, CRASH, "signal 11\ngpu.capability 90\n", {CUBLAS_12_1}, CAUSE_UNKNOWN, POSSIBLE},
    {SGEMM " lda=2", CRASH, "signal 11\n", {}, CAUSE_BAD_ARGUMENT, LIKELY},
    {SGEMM " lda=2", CRASH, "signal 9\n", {}, CAUSE_UNKNOWN, POSSIBLE},

    {"cudaMallocAsync libcudart.so.12 other", 801, "", {}, CAUSE_FEATURE_UNSUPPORTED, LIKELY},
    {"cudaDeviceEnablePeerAccess libcudart.so.12 other", 217, "", {}, CAUSE_FEATURE_UNSUPPORTED, LIKELY},
    {SYNC, 719, "context.health 719\nnvml.ecc 3\n", {}, CAUSE_EARLIER_KERNEL_FAULT, POSSIBLE},
    {SYNC, 719, "context.health 719\nnvml.lost 15\n", {}, CAUSE_HARDWARE_FAULT, LIKELY},

    {SYNC, 719, "suspended 900\nsuspended.meanwhile 900\n", {}, CAUSE_MACHINE_SUSPENDED, LIKELY},
    {SYNC, 719, "suspended 900\n", {}, CAUSE_EARLIER_KERNEL_FAULT, POSSIBLE},
    {SYNC,
     710,
     "context.health 710\nsuspended 9\nsuspended.meanwhile 9\n",
     {},
     CAUSE_EARLIER_ASSERT,
     CONFIRMED},
    {START, 999, "driver.start 999\nsuspended 900\n", {}, CAUSE_MACHINE_SUSPENDED, POSSIBLE},

    {START,
     999,
     "kernel_module 535.54.03\n",
     {{"/usr/lib/libcuda.so.550.54.14", "libcuda.so.1", "550.54.14", 0}},
     CAUSE_DRIVER_MISMATCH,
     LIKELY},
    {START,
     999,
     "kernel_module 535.54.03\n",
     {{"/cuda/compat/libcuda.so.550.54.14", "libcuda.so.1", "550.54.14", 0}},
     CAUSE_UNKNOWN,
     POSSIBLE},
    {CREATE,
     1,
     "driver.cuda 9000\nnvml.driver 384.69\n",
     {{"/c/libcudart.so.9.0", "libcudart.so.9.0", "9.0", 0}},
     CAUSE_DRIVER_TOO_OLD,
     LIKELY},
    {CREATE,
     1,
     "driver.cuda 9000\nnvml.driver 384.111\n",
     {{"/c/libcudart.so.9.0", "libcudart.so.9.0", "9.0", 0}},
     CAUSE_UNKNOWN,
     POSSIBLE},

    {BATCH_NORM,
     1002,
     "",
     {{"/pip/libcudnn.so.9", "libcudnn.so.9", "9.20.0", 0},
      {"/usr/libcudnn_ops.so.9.23.0", "libcudnn_ops.so.9", "9.23.0", 0}},
     CAUSE_MIXED_LIBRARIES,
     CONFIRMED},
    {BATCH_NORM,
     5000,
     "",
     {{"/pip/libcudnn.so.9", "libcudnn.so.9", "9.20.0", 0},
      {"/pip/libcudnn_ops.so.9", "libcudnn_ops.so.9", "9", 0}},
     CAUSE_UNKNOWN,
     POSSIBLE},
    {SGEMM,
     7,
     "",
     {{"/pip/libcublas.so.12", "libcublas.so.12", "12.8.4", 0},
      {"/usr/libcublasLt.so.12", "libcublasLt.so.12", "12.9.1", 0}},
     CAUSE_MIXED_LIBRARIES,
     LIKELY},
    /* Two frameworks, each with a whole toolkit. */
    {SGEMM,
     7,
     "",
     {{"/a/libcublasLt.so.11", "libcublasLt.so.11", "11.11.3", LIBRARY_INDIRECT},
      {"/a/libcublas.so.11", "libcublas.so.11", "11.11.3", 0},
      {"/b/libcublas.so.12", "libcublas.so.12", "12.8.4", 0},
      {"/b/libcublasLt.so.12", "libcublasLt.so.12", "12.8.4", 0}},
     CAUSE_UNKNOWN,
     POSSIBLE},

    /* That sm_86 needs 11.1 is not verified, and that sm_89 needs 11.8 is. */
    {"cublasCreate_v2 libcublas.so.11 other",
     1,
     "gpu.capability 86\n",
     {{"/c/libcudart.so.11.0.221", "libcudart.so.11.0", "11.0.221", 0}},
     CAUSE_UNKNOWN,
     POSSIBLE},
    {"cublasCreate_v2 libcublas.so.11 other",
     1,
     "gpu.capability 89\n",
     {{"/c/libcudart.so.11.0", "libcudart.so.11.0", "11.2", 0}},
     CAUSE_TOOLKIT_TOO_OLD_FOR_GPU,
     POSSIBLE},
};

static void judge_stored(const struct stored_case *stored, struct verdict *verdict)
{
    struct incident incident = {.log.libraries = (struct library_entry *)stored->libraries};
    while (incident.log.library_count < COUNT_OF(stored->libraries) &&
           stored->libraries[incident.log.library_count].path[0])
        incident.log.library_count++;
    assert_true(shape_parse(&incident.shape, stored->shape));
    assert_true(facts_parse(&incident.facts, stored->facts));
    shape_model(&incident.shape, &incident.model);
    incident.call = (struct logged_call){.shape = &incident.shape, .record.status = stored->status};
    judge(&incident, verdict);
    facts_free(&incident.facts);
    free(incident.shape.api);
}

static void stored_facts_give_their_causes(void **state)
{
    (void)state;
    static struct verdict verdict;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        judge_stored(&cases[i], &verdict);
        if (verdict.cause != cases[i].cause || verdict.confidence != cases[i].confidence)
            fail_msg("case %zu gave %s (%s)", i, cause_name(verdict.cause),
                     confidence_name(verdict.confidence));
    }
}

static void advice_fits_the_framework(void **state)
{
    (void)state;
    static struct verdict verdict;
    judge_stored(&(struct stored_case){CREATE, 4,
                                       .facts = "gpu.free 1000\ngpu.total 8000000000\nframework jax\n"
                                                "holders 1\nholder.pid 0\nholder.bytes 7900000000\n"},
                 &verdict);
    assert_int_equal(verdict.advice.count, 2);
    assert_string_equal(verdict.advice.items[0].id, "jax-preallocate");
}

static void an_absurd_ledger_does_not_overflow(void **state)
{
    (void)state;
    static struct verdict verdict;
    struct ledger_entry block = {.size = UINT64_MAX, .kind = MEMORY_DEVICE};
    struct incident incident = {.log = {.ledger = &block, .ledger_count = 1}};
    assert_true(shape_parse(&incident.shape, "cudaMalloc libcudart.so.12 other bytes=5000"));
    assert_true(facts_parse(&incident.facts, "gpu.free 1000\ngpu.total 8000000000\n"));
    shape_model(&incident.shape, &incident.model);
    incident.call = (struct logged_call){.shape = &incident.shape, .record.status = 2};
    judge(&incident, &verdict);
    size_t citations = 0;
    for (size_t i = 0; i < verdict.evidence.count; i++)
        citations += text_starts_with(verdict.evidence.items[i].text, "this job's own allocations hold");
    assert_int_equal(citations, 1);
    facts_free(&incident.facts);
    free(incident.shape.api);
}

static void xid_lines_are_read(void **state)
{
    (void)state;
    struct xid_line xid;
    assert_true(xid_parse(
        "4,1203,8812345678,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=0, GPU has fallen off the bus.\n", &xid));
    assert_int_equal(xid.number, 79);
    assert_int_equal(xid.microseconds, 8812345678);
    assert_string_equal(xid.pci, "0000:3b:00");
    assert_true(xid_parse("4,7,12,-;NVRM: Xid (0000:01:00): 31, Ch 00000003\n", &xid));
    assert_string_equal(xid.pci, "0000:01:00");
    assert_true(xid_parse("4,7,12,-;NVRM: Xid (PCI:0000:01:00 GPU-I:05): 94, pid=7194, Contained\n", &xid));
    assert_string_equal(xid.pci, "0000:01:00");
    assert_int_equal(xid.pid, 7194);
    assert_true(xid.names_slice);
    assert_true(
        xid_parse("4,7,12,-;NVRM: Xid (PCI:0000:01:00): 48, pid='<unknown>', name=<unknown>\n", &xid));
    assert_int_equal(xid.pid, 0);
    assert_false(xid.names_slice);
    assert_false(xid_parse("6,8,13,-;audit: comm=\";NVRM: Xid (PCI:0000:3b:00): 79\"\n", &xid));
    assert_false(xid_parse("4,9,14,-;NVRM: Xid (PCI:0000:3b:00", &xid));
    assert_false(xid_parse("", &xid));
}

static void both_kernel_modules_give_their_release(void **state)
{
    (void)state;
    char closed[32], open[32];
    struct text first = TEXT_OVER(closed), second = TEXT_OVER(open);
    assert_true(
        kernel_module_release("NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.127.05  Tue\n", &first));
    assert_true(kernel_module_release(
        "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  565.77  Release\n", &second));
    assert_string_equal(closed, "550.127.05");
    assert_string_equal(open, "565.77");
}

static void a_defect_needs_a_version_that_is_known(void **state)
{
    (void)state;
    for (const struct defect *defect = defects; defect < defects + defect_count; defect++) {
        assert_true(strlen(defect->provenance.source) > 0);
        assert_true(defect_is_in(defect, defect->library, defect->from, defect->first_capability));
        assert_false(defect_is_in(defect, defect->library, defect->before, defect->first_capability));
        assert_false(defect_is_in(defect, defect->library, (struct version){defect->from.major, -1, -1},
                                  defect->first_capability));
    }
}

static void every_cause_has_its_whole_text(void **state)
{
    (void)state;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        const struct cause_text *text = cause_text(cause);
        assert_true(text->headline && text->meaning && text->evidence);
        bool suits_any_framework = false;
        for (const struct advice *advice = text->advice; advice->id; advice++)
            suits_any_framework |= !advice->framework;
        assert_true(suits_any_framework);
        assert_null(text->advice[ADVICE_MAX].id);
    }
}

static void every_status_has_a_meaning_and_each_candidate_a_reason(void **state)
{
    (void)state;
    for (enum library_kind kind = LIBRARY_DRIVER; kind <= LIBRARY_CUDNN; kind++)
        for (int value = 0; value < 6000; value++) {
            struct status status = status_decode((struct library_id){.kind = kind}, value);
            assert_non_null(status_sense(status)->meaning);
            assert_int_equal(status_sense(status)->candidates[CANDIDATES_MAX].cause, CAUSE_UNKNOWN);
            struct candidates candidates = status_candidates(status, kind);
            for (size_t i = 0; i < candidates.count; i++)
                assert_non_null(candidates.items[i].why);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stored_facts_give_their_causes),
        cmocka_unit_test(advice_fits_the_framework),
        cmocka_unit_test(an_absurd_ledger_does_not_overflow),
        cmocka_unit_test(xid_lines_are_read),
        cmocka_unit_test(both_kernel_modules_give_their_release),
        cmocka_unit_test(a_defect_needs_a_version_that_is_known),
        cmocka_unit_test(every_cause_has_its_whole_text),
        cmocka_unit_test(every_status_has_a_meaning_and_each_candidate_a_reason),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
