/* Each failing thread prints
 *   FILE:LINE: FUNCTION: block: [0,0,0], thread: [5,0,0] Assertion `CONDITION` failed.
 * wherever the cursor happens to be, such as after a progress bar. */
#include "probes/machine/assertions.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Thousands of threads may each print a line, and so may those of other ranks. */
#define TAIL_SIZE (INT64_C(8) << 20)
#define FIELD_LENGTH 400

#define BEFORE_BLOCK "block: ["
#define BEFORE_CONDITION "] Assertion `"
#define AFTER_CONDITION "` failed."

struct printed {
    char *file, *function, *condition;
    long line;
};

/* The last ":LINE: " in the text, since a logger may have put a time of day first. */
static char *find_line_number(char *text)
{
    char *found = NULL;
    for (char *colon = text; (colon = strchr(colon, ':')); colon++) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && text_starts_with(colon + 1 + digits, ": "))
            found = colon;
    }
    return found;
}

static char *find_file_name(const char *text, char *end)
{
    while (end > text && (isalnum((unsigned char)end[-1]) || strchr("_.-+", end[-1])))
        end--;
    return end;
}

static bool parse_line(char *text, struct printed *printed)
{
    char *block = strstr(text, BEFORE_BLOCK);
    char *condition = block ? strstr(block, BEFORE_CONDITION) : NULL;
    char *end = condition ? strstr(condition + strlen(BEFORE_CONDITION), AFTER_CONDITION) : NULL;
    if (!end)
        return false;
    *block = *end = '\0';
    char *number = find_line_number(text), *after_number;
    if (!number)
        return false;
    *number = '\0';
    printed->file = find_file_name(text, number);
    printed->line = strtol(number + 1, &after_number, 10);
    printed->function = after_number + strlen(": ");
    printed->condition = condition + strlen(BEFORE_CONDITION);
    if (block - printed->function >= 2)
        block[-2] = '\0';
    return true;
}

static bool is_among(const struct printed *printed, const struct printed *others, int count)
{
    for (int i = 0; i < count; i++)
        if (printed->line == others[i].line && strcmp(printed->condition, others[i].condition) == 0)
            return true;
    return false;
}

static void add_field(struct text *facts, enum fact fact, int index, const char *value)
{
    char start[FIELD_LENGTH + 1];
    text_copy(start, sizeof start, value);
    fact_add_text_at(facts, fact, index, start);
}

void assertions_parse(struct text *facts, char *text, size_t size)
{
    struct printed found[ASSERTIONS_MAX];
    int count = 0;
    /* A file that two writers share can have holes. */
    for (size_t i = 0; i < size; i++)
        if (!text[i])
            text[i] = '\n';
    for (char *end = memrchr(text, '\n', size); end && count < ASSERTIONS_MAX;) {
        *end = '\0';
        end = memrchr(text, '\n', (size_t)(end - text));
        if (parse_line(end ? end + 1 : text, &found[count]) && !is_among(&found[count], found, count))
            count++;
    }
    for (int i = 0; i < count; i++) {
        add_field(facts, FACT_ASSERTION_FILE, i, found[i].file);
        fact_add_at(facts, FACT_ASSERTION_LINE, i, found[i].line);
        add_field(facts, FACT_ASSERTION_FUNCTION, i, found[i].function);
        add_field(facts, FACT_ASSERTION_CONDITION, i, found[i].condition);
    }
}

static bool reports_assertion(const struct incident *incident)
{
    const struct facts *facts = &incident->facts;
    for (size_t i = 0; i < facts->count; i++)
        if (facts->lines[i].fact == FACT_INNER_STATUS &&
            fact_at(facts, FACT_INNER_STATUS, facts->lines[i].index) == CODE_ASSERT)
            return true;
    return call_status(&incident->call).cuda_code == CODE_ASSERT ||
           fact_value(facts, FACT_HEALTH) == CODE_ASSERT ||
           fact_value(facts, FACT_SYNC_STATUS) == CODE_ASSERT;
}

/* The file is looked at first, since merely opening a pipe or a device can disturb it. */
static int open_stderr(const struct incident *incident)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", incident->log.header.identity.pid, STDERR_FILENO);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (int64_t)status.st_ino != fact_value(&incident->facts, FACT_STDERR_INODE))
        return -1;
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void assertions_probe(struct text *facts, const struct incident *incident)
{
    int64_t start = fact_value(&incident->facts, FACT_STDERR_START);
    int64_t end = fact_value(&incident->facts, FACT_STDERR_END);
    if (start < 0 || end <= start || !reports_assertion(incident))
        return;
    if (end - start > TAIL_SIZE)
        start = end - TAIL_SIZE;
    int descriptor = open_stderr(incident);
    if (descriptor < 0)
        return;
    char *tail = malloc((size_t)(end - start));
    ssize_t size = tail ? pread(descriptor, tail, (size_t)(end - start), start) : -1;
    if (size > 0)
        assertions_parse(facts, tail, (size_t)size);
    free(tail);
    close(descriptor);
}
