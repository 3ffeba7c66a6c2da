/* Writes a dump as cudacoredump.h describes it. The last thread of the last block faults, a quarter of the
 * way into its kernel. A row is a list of 32-bit words, and is as long as the simulated driver would make it.
 */
#include "driver/core_dump.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECTION(number) (SHT_LOUSER + (number))
#define WIDE(value) (uint32_t)(value), (uint32_t)((uint64_t)(value) >> 32)
#define XYZ(dims) (dims).x, (dims).y, (dims).z

enum {
    REGISTERS = 5,
    CUBIN = 7,
    STACK = 8,
    DEVICES,
    CONTEXTS,
    SMS,
    GRIDS,
    BLOCKS,
    WARPS,
    THREADS,
    MODULES,
    PREDICATES
};
enum { CONTEXT_ID = 0xc0, MODULE_ID = 0xd0, GRID_ID = 7, REGISTER_COUNT = 32, INSTRUCTION_BYTES = 16 };
enum { LONGEST_ROW = 40, APPLICATION_KERNEL = 2, GRID_ACTIVE = 2, R525 = 12000, R555 = 12050, R565 = 12070 };
enum { R570 = 12080, R575 = 12090, R580 = 13000, PREDICATE_COUNT = 8 };

static const struct exception {
    int status;
    uint32_t number;
    const char *name;
} exceptions[] = {
    {700, 14, "WARP_ILLEGAL_ADDRESS"},
    {710, 12, "WARP_ASSERT"},
    {714, 9, "WARP_HARDWARE_STACK_OVERFLOW"},
    {715, 4, "WARP_ILLEGAL_INSTRUCTION"},
    {716, 6, "WARP_MISALIGNED_ADDRESS"},
    {717, 7, "WARP_INVALID_ADDRESS_SPACE"},
    {718, 8, "WARP_INVALID_PC"},
};

/* A table's rows have so many words from that driver on. */
static const struct {
    int table, since, words;
} row_lengths[] = {
    {DEVICES, 0, 20},  {DEVICES, R575, 22}, {CONTEXTS, 0, 10},  {MODULES, 0, 2},     {GRIDS, 0, 26},
    {GRIDS, R525, 30}, {GRIDS, R565, 34},   {SMS, 0, 2},        {SMS, R555, 10},     {SMS, R580, 12},
    {BLOCKS, 0, 6},    {BLOCKS, R525, 10},  {BLOCKS, R565, 14}, {WARPS, 0, 8},       {WARPS, R525, 10},
    {WARPS, R570, 12}, {WARPS, R575, 16},   {THREADS, 0, 12},   {THREADS, R575, 14}, {STACK, 0, 6},
};

struct row {
    uint32_t words[LONGEST_ROW];
};

struct parent {
    uint32_t table, row;
};

static uint32_t add_table(struct elf_writer *writer, const char *name, int type, struct parent parent,
                          const struct row *rows, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < COUNT(row_lengths); i++)
        if (row_lengths[i].table == type && sim_settings.driver >= row_lengths[i].since)
            size = row_lengths[i].words * sizeof(uint32_t);
    char packed[2 * sizeof *rows];
    for (size_t i = 0; i < count; i++)
        memcpy(packed + i * size, &rows[i], size);
    Elf64_Shdr section = {
        .sh_type = SECTION(type), .sh_link = parent.table, .sh_info = parent.row, .sh_entsize = size};
    return writer_add(writer, name, section, packed, count * size);
}

static void add_bytes(struct elf_writer *writer, const char *name, int type, struct parent parent,
                      const void *bytes, size_t size)
{
    writer_add(writer, name,
               (Elf64_Shdr){.sh_type = SECTION(type), .sh_link = parent.table, .sh_info = parent.row}, bytes,
               size);
}

static uint32_t add_device(struct elf_writer *writer)
{
    char strings[256];
    int major = sim_settings.architecture / 10, minor = sim_settings.architecture % 10;
    int size = snprintf(strings, sizeof strings, "%csm_%d%c%s", 0, sim_settings.architecture, 0,
                        sim_settings.gpu_name);
    uint32_t architecture = 1, name = architecture + strlen(strings + architecture) + 1;
    writer_add(writer, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB}, strings, size + 1);
    struct row device = {{WIDE(name), WIDE(name), WIDE(architecture), 0, sim_gpu_pci_bus(0), 0, 2, 64, 32,
                          255, PREDICATE_COUNT, major, minor, INSTRUCTION_BYTES}};
    return add_table(writer, ".cudbg.devtbl", DEVICES, (struct parent){0}, &device, 1);
}

static void add_code(struct elf_writer *writer, struct parent device, const struct crash *crash,
                     const struct loaded_cubin *cubin)
{
    struct row context = {{WIDE(CONTEXT_ID), [9] = crash->host_thread}}, module = {{WIDE(MODULE_ID)}};
    struct row grid = {{WIDE(GRID_ID), WIDE(CONTEXT_ID), WIDE(cubin->entry), WIDE(cubin->entry),
                        WIDE(MODULE_ID), WIDE(0), WIDE(0), APPLICATION_KERNEL, 0, GRID_ACTIVE, REGISTER_COUNT,
                        XYZ(crash->grid), XYZ(crash->block), 0, crash->host_thread}};
    struct parent parent = {.table = add_table(writer, ".cudbg.ctxtbl.dev0", CONTEXTS, device, &context, 1)};
    parent.table = add_table(writer, ".cudbg.modtbl.dev0.ctx0", MODULES, parent, &module, 1);
    add_bytes(writer, ".cudbg.relfimg.dev0.ctx0", CUBIN, parent, cubin->image.bytes, cubin->image.size);
    add_table(writer, ".cudbg.gridtbl.dev0", GRIDS, device, &grid, 1);
}

static struct dim3 last_of(struct dim3 dims)
{
    return (struct dim3){dims.x - 1, dims.y - 1, dims.z - 1};
}

static void add_thread(struct elf_writer *writer, struct parent sm, const struct crash *crash,
                       uint32_t exception, uint64_t pc, uint64_t offset)
{
    static const uint32_t zeros[REGISTER_COUNT];
    struct row block = {{WIDE(GRID_ID), XYZ(last_of(crash->grid))}};
    struct row warp = {{WIDE(pc), 0, 1, 1, 0, 1, 0, REGISTER_COUNT}};
    struct row thread = {{WIDE(pc + INSTRUCTION_BYTES), WIDE(offset + INSTRUCTION_BYTES), 0,
                          XYZ(last_of(crash->block)), exception}};
    struct parent parent = {.table = add_table(writer, ".cudbg.ctatbl.dev0.sm1", BLOCKS, sm, &block, 1)};
    parent.table = add_table(writer, ".cudbg.wptbl.dev0.sm1.cta0", WARPS, parent, &warp, 1);
    parent.table = add_table(writer, ".cudbg.lntbl.dev0.sm1.cta0.wp0", THREADS, parent, &thread, 1);
    add_bytes(writer, ".cudbg.regs.dev0.sm1.cta0.wp0.ln0", REGISTERS, parent, zeros, sizeof zeros);
    add_bytes(writer, ".cudbg.pred.dev0.sm1.cta0.wp0.ln0", PREDICATES, parent, zeros,
              PREDICATE_COUNT * sizeof *zeros);
    add_table(writer, ".cudbg.bt.dev0.sm1.cta0.wp0.ln0", STACK, parent, NULL, 0);
}

static bool has_flag(const char *flag)
{
    return strstr(getenv("CUDA_COREDUMP_GENERATION_FLAGS") ?: "", flag);
}

/* Without that barrier a warp may be gone before its error is reported. */
static bool warp_has_exited(void)
{
    return has_flag("no_errbar_at_exit");
}

static uint64_t offset_of_fault(const struct loaded_cubin *cubin)
{
    return cubin->size / 4 / INSTRUCTION_BYTES * INSTRUCTION_BYTES;
}

static struct code build(const struct crash *crash, uint32_t exception, const struct loaded_cubin *cubin)
{
    struct elf_writer writer;
    uint64_t offset = offset_of_fault(cubin), pc = cubin->entry + offset;
    writer_begin(&writer);
    struct parent device = {.table = add_device(&writer)};
    add_code(&writer, device, crash, cubin);
    struct row sms[2] = {[1] = {{1, 0, exception, 1, WIDE(pc)}}};
    struct parent sm = {add_table(&writer, ".cudbg.smtbl.dev0", SMS, device, sms, COUNT(sms)), 1};
    if (!warp_has_exited())
        add_thread(&writer, sm, crash, exception, pc, offset);
    return writer_finish(&writer, ET_CORE);
}

static void expand_path(char *path, size_t size)
{
    char host[256] = "";
    FILE *out = fmemopen(path, size, "w");
    gethostname(host, sizeof host - 1);
    for (const char *at = getenv("CUDA_COREDUMP_FILE") ?: "core_%t_%h_%p.nvcudmp"; *at; at++) {
        if (*at != '%' || !at[1])
            fputc(*at, out);
        else if (*++at == 'h')
            fputs(host, out);
        else
            fprintf(out, "%ld", *at == 'p' ? (long)getpid() : (long)time(NULL));
    }
    fclose(out);
}

#define PROGRESS(format, ...)                                                       \
    (getenv("CUDA_COREDUMP_SHOW_PROGRESS")                                          \
         ? fprintf(stderr, "[00:00:00.000000] coredump: " format "\n", __VA_ARGS__) \
         : 0)

static void show_exception(const struct crash *crash, const struct exception *exception, uint64_t pc)
{
    PROGRESS("Detected an exception of type CUDBG_EXCEPTION_%s (%u)", exception->name, exception->number);
    PROGRESS("  - Device: %d", crash->device);
    PROGRESS("  - SM: %d", 1);
    PROGRESS("  - Warp: %s", warp_has_exited() ? "exception was detected after the warp has exited" : "0");
    PROGRESS("  - PC %#lx", pc);
    if (warp_has_exited())
        return;
    PROGRESS("Stack trace (lane masks: active %#x, valid %#x):", 1, 1);
    PROGRESS("  #0\t%#lx\t%s", pc + INSTRUCTION_BYTES, crash->kernel);
}

static void write_file(struct code dump)
{
    char path[4096];
    expand_path(path, sizeof path);
    PROGRESS("Writing ELF file to %s", path);
    FILE *file = fopen(path, "we");
    if (file) {
        fwrite(dump.bytes, 1, dump.size, file);
        fclose(file);
    }
    code_free(dump);
}

void core_dump(const struct crash *crash)
{
    const struct exception *exception = exceptions;
    while (exception < exceptions + COUNT(exceptions) && exception->status != crash->status)
        exception++;
    if (exception == exceptions + COUNT(exceptions) ||
        strcmp(getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") ?: "", "1") != 0)
        return;
    struct loaded_cubin cubin = cubin_load(crash->module, crash->kernel);
    show_exception(crash, exception, cubin.entry + offset_of_fault(&cubin));
    if (!has_flag("log_only"))
        write_file(build(crash, exception->number, &cubin));
    code_free(cubin.image);
    if (!has_flag("skip_abort"))
        abort();
}
