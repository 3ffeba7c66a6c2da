#include "record/log/captured.h"

enum {
    EXECUTABLE,
    GRAPH_SIZE,
    SEQ,
    TICK,
    STREAM,
    SHAPE,
    THREAD,
    DEVICE,
    OPERANDS,
    WORDS = OPERANDS + RECORD_OPERANDS
};

void captured_add(struct text *facts, int index, const struct captured_call *call)
{
    const struct record *record = &call->record;
    uint64_t words[WORDS] = {call->executable, call->graph_size, call->seq,      record->tick,
                             record->stream,   record->shape,    record->thread, (uint16_t)record->device};
    for (int i = 0; i < RECORD_OPERANDS; i++)
        words[OPERANDS + i] = record->operands[i];
    fact_add_words_at(facts, FACT_CAPTURED, index, words, WORDS);
}

bool captured_read(const struct fact_line *line, struct captured_call *call)
{
    uint64_t words[WORDS];
    if (line->fact != FACT_CAPTURED || !fact_read_words(line, words, WORDS))
        return false;
    *call = (struct captured_call){words[EXECUTABLE],
                                   words[GRAPH_SIZE],
                                   words[SEQ],
                                   {.tick = words[TICK],
                                    .stream = words[STREAM],
                                    .shape = (uint32_t)words[SHAPE],
                                    .thread = (uint32_t)words[THREAD],
                                    .device = (int16_t)words[DEVICE]}};
    for (int i = 0; i < RECORD_OPERANDS; i++)
        call->record.operands[i] = words[OPERANDS + i];
    return true;
}
