/* The making and ending of NCCL's communicators. Each gets an id that its other members arrive at too.
 *
 * In a group, or if it does not block, NCCL returns before a communicator is ready. One that is made from
 * another then has no handle yet: NCCL stores that later, where the job asked for it. */
#include "shim/failure/failure.h"
#include "shim/hooks/nccl.h"
#include "shim/hooks/readable.h"
#include "shim/host/guard.h"
#include "shim/host/io.h"
#include "shim/recorder/ring.h"

/* Far more than any job has ranks. */
#define EXCLUDED_RANKS_LIMIT (1 << 20)

static void add_entry(const struct membership *membership)
{
    const struct communicator_entry *stored = membership->entry;
    const struct membership_entry entry = {stored->id, stored->rank, stored->size};
    uint64_t words[sizeof entry / sizeof(uint64_t)];
    memcpy(words, &entry, sizeof entry);
    ring_add_small_entry(ENTRY_COMMUNICATOR, words, COUNT_OF(words));
}

static void begin_making(const struct event *event, struct new_communicator made)
{
    struct guard guard;
    guard_begin(&guard);
    nccl_thread.membership = membership_add(event->site, made);
    guard_end(&guard);
    if (nccl_thread.membership)
        add_entry(nccl_thread.membership);
}

static bool is_setting_up(const struct membership *membership)
{
    return membership->entry->state == COMMUNICATOR_SETTING_UP;
}

static void stop_waiting_for_handle(struct membership *membership)
{
    __atomic_store_n(&membership->answer, 0, __ATOMIC_RELAXED);
}

static void fail_making(struct membership *membership, int32_t status)
{
    stop_waiting_for_handle(membership);
    membership_note_error(membership, status);
    membership_set_state(membership, COMMUNICATOR_FAILED);
}

/* NCCL has just said that it is ready, or been given its handle. Call it under a guard. */
static void become_ready(struct membership *membership)
{
    struct communicator_entry *entry = membership->entry;
    int32_t rank = entry->rank, size = entry->size;
    if (!is_setting_up(membership) ||
        (!size && !nccl_ask_rank(&membership->queries, membership->handle, &rank, &size)))
        return;
    entry->rank = rank;
    entry->size = size;
    membership_set_state(membership, COMMUNICATOR_READY);
}

/* NCCL clears the job's variable when the call begins. The variable itself may be gone by now. */
static void collect_handles(void)
{
    size_t count;
    struct membership *all = memberships(this_thread.process, &count);
    for (size_t i = 0; i < count; i++) {
        uint64_t answer = __atomic_load_n(&all[i].answer, __ATOMIC_RELAXED), handle;
        if (!answer || !memory_read(&handle, answer, sizeof handle) || !handle ||
            membership_find(this_thread.process, handle))
            continue;
        if (__atomic_exchange_n(&all[i].answer, 0, __ATOMIC_RELAXED))
            membership_bind(&all[i], handle);
    }
}

static bool any_is_setting_up(const struct process *process)
{
    size_t count;
    const struct membership *all = memberships(process, &count);
    for (size_t i = 0; i < count; i++)
        if (is_setting_up(&all[i]))
            return true;
    return false;
}

/* Only a handle that the job itself has passed is given to NCCL, never one that we merely found. */
struct membership *communicator_look_again(uint64_t handle)
{
    struct process *process = this_thread.process;
    if (!any_is_setting_up(process))
        return membership_find(process, handle);
    struct guard guard;
    guard_begin(&guard);
    collect_handles();
    struct membership *membership = membership_find(process, handle);
    if (membership && nccl_is_ready(&membership->queries, handle))
        become_ready(membership);
    guard_end(&guard);
    return membership;
}

void communicators_end_group(int32_t status)
{
    if (!nccl_thread.grouped_setups)
        return;
    nccl_thread.grouped_setups = false;
    struct guard guard;
    guard_begin(&guard);
    if (!status)
        collect_handles();
    size_t count;
    struct membership *all = memberships(this_thread.process, &count);
    for (struct membership *each = all; each && each < all + count; each++) {
        if (!is_setting_up(each) || each->grouping_thread != this_thread.id)
            continue;
        each->grouping_thread = 0;
        /* Its handle comes later, and by the end of another group the job's variable may hold anything. */
        if (status == NCCL_IN_PROGRESS)
            continue;
        if (status)
            fail_making(each, status);
        else if (each->handle)
            become_ready(each);
    }
    guard_end(&guard);
}

static void end_making(const struct event *event)
{
    struct membership *membership = nccl_thread.membership;
    if (!membership)
        return;
    if (!nccl_accepted(event->status)) {
        fail_making(membership, event->status);
        return;
    }
    const uint64_t *answer = event_pointer(event, ROLE_OUT);
    uint64_t handle = answer ? __atomic_load_n(answer, __ATOMIC_ACQUIRE) : 0;
    struct guard guard;
    guard_begin(&guard);
    if (handle)
        membership_bind(membership, handle);
    else
        __atomic_store_n(&membership->answer, (uintptr_t)answer, __ATOMIC_RELAXED);
    membership->making_thread = this_thread.id;
    if (nccl_thread.group_depth) {
        membership->grouping_thread = this_thread.id;
        nccl_thread.grouped_setups = true;
    } else if (handle && !event->status) {
        become_ready(membership);
    }
    guard_end(&guard);
}

/* The id holds a network address, so only its hash is kept. Null if it cannot be read. */
static const void *unique_id_of(const struct event *event)
{
    if (event_has(event, ROLE_UNIQUE_ID))
        return event_large_struct(event, ROLE_UNIQUE_ID);
    return event_readable(event, ROLE_VALUES, NCCL_UNIQUE_ID_BYTES);
}

static uint64_t begin_init(struct event *event)
{
    const void *id = unique_id_of(event);
    int32_t rank = (int32_t)event_number(event, ROLE_RANK), size = (int32_t)event_number(event, ROLE_RANKS);
    nccl_thread.membership = NULL;
    if (id)
        begin_making(event, (struct new_communicator){
                                .seed = hash_bytes((uint32_t)size, id, NCCL_UNIQUE_ID_BYTES),
                                .rank = rank,
                                .size = size,
                            });
    return 0;
}

/* A seed that no other process or call has. */
static uint64_t private_seed(void)
{
    return hash_mix(this_thread.process->file->checksum, tick_now());
}

/* All members are this process, so nobody can be waited for. */
static void end_init_all(const struct event *event)
{
    if (event->status)
        return;
    const uint64_t *handles_made = event_pointer(event, ROLE_OUT);
    const int32_t *devices = event_pointer(event, ROLE_VALUES);
    struct new_communicator made = {.seed = private_seed(), .size = (int32_t)event_number(event, ROLE_RANKS)};
    struct guard guard;
    guard_begin(&guard);
    for (; made.rank < made.size; made.rank++) {
        struct membership *membership = membership_add(event->site, made);
        if (!membership)
            continue;
        membership->entry->device = (int16_t)(devices ? devices[made.rank] : made.rank);
        membership_bind(membership, handles_made[made.rank]);
        become_ready(membership);
    }
    guard_end(&guard);
}

/* `detail` tells it from its parent's other children. Without one, or a parent, it cannot be matched. */
static void begin_child(const struct event *event, const struct membership *parent, const uint64_t *detail)
{
    struct new_communicator made = {
        .seed = private_seed(), .rank = NO_RANK, .flags = COMMUNICATOR_UNMATCHABLE};
    if (parent)
        made.parent = parent->entry->id;
    if (parent && detail) {
        made.seed = hash_mix(hash_string(made.parent, event->site->function->name), *detail);
        made.flags = parent->entry->flags & COMMUNICATOR_UNMATCHABLE;
    }
    begin_making(event, made);
    if (parent && nccl_thread.membership)
        nccl_thread.membership->entry->device = parent->entry->device;
}

static struct membership *communicator_of_call(const struct event *event)
{
    return communicator_of(this_thread.process, event_word(event, ROLE_COMMUNICATOR));
}

static uint64_t begin_split(struct event *event)
{
    struct membership *parent = nccl_thread.parent = communicator_of_call(event);
    int32_t colour = (int32_t)event_number(event, ROLE_COLOUR);
    uint64_t detail = (uint32_t)colour;
    if (parent) {
        detail |= (uint64_t)++parent->splits << 32;
        collective_begin_split(parent);
    }
    nccl_thread.membership = NULL;
    if (colour != NCCL_SPLIT_NOCOLOR)
        begin_child(event, parent, &detail);
    return 0;
}

static void end_split(const struct event *event)
{
    struct membership *parent = nccl_thread.parent;
    if (parent)
        collective_end(parent, event->status);
    if (parent && event->status == NCCL_INVALID_ARGUMENT)
        parent->splits--;
    end_making(event);
}

static uint64_t begin_shrink(struct event *event)
{
    uint32_t count = (uint32_t)event_word(event, ROLE_RANKS);
    const uint32_t *excluded =
        count < EXCLUDED_RANKS_LIMIT ? event_readable(event, ROLE_VALUES, count * sizeof *excluded) : NULL;
    /* A sum, since the members may list them in any order. */
    uint64_t detail = 0;
    for (uint32_t i = 0; excluded && i < count; i++)
        detail += hash_mix(0, excluded[i]);
    begin_child(event, communicator_of_call(event), excluded ? &detail : NULL);
    return 0;
}

/* The old members and the new have no argument in common. */
static uint64_t begin_grow(struct event *event)
{
    begin_child(event, communicator_of_call(event), NULL);
    return 0;
}

/* Children that NCCL has not finished will not be, once their parent has failed or ended. */
static void give_up_children(const struct membership *parent, int32_t status)
{
    size_t count;
    struct membership *all = memberships(this_thread.process, &count);
    for (size_t i = 0; i < count; i++)
        if (__atomic_load_n(&all[i].answer, __ATOMIC_RELAXED) && all[i].entry->parent == parent->entry->id &&
            all[i].entry->device == parent->entry->device)
            fail_making(&all[i], status);
}

static uint64_t begin_stop(struct event *event)
{
    uint64_t handle = event_word(event, ROLE_COMMUNICATOR);
    struct membership *membership =
        membership_find(this_thread.process, handle) ?: communicator_of_call(event);
    nccl_thread.membership = membership;
    if (!membership)
        return 0;
    add_entry(membership);
    enum communicator_state state = membership->entry->state;
    if (state == COMMUNICATOR_ABORTED || state == COMMUNICATOR_FAILED)
        return 0;
    bool aborts = event->site->variant == COMMUNICATOR_ABORTED;
    membership_set_state(membership, aborts ? COMMUNICATOR_ABORTED : COMMUNICATOR_CLOSING);
    return 0;
}

/* The handle is forgotten first: once it is freed, another thread may be given the same one. */
static uint64_t begin_destroy(struct event *event)
{
    begin_stop(event);
    shadow_forget(&communicator_handles, event_word(event, ROLE_COMMUNICATOR));
    return 0;
}

static void end_stop(const struct event *event)
{
    if (nccl_thread.membership && !nccl_accepted(event->status))
        membership_note_error(nccl_thread.membership, event->status);
}

static void end_destroy(const struct event *event)
{
    struct membership *membership = nccl_thread.membership;
    if (!membership)
        return;
    end_stop(event);
    if (membership->entry->state == COMMUNICATOR_CLOSING)
        membership_set_state(membership, COMMUNICATOR_DESTROYED);
    membership->handle = 0;
}

/* A watchdog asks again and again, and the answer stays. */
static bool is_new_error(struct membership *membership, uint64_t handle, int32_t error)
{
    static uint64_t last_unlisted;
    if (membership)
        return membership_note_error(membership, error);
    return __atomic_exchange_n(&last_unlisted, handle, __ATOMIC_RELAXED) != handle;
}

/* The query succeeded, and the error that it gave is recorded as its status. */
static void note_async_error(const struct event *event, struct membership *membership, int32_t error)
{
    if (!is_new_error(membership, event_word(event, ROLE_COMMUNICATOR), error))
        return;
    if (membership) {
        give_up_children(membership, error);
        if (is_setting_up(membership))
            fail_making(membership, error);
        add_entry(membership);
    }
    failure_handle(&(struct event){.site = event->site, .frame = event->frame, .status = error}, NULL);
}

/* Asking for a rank makes NCCL finish the set-up, which touches the state of the thread that began it. So a
 * watchdog on another thread asks nothing, and leaves that to the communicator's first use. */
static struct membership *find_polled(uint64_t handle, bool is_ready)
{
    struct process *process = this_thread.process;
    if (!any_is_setting_up(process))
        return membership_find(process, handle);
    struct guard guard;
    guard_begin(&guard);
    collect_handles();
    struct membership *membership = membership_find(process, handle);
    if (membership && is_ready && (membership->entry->size || membership->making_thread == this_thread.id))
        become_ready(membership);
    guard_end(&guard);
    return membership;
}

static void end_poll(const struct event *event)
{
    const int32_t *answer = event_pointer(event, ROLE_OUT);
    if (event->status || !answer || !(ring_is_attached() || ring_attach()))
        return;
    uint64_t handle = event_word(event, ROLE_COMMUNICATOR);
    struct membership *membership = membership_find(this_thread.process, handle);
    if (!membership || (*answer == 0 && is_setting_up(membership)))
        membership = find_polled(handle, *answer == 0);
    if (membership)
        __atomic_store_n(&membership->entry->polled_tick, tick_now(), __ATOMIC_RELAXED);
    if (!nccl_accepted(*answer))
        note_async_error(event, membership, *answer);
}

const struct handler nccl_init_handler = {.identify = begin_init, .after = end_making};
const struct handler nccl_init_all_handler = {.after = end_init_all};
const struct handler nccl_split_handler = {.identify = begin_split, .after = end_split};
const struct handler nccl_shrink_handler = {.identify = begin_shrink, .after = end_making};
const struct handler nccl_grow_handler = {.identify = begin_grow, .after = end_making};
const struct handler nccl_stop_handler = {.identify = begin_stop, .after = end_stop};
const struct handler nccl_destroy_handler = {.identify = begin_destroy, .after = end_destroy};
const struct handler nccl_poll_handler = {.after = end_poll};
