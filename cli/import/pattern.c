#include "cli/import/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <uthash.h>

#include "cli/cli.h"

struct pattern {
    const char *source;
    enum anchoring anchoring;
    pcre2_code *code;
    UT_hash_handle hh;
};

static struct pattern *compiled[UNANCHORED + 1];
static pcre2_match_data *results;
static pcre2_match_context *limits;

static pcre2_code *compile(const char *source, enum anchoring anchoring)
{
    uint32_t options = PCRE2_CASELESS | PCRE2_EXTENDED | PCRE2_DOTALL;
    /* The optimisation would scan far ahead for a character that the pattern needs. */
    if (anchoring == ANCHORED)
        options |= PCRE2_ANCHORED | PCRE2_NO_START_OPTIMIZE;
    else
        options |= PCRE2_USE_OFFSET_LIMIT;
    int error;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, options, &error, &offset, NULL);
    if (!code) {
        complain("PCRE2 gives error %d at %zu of the pattern %s", error, offset, source);
        abort();
    }
    /* Where the system forbids generated code this fails, and PCRE2 interprets the pattern. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return code;
}

const struct pattern *pattern_get(const char *source, enum anchoring anchoring)
{
    struct pattern *pattern;
    HASH_FIND_PTR(compiled[anchoring], &source, pattern);
    if (pattern)
        return pattern;
    if (!results) {
        results = must(pcre2_match_data_create(PATTERN_GROUPS_MAX, NULL));
        limits = must(pcre2_match_context_create(NULL));
    }
    pattern = must(malloc(sizeof *pattern));
    *pattern = (struct pattern){.source = source, .anchoring = anchoring, .code = compile(source, anchoring)};
    HASH_ADD_PTR(compiled[anchoring], source, pattern);
    return pattern;
}

bool pattern_match(const struct pattern *pattern, struct span subject, const char *from, const char *last,
                   struct span *groups)
{
    pcre2_match_context *context = NULL;
    if (pattern->anchoring == UNANCHORED) {
        context = limits;
        pcre2_set_offset_limit(context, (size_t)(last - subject.start));
    }
    int count = pcre2_match(pattern->code, (PCRE2_SPTR)subject.start, (size_t)(subject.end - subject.start),
                            (size_t)(from - subject.start), 0, results, context);
    if (count <= 0)
        return false;
    const PCRE2_SIZE *offsets = pcre2_get_ovector_pointer(results);
    for (size_t i = 0; i < PATTERN_GROUPS_MAX; i++) {
        groups[i] = (struct span){0};
        if (i < (size_t)count && offsets[2 * i] != PCRE2_UNSET)
            groups[i] = (struct span){subject.start + offsets[2 * i], subject.start + offsets[2 * i + 1]};
    }
    return true;
}
