#include "record/quantity.h"

#include <string.h>

#include "record/clock.h"
#include "record/text.h"

#define PADDING " \t\r\n\"'"
#define MOST_SECONDS 1e6
#define KIB 1024.0

/* Its spellings, each between spaces. */
struct unit {
    const char *names;
    double factor;
};

static const struct unit time_units[] = {
    {"  s sec secs second seconds ", 1},
    {" ms ", 0.001},
    {" m min mins minute minutes ", 60},
    {" h hr hrs hour hours ", 3600},
    {0},
};

static const struct unit size_units[] = {
    {"  b byte bytes ", 1},
    {" k ki kb kib ", KIB},
    {" m mi mb mib ", KIB *KIB},
    {" g gi gb gib ", KIB *KIB *KIB},
    {" t ti tb tib ", KIB *KIB *KIB *KIB},
    {0},
};

static const struct unit no_unit[] = {{"  ", 1}, {0}};

static const struct unit switch_words[] = {
    {" true t yes y on enable enabled ", 1},
    {" false f no n off disable disabled none ", 0},
    {0},
};

/* Null unless all the rest of the text is one of the names. It avoids ctype.h, which follows the job's
 * locale. */
static const struct unit *find_unit(const char *text, const struct unit *units)
{
    char buffer[16];
    struct text wanted = TEXT_OVER(buffer);
    text_add_char(&wanted, ' ');
    for (text += strspn(text, PADDING); *text && !strchr(PADDING, *text); text++) {
        bool is_capital = *text >= 'A' && *text <= 'Z';
        text_add_char(&wanted, (char)(is_capital ? *text - 'A' + 'a' : *text));
    }
    text_add_char(&wanted, ' ');
    if (wanted.truncated || text[strspn(text, PADDING)])
        return NULL;
    for (const struct unit *unit = units; unit->names; unit++)
        if (strstr(unit->names, buffer))
            return unit;
    return NULL;
}

/* strtod would follow the job's locale. Returns where the number ends, or null if there is none. */
static const char *read_decimal(const char *text, double *value)
{
    double digits = 0, divisor = 1;
    int count = 0;
    for (; *text >= '0' && *text <= '9'; text++, count++)
        digits = digits * 10 + (*text - '0');
    if (*text == '.')
        for (text++; *text >= '0' && *text <= '9'; text++, count++) {
            digits = digits * 10 + (*text - '0');
            divisor *= 10;
        }
    *value = digits / divisor;
    return count ? text : NULL;
}

static bool read_quantity(const char *text, const struct unit *units, double *value)
{
    const char *rest = read_decimal(text + strspn(text, PADDING), value);
    const struct unit *unit = rest ? find_unit(rest, units) : NULL;
    if (unit)
        *value *= unit->factor;
    return unit != NULL;
}

bool seconds_parse(const char *text, int64_t *nanoseconds)
{
    double seconds;
    if (!read_quantity(text, time_units, &seconds) || !(seconds <= MOST_SECONDS))
        return false;
    *nanoseconds = (int64_t)(seconds * (double)SECOND);
    return true;
}

bool size_parse(const char *text, int64_t *bytes)
{
    double size;
    if (!read_quantity(text, size_units, &size) || !(size < 9e18))
        return false;
    *bytes = (int64_t)size;
    return true;
}

bool count_parse(const char *text, uint32_t *count)
{
    double value;
    const struct unit *word = find_unit(text, switch_words);
    if (word)
        value = word->factor;
    else if (strchr(text, '.') || !read_quantity(text, no_unit, &value))
        return false;
    *count = value < INT32_MAX ? (uint32_t)value : INT32_MAX;
    return true;
}

bool switch_parse(const char *text, bool *is_on)
{
    uint32_t count;
    if (!count_parse(text, &count))
        return false;
    *is_on = count != 0;
    return true;
}
