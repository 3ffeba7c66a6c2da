/* The ranking of a text's facts, where those are no failed call with a status. */
#include <signal.h>
#include <string.h>

#include "test/reference/parsed_call.h"
#include "verdict/leads/leads.h"

static struct leads leads;

static void assert_first(const struct text_facts *text, enum cause cause, enum confidence confidence)
{
    judge_text(text, &leads);
    assert_true(leads.count > 0);
    assert_string_equal(cause_name(leads.items[0].cause), cause_name(cause));
    assert_int_equal(leads.items[0].confidence, confidence);
}

static struct text_call cuda_call(int code)
{
    return (struct text_call){LIBRARY_CUDART, "", "", status_of_driver(code), code, .spec = ""};
}

static void an_xid_points_to_the_hardware_or_to_the_job(void **state)
{
    (void)state;
    int64_t xid;
    struct text_facts text = {.xids = &xid, .xid_count = 1};
    xid = 79;
    assert_first(&text, CAUSE_HARDWARE_FAULT, LIKELY);
    xid = 119;
    assert_first(&text, CAUSE_HARDWARE_FAULT, POSSIBLE);
    xid = 13;
    assert_first(&text, CAUSE_EARLIER_KERNEL_FAULT, POSSIBLE);
    xid = 31;
    assert_first(&text, CAUSE_EARLIER_MEMORY_FAULT, LIKELY);
    xid = 45;
    judge_text(&text, &leads);
    assert_int_equal(leads.count, 0);
}

static void another_jobs_xid_does_not_outrank_a_status(void **state)
{
    (void)state;
    struct text_call call = cuda_call(CODE_ASSERT);
    struct text_facts text = {.calls = &call, .call_count = 1, .xids = &(int64_t){31}, .xid_count = 1};
    assert_first(&text, CAUSE_EARLIER_ASSERT, LIKELY);
}

static void a_crash_is_a_known_defect_only_in_its_releases(void **state)
{
    (void)state;
    struct text_call call = {LIBRARY_CUBLASLT, "cublasLtMatmul", "", .signal = SIGFPE, .spec = ""};
    struct text_facts text = {.calls = &call, .call_count = 1, .installation.capability = 90};
    text.cublas = version_parse("12.3.4");
    assert_first(&text, CAUSE_KNOWN_LIBRARY_DEFECT, POSSIBLE);
    text.cublas = version_parse("12.8.4");
    assert_first(&text, CAUSE_LIBRARY_FAILURE, POSSIBLE);
}

static void memory_pools_are_named_as_the_missing_feature(void **state)
{
    (void)state;
    struct text_call call = cuda_call(CODE_NOT_SUPPORTED);
    struct text_facts text = {.calls = &call, .call_count = 1};
    assert_first(&text, CAUSE_FEATURE_UNSUPPORTED, LIKELY);
    assert_null(strstr(leads.items[0].because, "pools"));
    text.uses_memory_pools = true;
    assert_first(&text, CAUSE_FEATURE_UNSUPPORTED, LIKELY);
    assert_non_null(strstr(leads.items[0].because, "pools"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_xid_points_to_the_hardware_or_to_the_job),
        cmocka_unit_test(another_jobs_xid_does_not_outrank_a_status),
        cmocka_unit_test(a_crash_is_a_known_defect_only_in_its_releases),
        cmocka_unit_test(memory_pools_are_named_as_the_missing_feature),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
