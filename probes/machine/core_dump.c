#include "probes/machine/core_dump.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "probes/machine/cubin.h"
#include "record/log/facts.h"
#include "record/vendor/abi/core_dump.h"

/* A dump that holds the GPU's memory is too large to expand in passing. */
#define EXPANDED_LIMIT (INT64_C(4) << 30)
#define CUBIN_LIMIT (UINT64_C(1) << 30)
#define ROWS_LIMIT 65536
#define FRAMES_TRIED 8
#define ANY UINT32_MAX

/* libelf finds the sections, however many there are. Their contents are read a row at a time. */
struct dump {
    int descriptor;
    uint64_t size;
    Elf *elf;
    size_t section_count;
};

struct table {
    size_t number;
    GElf_Shdr header;
};

struct fault {
    uint32_t exception;
    uint32_t device; /* its row in the table of devices */
    /* The instruction at fault, and then the calls that led to it. */
    uint64_t addresses[FRAMES_TRIED];
    size_t address_count;
    bool has_thread, has_block, has_grid;
    struct dump_thread thread;
    struct dump_block block;
    struct dump_grid grid;
};

static bool open_table(const struct dump *dump, size_t number, uint32_t type, struct table *table)
{
    table->number = number;
    return gelf_getshdr(elf_getscn(dump->elf, number), &table->header) && table->header.sh_type == type;
}

/* Begin with a table of zeros. */
static bool next_table(const struct dump *dump, uint32_t type, struct table *table)
{
    for (size_t number = table->number + 1; number < dump->section_count; number++)
        if (open_table(dump, number, type, table))
            return true;
    return false;
}

static bool read_row(const struct dump *dump, const struct table *table, uint64_t index, void *row,
                     size_t size)
{
    uint64_t step = table->header.sh_entsize;
    memset(row, 0, size);
    if (!step || index >= table->header.sh_size / step || index >= ROWS_LIMIT)
        return false;
    if (size > step)
        size = step;
    return pread(dump->descriptor, row, size, (off_t)(table->header.sh_offset + index * step)) ==
           (ssize_t)size;
}

/* Moves up to the table's parent, and reads the row there that it belongs to. */
static bool read_parent(const struct dump *dump, struct table *table, uint32_t type, void *row, size_t size)
{
    uint32_t index = table->header.sh_info;
    return open_table(dump, table->header.sh_link, type, table) && read_row(dump, table, index, row, size);
}

static void add_address(struct fault *fault, uint64_t address)
{
    if (fault->address_count < FRAMES_TRIED)
        fault->addresses[fault->address_count++] = address;
}

static void add_callers(const struct dump *dump, size_t threads, uint32_t row, struct fault *fault)
{
    struct dump_frame frame;
    for (struct table stack = {0}; next_table(dump, DUMP_CALL_STACK, &stack);) {
        if (stack.header.sh_link != threads || stack.header.sh_info != row)
            continue;
        for (size_t i = 0; i < FRAMES_TRIED && read_row(dump, &stack, i, &frame, sizeof frame); i++)
            add_address(fault, frame.return_address - 1);
    }
}

/* A thread has run on a little by the time that it is stopped, so its warp's record of the error comes first.
 */
static void follow_thread(const struct dump *dump, const struct table *threads, uint32_t row,
                          struct fault *fault)
{
    struct table table = *threads;
    struct dump_warp warp;
    struct dump_processor processor;
    fault->exception = fault->thread.exception;
    fault->has_thread = true;
    bool has_warp = read_parent(dump, &table, DUMP_WARPS, &warp, sizeof warp);
    if (has_warp && warp.has_error_pc)
        add_address(fault, warp.error_pc);
    add_address(fault, fault->thread.pc);
    add_callers(dump, threads->number, row, fault);
    fault->has_block = has_warp && read_parent(dump, &table, DUMP_BLOCKS, &fault->block, sizeof fault->block);
    if (fault->has_block && read_parent(dump, &table, DUMP_PROCESSORS, &processor, sizeof processor))
        fault->device = table.header.sh_info;
}

static bool find_faulted_thread(const struct dump *dump, struct fault *fault)
{
    for (struct table threads = {0}; next_table(dump, DUMP_THREADS, &threads);) {
        for (uint32_t row = 0; read_row(dump, &threads, row, &fault->thread, sizeof fault->thread); row++) {
            if (fault->thread.exception) {
                follow_thread(dump, &threads, row, fault);
                return true;
            }
        }
    }
    return false;
}

/* For a warp that had exited by the time that its error was reported. */
static bool find_faulted_processor(const struct dump *dump, struct fault *fault)
{
    struct dump_processor processor;
    for (struct table table = {0}; next_table(dump, DUMP_PROCESSORS, &table);) {
        for (uint32_t row = 0; read_row(dump, &table, row, &processor, sizeof processor); row++) {
            if (!processor.exception)
                continue;
            fault->exception = processor.exception;
            fault->device = table.header.sh_info;
            if (processor.has_error_pc)
                add_address(fault, processor.error_pc);
            return true;
        }
    }
    return false;
}

static bool is_in_file(const struct dump *dump, const GElf_Shdr *section)
{
    return section->sh_offset <= dump->size && section->sh_size <= dump->size - section->sh_offset;
}

static bool place_in_any_cubin(const struct dump *dump, uint64_t address, struct code_place *place)
{
    bool found = false;
    for (struct table cubin = {0}; !found && next_table(dump, DUMP_RELOCATED_CUBIN, &cubin);) {
        size_t size = cubin.header.sh_size;
        char *image = is_in_file(dump, &cubin.header) && size <= CUBIN_LIMIT ? malloc(size) : NULL;
        found = image &&
                pread(dump->descriptor, image, size, (off_t)cubin.header.sh_offset) == (ssize_t)size &&
                cubin_place(image, size, address, place);
        free(image);
    }
    return found;
}

/* A failed assertion stops inside the driver's own code, which the job's had called. */
static bool is_drivers_function(const char *name)
{
    return strstr(name, "__assert") || text_starts_with(name, "__cuda_syscall");
}

static void place_fault(const struct dump *dump, const struct fault *fault, struct code_place *place)
{
    for (size_t i = 0; i < fault->address_count; i++) {
        if (place_in_any_cubin(dump, fault->addresses[i], place) && !is_drivers_function(place->function))
            return;
        code_place_free(place);
    }
}

/* With no block to name the grid, it is known only if one alone runs that kernel. */
static void find_grid(const struct dump *dump, const struct code_place *place, struct fault *fault)
{
    struct dump_grid grid;
    int matches = 0;
    for (struct table table = {0}; next_table(dump, DUMP_GRIDS, &table);) {
        if (fault->device != ANY && table.header.sh_info != fault->device)
            continue;
        for (uint32_t row = 0; read_row(dump, &table, row, &grid, sizeof grid); row++) {
            bool runs_kernel = place->kernel && grid.entry == place->kernel_entry;
            if (fault->has_block ? grid.id == fault->block.grid_id : runs_kernel) {
                fault->grid = grid;
                matches++;
            }
        }
    }
    fault->has_grid = matches == 1;
}

static void add_dims(struct text *facts, enum fact fact, const uint32_t dims[3])
{
    for (int axis = 0; axis < 3; axis++)
        fact_add_at(facts, fact, axis, dims[axis]);
}

static void add_source(struct text *facts, char *path, int line)
{
    char *slash = strrchr(path, '/');
    fact_add_text(facts, FACT_DUMP_SOURCE_FILE, slash ? slash + 1 : path);
    fact_add(facts, FACT_DUMP_SOURCE_LINE, line);
    if (slash) {
        *slash = '\0';
        fact_add_text(facts, FACT_DUMP_SOURCE_FOLDER, path);
    }
}

static void add_fault(struct text *facts, const struct dump *dump, struct fault *fault)
{
    struct code_place place = {0}, entry = {0};
    place_fault(dump, fault, &place);
    find_grid(dump, &place, fault);
    const char *kernel = place.kernel;
    if (!kernel && fault->has_grid && place_in_any_cubin(dump, fault->grid.entry, &entry))
        kernel = entry.function;

    fact_add(facts, FACT_DUMP_EXCEPTION, fault->exception);
    if (fault->has_thread)
        add_dims(facts, FACT_DUMP_THREAD_INDEX, fault->thread.index);
    if (fault->has_block)
        add_dims(facts, FACT_DUMP_BLOCK_INDEX, fault->block.index);
    if (fault->has_grid) {
        add_dims(facts, FACT_DUMP_GRID, fault->grid.grid);
        add_dims(facts, FACT_DUMP_BLOCK, fault->grid.block);
        fact_add(facts, FACT_DUMP_HOST_THREAD, fault->grid.host_thread);
    }
    if (place.file)
        add_source(facts, place.file, place.line);
    if (kernel)
        fact_add_text(facts, FACT_DUMP_KERNEL, kernel);
    if (place.function) {
        fact_add(facts, FACT_DUMP_OFFSET, (int64_t)place.offset);
        fact_add_text(facts, FACT_DUMP_FUNCTION, place.function);
    }
    code_place_free(&place);
    code_place_free(&entry);
}

static bool is_whole(const struct dump *dump)
{
    for (size_t number = 1; number < dump->section_count; number++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(dump->elf, number), &header))
            return false;
        if (header.sh_type != SHT_NOBITS && !is_in_file(dump, &header))
            return false;
    }
    return dump->section_count > 0;
}

/* Returns why it could not be read, or null. */
static const char *read_dump(struct text *facts, struct dump *dump)
{
    GElf_Ehdr header;
    if (dump->size < sizeof header)
        return "it is cut short";
    if (!gelf_getehdr(dump->elf, &header) || header.e_type != ET_CORE || header.e_machine != DUMP_MACHINE)
        return "it is cut short, or is no CUDA core dump";
    if (elf_getshdrnum(dump->elf, &dump->section_count) != 0)
        dump->section_count = 0;
    struct fault fault = {.device = ANY};
    if (find_faulted_thread(dump, &fault) || find_faulted_processor(dump, &fault))
        add_fault(facts, dump, &fault);
    else if (is_whole(dump))
        fact_add(facts, FACT_DUMP_EXCEPTION, 0);
    else
        return "it is cut short";
    return NULL;
}

static bool is_gzipped(int descriptor)
{
    unsigned char magic[2];
    return pread(descriptor, magic, sizeof magic, 0) == sizeof magic && magic[0] == 0x1f && magic[1] == 0x8b;
}

/* Takes over the descriptor, and returns that of a temporary file, or -1. Of a stream that is cut short, it
 * has as much as there is. */
static int expand(int descriptor)
{
    gzFile in = gzdopen(descriptor, "rb");
    FILE *out = tmpfile();
    char buffer[1 << 16];
    bool fits = in && out;
    int64_t total = 0;
    for (int size; fits && (size = gzread(in, buffer, sizeof buffer)) > 0; total += size)
        fits = total < EXPANDED_LIMIT && fwrite(buffer, 1, (size_t)size, out) == (size_t)size;
    int expanded = fits && fflush(out) == 0 ? fcntl(fileno(out), F_DUPFD_CLOEXEC, 0) : -1;
    if (out)
        fclose(out);
    if (in)
        gzclose(in);
    else
        close(descriptor);
    return expanded;
}

static const char *open_and_read(struct text *facts, const char *path)
{
    struct dump dump = {.descriptor = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    if (dump.descriptor < 0)
        return "it cannot be opened";
    if (is_gzipped(dump.descriptor) && (dump.descriptor = expand(dump.descriptor)) < 0)
        return "it is too large to expand here; gunzip it first";
    struct stat status;
    if (fstat(dump.descriptor, &status) == 0 && elf_version(EV_CURRENT) != EV_NONE) {
        dump.size = (uint64_t)status.st_size;
        dump.elf = elf_begin(dump.descriptor, ELF_C_READ, NULL);
    }
    const char *error = read_dump(facts, &dump);
    elf_end(dump.elf);
    close(dump.descriptor);
    return error;
}

void core_dump_probe(struct text *facts, const char *path)
{
    fact_add_text(facts, FACT_DUMP_PATH, path);
    const char *error = open_and_read(facts, path);
    if (error)
        fact_add_text(facts, FACT_DUMP_ERROR, error);
}
