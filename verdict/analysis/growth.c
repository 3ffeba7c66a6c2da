#include "verdict/analysis/growth.h"

#include <sys/param.h>

#include "record/log/python_stacks.h"

#define LEAST_ROUNDS 6
/* A stack that has made nothing for this many times its longest pause has stopped. */
#define PAUSES_TO_STOP 3

bool block_run_next(struct block_run *rest, struct block_run *run)
{
    *run = (struct block_run){rest->blocks, 0};
    while (run->count < rest->count && rest->blocks[run->count].python == rest->blocks[0].python)
        run->count++;
    rest->blocks += run->count;
    rest->count -= run->count;
    return run->count > 0;
}

/* There a loop over layers repeats the same stack. One that is not known may be such a stack. */
static bool may_be_inside_model(const struct log *log, uint32_t id)
{
    struct python_stack stack = log_python_stack(log, id);
    if (!stack.count || stack.backward || stack.is_cut)
        return true;
    for (size_t i = 0; i < stack.count; i++)
        if (strcmp(stack.frames[i].function, "forward") == 0)
            return true;
    return false;
}

static bool piles_up(const struct rounds *rounds, struct block_run run)
{
    size_t pauses_with_frees = 0;
    uint64_t longest_pause = 0;
    for (size_t i = 1; i < run.count; i++) {
        pauses_with_frees += run.blocks[i].frees != run.blocks[i - 1].frees;
        longest_pause = MAX(longest_pause, run.blocks[i].tick - run.blocks[i - 1].tick);
    }
    uint64_t idle = rounds->latest - run.blocks[run.count - 1].tick;
    return pauses_with_frees >= LEAST_ROUNDS && idle / PAUSES_TO_STOP <= longest_pause;
}

struct rounds rounds_find(const struct log *log, struct block_run all)
{
    struct rounds rounds = {0};
    for (size_t i = 0; i < all.count; i++)
        rounds.latest = MAX(rounds.latest, all.blocks[i].tick);
    for (struct block_run run; block_run_next(&all, &run);) {
        uint32_t stack = run.blocks[0].python;
        rounds.has_backward_passes |= log_python_stack(log, stack).backward != 0;
        if (run.count > rounds.marks.count && !may_be_inside_model(log, stack) && piles_up(&rounds, run))
            rounds.marks = run;
    }
    return rounds;
}

/* How often a new round began between one block and the next. */
static size_t count_rounds(const struct rounds *rounds, struct block_run run)
{
    const struct held_block *mark = rounds->marks.blocks, *end = mark + rounds->marks.count;
    size_t count = 0;
    for (size_t i = 1; i < run.count; i++) {
        const struct held_block *earlier = &run.blocks[i - 1], *later = &run.blocks[i];
        while (mark < end && mark->tick < earlier->tick)
            mark++;
        bool has_mark = mark < end && mark->tick < later->tick;
        bool has_backward = rounds->has_backward_passes && earlier->thread_changes != later->thread_changes;
        count += has_mark || has_backward;
    }
    return count;
}

bool run_is_growing(const struct log *log, const struct rounds *rounds, struct block_run run)
{
    if (!piles_up(rounds, run))
        return false;
    return !may_be_inside_model(log, run.blocks[0].python) || count_rounds(rounds, run) >= LEAST_ROUNDS;
}
