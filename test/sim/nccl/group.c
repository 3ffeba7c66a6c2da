/* Groups. Nothing in one starts until it ends, and then all of it runs side by side. */
#include "nccl/nccl.h"

#include <stdlib.h>

static _Thread_local struct group {
    int depth, result;
    struct setup *setups;
    struct operation *operations; /* the latest first */
} group;

static void *run_setup(void *data)
{
    struct setup *setup = data;
    setup->result = setup->run(setup);
    if (!setup->blocks)
        setup->communicator->state = setup->result;
    communicator_release(setup->communicator);
    if (!setup->blocks)
        free(setup);
    return NULL;
}

/* A failure outranks IN_PROGRESS. */
static int worse(int a, int b)
{
    return a == SUCCESS || (a == IN_PROGRESS && b != SUCCESS) ? b : a;
}

static int run_setups(struct setup *setups)
{
    int result = SUCCESS;
    struct setup *awaited = NULL;
    for (struct setup *setup = setups, *next; setup; setup = next) {
        next = setup->next;
        bool blocks = setup->blocks;
        if (!blocks) {
            setup->communicator->state = IN_PROGRESS;
            result = IN_PROGRESS;
        }
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_setup, setup) != 0)
            abort();
        if (blocks) {
            setup->thread = thread;
            setup->next = awaited;
            awaited = setup;
        } else {
            pthread_detach(thread);
        }
    }
    for (struct setup *setup; (setup = awaited); free(setup)) {
        awaited = setup->next;
        pthread_join(setup->thread, NULL);
        result = worse(result, setup->result);
    }
    return result;
}

/* Takes out of the list, in their order of arrival, those with the oldest one's communicator and stream. */
static struct operation *take_batch(struct operation **list)
{
    const struct operation *oldest = *list;
    while (oldest->next)
        oldest = oldest->next;
    struct operation *batch = NULL;
    for (struct operation *operation; (operation = *list);) {
        if (operation->communicator != oldest->communicator || operation->stream != oldest->stream) {
            list = &operation->next;
            continue;
        }
        *list = operation->next;
        operation->next = batch;
        batch = operation;
    }
    return batch;
}

static int run_operations(struct operation *operations)
{
    int result = SUCCESS;
    while (operations) {
        struct operation *batch = take_batch(&operations);
        bool blocks = batch->communicator->blocks;
        result = worse(result, queue_operations(batch));
        if (!blocks)
            result = worse(result, IN_PROGRESS);
    }
    return result;
}

static void drop(struct group ended)
{
    for (struct operation *operation; (operation = ended.operations); free(operation))
        ended.operations = operation->next;
    for (struct setup *setup; (setup = ended.setups); free(setup)) {
        ended.setups = setup->next;
        communicator_release(setup->communicator);
    }
}

int group_start(void)
{
    group.depth++;
    return SUCCESS;
}

int group_end(void)
{
    if (!group.depth)
        return fail(INVALID_USAGE, "ncclGroupEnd: not in a group call.");
    if (--group.depth)
        return SUCCESS;
    struct group ended = group;
    group = (struct group){0};
    if (ended.result) {
        drop(ended);
        return ended.result;
    }
    int result = run_setups(ended.setups);
    return worse(result, run_operations(ended.operations));
}

int group_note(int result)
{
    if (group.depth && !group.result)
        group.result = result;
    return result;
}

int group_add_setup(struct setup *setup)
{
    group_start();
    setup->communicator->users++;
    setup->next = group.setups;
    group.setups = setup;
    return group_end();
}

int group_add_operation(struct operation *operation)
{
    group_start();
    operation->next = group.operations;
    group.operations = operation;
    return group_end();
}

ENTRY(ncclGroupStart, (void), group_start());
/* --fail ends the group all the same. */
TRACED_ENTRY(ncclGroupEnd, (void), (group_note(call.injected), worse(call.injected, group_end())));
