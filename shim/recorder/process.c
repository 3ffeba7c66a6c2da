#include "shim/recorder/process.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/clock.h"
#include "record/text.h"
#include "shim/bind/libraries.h"
#include "shim/evidence/dump_pattern.h"
#include "shim/evidence/stderr_range.h"
#include "shim/failure/exit.h"
#include "shim/hooks/context.h"
#include "shim/host/settings.h"
#include "shim/recorder/folder.h"
#include "shim/recorder/mapping.h"
#include "shim/recorder/prune.h"
#include "shim/recorder/ring.h"

#define JOURNAL_CAPACITY 128

static struct process_identity identify(void)
{
    struct process_identity identity = {
        .pid = getpid(),
        .parent_pid = getppid(),
        .rank = settings.rank,
        .rank_count = settings.rank_count,
        .launch = settings.launch,
        .start_nanoseconds = clock_read(CLOCK_REALTIME),
        .start = {tick_now(), clock_now()},
        .run = settings.run,
        .flags = cuda_started_by && cuda_started_by != getpid() ? PROCESS_FORKED : 0,
    };
    gethostname(identity.host, sizeof identity.host - 1);
    text_copy(identity.program, sizeof identity.program, program_invocation_short_name);
    struct text job = TEXT_OVER(identity.job);
    text_add(&job, settings.job);
    if (!job.length && settings.run)
        text_printf(&job, "run-%016llx", (unsigned long long)settings.run);
    return identity;
}

static void lay_out(struct process_header *header)
{
    *header = (struct process_header){
        .version = FORMAT_VERSION,
        .file_size = sizeof *header,
        .identity = identify(),
        .entry_sizes = {sizeof(struct journal_entry), sizeof(struct ledger_entry),
                        sizeof(struct incident_entry)},
    };
    memcpy(header->magic, PROCESS_MAGIC, MAGIC_SIZE);
    header->checksum = identity_checksum(&header->identity);
    header->incidents = section_add(&header->file_size, INCIDENTS_CAPACITY, sizeof(struct incident_entry));
    header->libraries = section_add(&header->file_size, LIBRARIES_MAX, sizeof(struct library_entry));
    header->journal = section_add(&header->file_size, JOURNAL_CAPACITY, sizeof(struct journal_entry));
    header->ledger = section_add(&header->file_size, LEDGER_CAPACITY, sizeof(struct ledger_entry));
    /* A snapshot loads what comes before this. */
    header->shapes = section_add(&header->file_size, SHAPES_CAPACITY, sizeof(struct shape_entry));
    header->lines = section_add(&header->file_size, LINES_CAPACITY, 1);
}

static struct process *create(void)
{
    struct process *process = map_for_good(sizeof *process);
    if (!process)
        return NULL;
    settings_read();
    settings_tell_unreadable();
    process->folder = process->first_folder;
    struct process_header header;
    lay_out(&header);
    for (enum place place = 0; place < PLACE_COUNT && !process->file; place++) {
        if (!folder_create(process, &header.identity, place))
            continue;
        process->file =
            map_file(process->live_folder, PROCESS_FILE, &header, sizeof header, header.file_size);
        if (!process->file)
            folder_abandon(process);
    }
    if (!process->file && (process->file = map_private(header.file_size)))
        *process->file = header;
    if (!process->file) {
        munmap(process, sizeof *process);
        return NULL;
    }
    libraries_publish(process->file, &process->libraries_seen);
    prune_beside(process->folder, header.identity.host);
    exit_watch();
    stderr_range_begin();
    dump_pattern_save(process->folder);
    return process;
}

struct process *process_open(void)
{
    struct fork_page *page = fork_page_open();
    lock_take(&page->start_lock);
    if (!page->process)
        __atomic_store_n(&page->process, create(), __ATOMIC_RELEASE);
    lock_release(&page->start_lock);
    return page->process;
}

static void count_calls(struct process *process, struct slot *slot)
{
    uint64_t calls = __atomic_load_n(&slot->file->ring.used, __ATOMIC_RELAXED);
    process->counted_calls += calls - slot->counted_calls;
    slot->counted_calls = calls;
}

uint64_t process_calls(struct process *process)
{
    lock_take(&process->lock);
    for (struct slot *slot = process->slots; slot; slot = slot->next)
        count_calls(process, slot);
    uint64_t calls = process->counted_calls;
    lock_release(&process->lock);
    return calls;
}

uint64_t process_calls_at_least(struct process *process)
{
    count_calls(process, this_thread.slot);
    for (int i = 0; i < FIRST_SLOTS && process->first_slots[i]; i++)
        count_calls(process, process->first_slots[i]);
    return process->counted_calls;
}
