#include "record/log/sides.h"

#include <inttypes.h>
#include <string.h>

uint8_t sides_used(const struct call *call)
{
    if (call->kind != CALL_GEMM && call->kind != CALL_CONV)
        return 0;
    bool has_device_scalars = call->kind == CALL_GEMM && call->gemm.device_scalars;
    unsigned used = 0;
    for (enum operand operand = FIRST_SIDE; operand < OPERAND_COUNT; operand++) {
        bool is_scalar = operand == OPERAND_ALPHA || operand == OPERAND_BETA;
        if (call_extent(call, operand) > 0 && (!is_scalar || has_device_scalars))
            used |= 1U << (operand - FIRST_SIDE);
    }
    return (uint8_t)used;
}

void sides_add(struct text *facts, int index, const struct sides *sides)
{
    uint64_t words[1 + SIDE_COUNT] = {sides->tick};
    memcpy(words + 1, sides->addresses, sizeof sides->addresses);
    fact_add_words_at(facts, FACT_SIDES, index, words, 1 + SIDE_COUNT);
}

static bool sides_read(const struct fact_line *line, struct sides *sides)
{
    uint64_t words[1 + SIDE_COUNT];
    if (!fact_read_words(line, words, 1 + SIDE_COUNT))
        return false;
    sides->tick = words[0];
    memcpy(sides->addresses, words + 1, sizeof sides->addresses);
    return true;
}

bool sides_find(const struct facts *facts, uint64_t tick, struct sides *sides)
{
    char buffer[24];
    struct text start = TEXT_OVER(buffer);
    text_printf(&start, "%" PRIx64 " ", tick);
    for (const struct fact_line *line = facts->lines; line < facts->lines + facts->count; line++)
        if (line->fact == FACT_SIDES && text_starts_with(line->value, buffer))
            return sides_read(line, sides);
    return false;
}

bool sides_are_whole(const struct facts *facts)
{
    int64_t count = 0;
    for (const struct fact_line *line = facts->lines; line < facts->lines + facts->count; line++)
        count += line->fact == FACT_SIDES;
    return count == fact_value(facts, FACT_SIDES_KEPT);
}
