#include "probes/machine/symbols.h"

#include <elf.h>
#include <string.h>
#include <sys/stat.h>

#include "record/log/stored.h"

#define FRAMES_MAX 64
#define SYMBOLS_AT_ONCE 1024
#define NAME_SIZE 512

struct frame {
    const char *module; /* null once it is dealt with */
    int64_t offset, stamp;
};

static bool read_section(const struct stored *file, const Elf64_Ehdr *header, unsigned index,
                         Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           stored_read(file, section, sizeof *section, header->e_shoff + index * sizeof *section);
}

/* The full table, or in a stripped file the exported names. */
static bool find_tables(const struct stored *file, Elf64_Shdr *symbols, Elf64_Shdr *names)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;
    if (!stored_read(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    *symbols = (Elf64_Shdr){0};
    for (unsigned i = 0; symbols->sh_type != SHT_SYMTAB && read_section(file, &header, i, &section); i++)
        if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM)
            *symbols = section;
    return symbols->sh_type && read_section(file, &header, symbols->sh_link, names);
}

static void add_name(struct text *lines, const struct stored *file, const Elf64_Shdr *names,
                     const Elf64_Sym *symbol, int index)
{
    char name[NAME_SIZE] = "";
    uint64_t left = symbol->st_name < names->sh_size ? names->sh_size - symbol->st_name : 0;
    /* Escaping can triple a name, and a line that is cut short would spoil the next. */
    if (lines->capacity - lines->length > 4 * sizeof name &&
        stored_read(file, name, left < sizeof name ? left : sizeof name - 1,
                    names->sh_offset + symbol->st_name) &&
        name[0])
        fact_add_text_at(lines, FACT_FRAME_FUNCTION, index, name);
}

/* A framework's library has a million symbols, so they are read once for all of its frames. */
static void name_frames(struct text *lines, const struct stored *file, const struct frame *frames,
                        uint64_t wanted)
{
    Elf64_Shdr table, names;
    Elf64_Sym symbols[SYMBOLS_AT_ONCE];
    uint64_t total = find_tables(file, &table, &names) ? table.sh_size / sizeof *symbols : 0;
    for (uint64_t first = 0; wanted && first < total; first += SYMBOLS_AT_ONCE) {
        size_t count = total - first < SYMBOLS_AT_ONCE ? total - first : SYMBOLS_AT_ONCE;
        if (!stored_read(file, symbols, count * sizeof *symbols, table.sh_offset + first * sizeof *symbols))
            return;
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++)
            for (uint64_t rest = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ? wanted : 0; rest;
                 rest &= rest - 1) {
                int i = __builtin_ctzll(rest);
                if ((uint64_t)frames[i].offset - symbol->st_value >= symbol->st_size)
                    continue;
                add_name(lines, file, &names, symbol, i);
                wanted &= ~(UINT64_C(1) << i);
            }
    }
}

static void name_module(struct text *lines, struct frame *frames, int first, int count)
{
    const char *module = frames[first].module;
    uint64_t wanted = 0;
    for (int i = first; i < count; i++)
        if (frames[i].module && strcmp(frames[i].module, module) == 0) {
            wanted |= UINT64_C(1) << i;
            frames[i].module = NULL;
        }
    char ignored[8];
    struct text error = TEXT_OVER(ignored);
    struct stored file;
    struct stat status;
    if (module[0] != '/' || stat(module, &status) != 0 || !S_ISREG(status.st_mode) ||
        file_stamp(status.st_size, status.st_mtime) != frames[first].stamp)
        return;
    if (stored_open(&file, "", module + 1, &error))
        name_frames(lines, &file, frames, wanted);
    stored_close(&file);
}

void symbols_probe(struct text *lines, const struct facts *facts)
{
    struct frame frames[FRAMES_MAX];
    int count = 0;
    for (const char *module; count < FRAMES_MAX && (module = fact_text_at(facts, FACT_FRAME_MODULE, count));
         count++) {
        /* The helper has been here, and what it left unnamed has no name. */
        if (fact_text_at(facts, FACT_FRAME_FUNCTION, count))
            return;
        frames[count] = (struct frame){module, fact_at(facts, FACT_FRAME_OFFSET, count),
                                       fact_at(facts, FACT_FRAME_STAMP, count)};
    }
    for (int i = 0; i < count; i++)
        if (frames[i].module)
            name_module(lines, frames, i, count);
}
