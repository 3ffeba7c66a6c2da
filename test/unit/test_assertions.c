/* Assertions as drivers print them: their fields, their meaning and their kernels. */
#include <string.h>

#include "probes/machine/assertions.h"
#include "test/reference/parsed_call.h"
#include "verdict/analysis/assertion.h"

#define WHERE "block: [9,0,0], thread: [82,0,0] "

static struct facts facts;

static bool read_bytes(const char *bytes, size_t size, struct assertion *assertion)
{
    char text[2048], buffer[8192];
    struct text lines = TEXT_OVER(buffer);
    memcpy(text, bytes, size);
    assertions_parse(&lines, text, size);
    facts_free(&facts);
    assert_true(facts_parse(&facts, buffer));
    return assertion_at(&facts, 0, assertion);
}

static struct assertion read_line(const char *line)
{
    struct assertion assertion;
    assert_true(read_bytes(line, strlen(line), &assertion));
    return assertion;
}

static enum assertion_match match(const struct assertion *assertion, const char *kernel)
{
    struct shape shape = {.kind = CALL_LAUNCH, .kernel = kernel};
    return assertion_match(assertion, &(struct logged_call){.shape = &shape});
}

static void the_fields_are_found_after_other_output(void **state)
{
    (void)state;
    struct assertion assertion =
        read_line("12:30:01: 3%| [00:01<?, ?it/s]/a b/my-ops.cu:378: void look(int *): " WHERE
                  "Assertion `row < rows && \"why: [1]\"` failed.\r\n");
    assert_string_equal(assertion.file, "my-ops.cu");
    assert_int_equal(assertion.line, 378);
    assert_string_equal(assertion.function, "void look(int *)");
    assert_string_equal(assertion.condition, "row < rows && \"why: [1]\"");
    assert_null(assertion.meaning);
    assertion = read_line("C:\\src\\Index.cu:218: " WHERE "Assertion `x` failed.\n");
    assert_string_equal(assertion.file, "Index.cu");
    assert_string_equal(assertion.function, "");
}

static void other_text_is_no_assertion(void **state)
{
    (void)state;
    static const char text[] = "job: a.cu:3: int main(): Assertion `argc > 1' failed.\n\0\0" WHERE
                               "Assertion `x` failed.\na.cu:1: f: " WHERE "Assertion `cut sh";
    struct assertion assertion;
    assert_false(read_bytes(text, sizeof text - 1, &assertion));
    assert_false(read_bytes("", 0, &assertion));
}

static void conditions_have_their_meanings(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"srcIndex < srcSelectDimSize", "check-indices"},
        {"-sizes[i] <= index && index < sizes[i] && \"index out of bounds\"", "check-indices"},
        {"index out of bounds: 0 <= tmp4 < 50257", "check-indices"},
        {"cur_target >= 0 && cur_target < n_classes", "check-labels"},
        {"labels[i] < classes", "check-labels"},
        {"target_val >= zero && target_val <= one", "check-targets"},
        {"input_val >= zero && input_val <= one", "check-probabilities"},
        {"probability tensor contains either `inf`, `nan` or element < 0", "check-probabilities"},
        {"0 <= p4 && p4 <= 1", "check-probabilities"},
        {"!::isnan(value)", "find-first-nan"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_non_null(condition_find(rows[i][0]));
        assert_string_equal(condition_find(rows[i][0])->mistake->advice_id, rows[i][1]);
    }
    assert_null(condition_find("blockDim.x == 32"));
    assert_null(condition_find("false"));
}

static void a_kernel_is_known_by_its_name_its_family_or_its_file(void **state)
{
    (void)state;
    struct assertion assertion =
        read_line("a.cu:1: std::pair<int, int> ops::(anonymous namespace)::pick<F<(E)1>>(T) "
                  "[with T = int]: " WHERE "Assertion `x` failed.\n");
    assert_int_equal(match(&assertion, "_ZN3ops4pickIiEEvT_"), ASSERTION_NAMES_KERNEL);
    assert_int_equal(match(&assertion, "pick"), ASSERTION_NAMES_KERNEL);
    assert_int_equal(match(&assertion, "_Z9pick_bestPf"), ASSERTION_NO_MATCH);
    assertion = read_line("IndexKernel.cu:60: operator(): " WHERE "Assertion `index < sizes[i]` failed.\n");
    assert_int_equal(match(&assertion, "_ZN2at6native24index_elementwise_kernelILi128EEEv"),
                     ASSERTION_FITS_KERNEL);
    assertion = read_line("Loss.cu:9: operator(): " WHERE "Assertion `x` failed.\n");
    assert_int_equal(match(&assertion, "_ZN38_GLOBAL__N__1a2b3c4d_7_Loss_cu_5e6f7a8b1fEv"),
                     ASSERTION_FITS_KERNEL);
    assert_int_equal(match(&assertion, "_Z1fv"), ASSERTION_NO_MATCH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fields_are_found_after_other_output),
        cmocka_unit_test(other_text_is_no_assertion),
        cmocka_unit_test(conditions_have_their_meanings),
        cmocka_unit_test(a_kernel_is_known_by_its_name_its_family_or_its_file),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    facts_free(&facts);
    return failures;
}
