#include "shim/frameworks/python.h"

#include <sys/syscall.h>

#include "record/clock.h"
#include "shim/bind/loader.h"
#include "shim/frameworks/python_backward.h"
#include "shim/frameworks/python_entry.h"
#include "shim/frameworks/python_table.h"
#include "shim/host/guard.h"
#include "shim/host/settings.h"
#include "shim/recorder/mapping.h"

/* Under one layer of PyTorch's, the user's line is up to ten frames out. */
#define FRAMES_KEPT 32
#define PATIENCE SECOND

/* Of one process, so a forked child starts afresh. Every walk reads the first cache line. */
struct python_recorder {
    struct interpreter interpreter;
    unsigned closes_seen; /* see loader_closes */
    unsigned walks;       /* under way, counted only if the interpreter can be unloaded */
    struct backward_passes passes;
    struct stack_table table;
};

static enum python_stage stage_of(const struct process *process)
{
    return __atomic_load_n(&process->python_stage, __ATOMIC_ACQUIRE);
}

static void set_stage(struct process *process, enum python_stage stage)
{
    __atomic_store_n(&process->python_stage, stage, __ATOMIC_RELEASE);
}

static void change_stage(struct process *process, uint8_t from, enum python_stage to)
{
    __atomic_compare_exchange_n(&process->python_stage, &from, to, false, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

static void publish(struct tables_header *file, enum python_value value, uint64_t number)
{
    if (file)
        __atomic_store_n(&file->values[value], number, __ATOMIC_RELAXED);
}

/* An interpreter that cannot be read still gets a file, with no tables, so that the report can say why. */
static enum python_stage open_recorder(struct process *process)
{
    struct interpreter interpreter;
    unsigned closes = __atomic_load_n(&loader_closes, __ATOMIC_SEQ_CST);
    enum python_state state = interpreter_find(&interpreter);
    if (state == PYTHON_ABSENT)
        return STAGE_ABSENT;
    struct python_recorder *recorder = NULL;
    if (state == PYTHON_RECORDED)
        recorder = map_private(sizeof *recorder);
    else
        extra_file_map_tables(process, EXTRA_PYTHON, (struct table_layout[TABLES_PER_FILE]){0});
    bool is_open = recorder && table_open(&recorder->table, process);
    publish(extra_file_of(process, EXTRA_PYTHON), PYTHON_VALUE_STATE, state);
    publish(extra_file_of(process, EXTRA_PYTHON), PYTHON_VALUE_VERSION, interpreter.version);
    if (!is_open)
        return STAGE_OFF;
    recorder->interpreter = interpreter;
    recorder->closes_seen = closes;
    __atomic_store_n(&process->python, recorder, __ATOMIC_SEQ_CST);
    return STAGE_TO_CHECK;
}

static __attribute__((noinline, cold)) void find(struct process *process)
{
    struct guard guard;
    guard_begin(&guard);
    if (settings.python && lock_take_by(&process->python_lock, clock_now() + PATIENCE)) {
        if (stage_of(process) == STAGE_TO_FIND)
            set_stage(process, open_recorder(process));
        lock_release(&process->python_lock);
    } else {
        /* If the lock's holder is only slow, it will set the stage again. */
        change_stage(process, STAGE_TO_FIND, STAGE_OFF);
    }
    guard_end(&guard);
}

/* False unless this thread's frames may now be walked. */
static __attribute__((noinline, cold)) bool check(struct process *process, const char *thread_state)
{
    const struct interpreter *interpreter = &process->python->interpreter;
    enum python_stage stage = stage_of(process);
    if (stage == STAGE_TO_CHECK_FRAMES && !walk_begin(interpreter, thread_state))
        return false;
    struct guard guard;
    guard_begin(&guard);
    enum check_outcome outcome = interpreter_check(interpreter, thread_state);
    guard_end(&guard);
    if (!is_still_running(interpreter))
        return false;
    if (outcome == CHECK_FAILED) {
        publish(process->python->table.file, PYTHON_VALUE_STATE, PYTHON_FAILED_CHECK);
        set_stage(process, STAGE_OFF);
        return false;
    }
    change_stage(process, STAGE_TO_CHECK, STAGE_TO_CHECK_FRAMES);
    if (outcome == CHECK_PASSED)
        change_stage(process, STAGE_TO_CHECK_FRAMES, STAGE_WALKING);
    return outcome == CHECK_PASSED;
}

struct walk {
    const char *first_frame;
    size_t limit;
    uint32_t backward;
};

/* Code is freed and its address used again, as in a notebook. From 3.12 each code object has a number. */
static inline uint64_t code_identity(const struct interpreter *interpreter, const char *code)
{
    uint8_t version_offset = interpreter->layout.code_version;
    if (version_offset && int_at(code, version_offset) > 0)
        return (uint32_t)int_at(code, version_offset);
    return code_fingerprint(interpreter, code);
}

static inline uint64_t hash_frames(const struct interpreter *interpreter, struct walk walk)
{
    uint64_t hash = walk.backward;
    const char *next = walk.first_frame;
    struct walked_frame frame;
    for (size_t count = 0; walk_next(interpreter, &next, &frame); count++) {
        if (count == walk.limit)
            return hash_mix(hash, count);
        /* The instruction lies near its code, so the two are spread apart before they are joined. */
        uint64_t place = frame.instruction * 0xc8764d7edb5586af + (uintptr_t)frame.code;
        hash = hash_mix(hash, place + code_identity(interpreter, frame.code) * 0x5457da22336da9d9);
    }
    return hash;
}

/* Returns the id, with ID_TAG if the stack starts a backward pass. */
static __attribute__((noinline, cold)) uint32_t add_stack(struct python_recorder *recorder, struct walk walk,
                                                          uint64_t hash)
{
    const struct interpreter *interpreter = &recorder->interpreter;
    struct draft *draft = draft_take(&recorder->table);
    if (!draft)
        return 0;
    struct stored_stack head = {.backward = walk.backward};
    enum backward_scan scan = SCAN_UNDECIDED;
    const char *next = walk.first_frame;
    struct walked_frame frame;
    for (size_t count = 0; walk_next(interpreter, &next, &frame); count++) {
        if (count < walk.limit && !code_describe(interpreter, &frame, &draft->text))
            continue;
        if (count >= walk.limit || !draft_add_frame(&recorder->table, draft)) {
            head.flags |= STACK_IS_CUT;
            break;
        }
        scan = backward_scan_frame(scan, draft->text.file);
    }
    uint32_t id = 0, tag = scan == SCAN_STARTS_BACKWARD && !walk.backward ? ID_TAG : 0;
    if (is_still_running(interpreter))
        id = table_add(&recorder->table, draft, head, hash, tag);
    draft_release(draft);
    return id;
}

static inline uint32_t walk_stack(struct process *process, size_t limit)
{
    struct python_recorder *recorder = process->python;
    const struct interpreter *interpreter = &recorder->interpreter;
    const char *thread_state = interpreter->thread_state();
    if (!thread_state || !is_still_running(interpreter))
        return 0;
    if (stage_of(process) != STAGE_WALKING && !check(process, thread_state))
        return 0;
    struct walk walk = {.first_frame = walk_begin(interpreter, thread_state), .limit = limit};
    if (this_thread.python_role != THREAD_WAS_MET)
        walk.backward = backward_find(&recorder->passes, walk.first_frame != NULL);
    if (!walk.first_frame && !walk.backward)
        return 0;

    /* The last round gives a stack with no frames a hash too. */
    uint64_t hash = hash_mix(hash_frames(interpreter, walk), 0);
    uint32_t id = table_find(&recorder->table, hash) ?: add_stack(recorder, walk, hash);
    if (id & ID_TAG)
        backward_begin(&recorder->passes, id & ~ID_TAG);
    else if (this_thread.python_role & THREAD_STARTED_BACKWARD)
        backward_end(&recorder->passes);
    return id & ~ID_TAG;
}

/* After a dlclose, the interpreter must be where it was. */
static bool is_still_loaded(struct process *process)
{
    struct python_recorder *recorder = process->python;
    if (__atomic_load_n(&fork_page->closing, __ATOMIC_SEQ_CST))
        return false;
    unsigned closes = __atomic_load_n(&loader_closes, __ATOMIC_SEQ_CST);
    if (closes == __atomic_load_n(&recorder->closes_seen, __ATOMIC_RELAXED))
        return true;
    struct interpreter found;
    struct guard guard;
    guard_begin(&guard);
    interpreter_find(&found);
    guard_end(&guard);
    if (found.thread_state != recorder->interpreter.thread_state) {
        set_stage(process, STAGE_OFF);
        return false;
    }
    __atomic_store_n(&recorder->closes_seen, closes, __ATOMIC_RELAXED);
    return true;
}

/* Every case but the usual one, which is a checked interpreter that came with the program. */
static __attribute__((noinline)) uint32_t walk_with_care(struct process *process, size_t limit)
{
    if (stage_of(process) == STAGE_TO_FIND)
        find(process);
    enum python_stage stage = stage_of(process);
    if (stage == STAGE_TO_FIND || stage >= STAGE_ABSENT)
        return 0;
    struct python_recorder *recorder = process->python;
    uint32_t id = 0;
    __atomic_add_fetch(&recorder->walks, 1, __ATOMIC_SEQ_CST);
    if (!recorder->interpreter.can_be_unloaded || is_still_loaded(process))
        id = walk_stack(process, limit);
    __atomic_sub_fetch(&recorder->walks, 1, __ATOMIC_RELEASE);
    return id;
}

HOT uint32_t python_stack_now(void)
{
    struct process *process = process_current();
    if (!process || stage_of(process) >= STAGE_ABSENT)
        return 0;
    if (stage_of(process) != STAGE_WALKING || process->python->interpreter.can_be_unloaded)
        return walk_with_care(process, FRAMES_KEPT);
    return walk_stack(process, FRAMES_KEPT);
}

HOT void python_add_entry(void)
{
    uint64_t id = python_stack_now();
    if (id)
        ring_add_small_entry(ENTRY_PYTHON, &id, 1);
}

uint32_t python_whole_stack(void)
{
    struct process *process = process_current();
    if (!process)
        return 0;
    /* A search may have come just too early for a library that was being loaded. */
    change_stage(process, STAGE_ABSENT, STAGE_TO_FIND);
    return walk_with_care(process, DRAFT_FRAMES);
}

void python_before_dlopen(void)
{
    struct process *process = process_current();
    if (process)
        change_stage(process, STAGE_ABSENT, STAGE_TO_FIND);
}

void python_before_dlclose(void)
{
    struct process *process = process_current();
    struct python_recorder *recorder = process ? __atomic_load_n(&process->python, __ATOMIC_SEQ_CST) : NULL;
    if (!recorder || !recorder->interpreter.can_be_unloaded)
        return;
    const struct timespec moment = as_timespec(MILLISECOND / 10);
    int64_t deadline = clock_now() + PATIENCE;
    while (__atomic_load_n(&recorder->walks, __ATOMIC_SEQ_CST) && time_left(deadline))
        raw_syscall(SYS_nanosleep, (long)&moment, 0, 0, 0);
}
