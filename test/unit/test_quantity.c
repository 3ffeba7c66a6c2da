#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "record/clock.h"
#include "record/quantity.h"
#include "record/text.h"

#define REFUSED (-1)

struct example {
    const char *text;
    int64_t value;
};

static void check(bool (*parse)(const char *, int64_t *), const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value = REFUSED;
        bool is_read = parse(examples[i].text, &value);
        if (value != examples[i].value || is_read != (value != REFUSED))
            fail_msg("\"%s\" gave %lld", examples[i].text, (long long)value);
    }
}

static void test_times(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"10", 10 * SECOND},  {"0.5", SECOND / 2},    {"30s", 30 * SECOND},  {"500ms", SECOND / 2},
        {"5m", 300 * SECOND}, {"2 H", 7200 * SECOND}, {"'3'\r", 3 * SECOND}, {"", REFUSED},
        {"s", REFUSED},       {"1,5", REFUSED},       {"1m30s", REFUSED},    {"1 s ec", REFUSED},
        {"-1", REFUSED},      {"1000h", REFUSED},
    };
    check(seconds_parse, examples, COUNT_OF(examples));
}

static void test_sizes(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {"4096", 4096},   {"4KiB", 4096}, {"4 kb", 4096},     {"1.5G", 3 << 29},         {"7B", 7},
        {"2Mi", 2 << 20}, {"G", REFUSED}, {"4 k b", REFUSED}, {"99999999999T", REFUSED},
    };
    check(size_parse, examples, COUNT_OF(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_times), cmocka_unit_test(test_sizes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
