/* Only libdw's own reader is used. Its libdwfl, which may ask a debuginfod server, is never linked in. */
#include "probes/machine/cubin.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

/* In st_other: the function is a kernel. */
#define STO_CUDA_ENTRY 0x10

struct symbols {
    Elf_Data *entries;
    size_t strings;
};

static bool find_symbols(Elf *elf, struct symbols *symbols)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB) {
            *symbols = (struct symbols){elf_getdata(section, NULL), header.sh_link};
            return symbols->entries != NULL;
        }
    }
    return false;
}

static void replace(char **string, const char *value)
{
    free(*string);
    *string = value ? strdup(value) : NULL;
}

/* A function that only one kernel calls may lie within that kernel's symbol, so the smallest one wins. */
static void find_function(Elf *elf, const struct symbols *symbols, uint64_t address, struct code_place *place)
{
    uint64_t least_size = UINT64_MAX;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols->entries, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || address - symbol.st_value >= symbol.st_size)
            continue;
        const char *name = elf_strptr(elf, symbols->strings, symbol.st_name);
        if (symbol.st_other & STO_CUDA_ENTRY) {
            replace(&place->kernel, name);
            place->kernel_entry = symbol.st_value;
        }
        if (symbol.st_size < least_size) {
            least_size = symbol.st_size;
            replace(&place->function, name);
            place->offset = address - symbol.st_value;
        }
    }
}

static bool is_line_table(Elf *elf, Elf_Scn *section)
{
    GElf_Shdr header;
    size_t names;
    if (!gelf_getshdr(section, &header) || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    const char *name = elf_strptr(elf, names, header.sh_name);
    return name && strcmp(name, ".debug_line") == 0;
}

static bool read_relocation(Elf_Data *relocations, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (relocations->d_type == ELF_T_RELA)
        return gelf_getrela(relocations, index, relocation) != NULL;
    if (!gelf_getrel(relocations, index, &plain))
        return false;
    *relocation = (GElf_Rela){.r_offset = plain.r_offset, .r_info = plain.r_info};
    return true;
}

/* The description of dumps does not say whether the line table is relocated along with the code. An address
 * there that is below its function's has not been. */
static void relocate_lines(Elf_Data *lines, Elf_Data *relocations, const struct symbols *symbols)
{
    GElf_Rela relocation;
    for (int i = 0; read_relocation(relocations, i, &relocation); i++) {
        GElf_Sym symbol;
        uint64_t address;
        if (!gelf_getsym(symbols->entries, (int)GELF_R_SYM(relocation.r_info), &symbol) ||
            GELF_ST_TYPE(symbol.st_info) != STT_FUNC || lines->d_size < sizeof address ||
            relocation.r_offset > lines->d_size - sizeof address)
            continue;
        char *field = (char *)lines->d_buf + relocation.r_offset;
        memcpy(&address, field, sizeof address);
        if (address < symbol.st_value)
            address += symbol.st_value + (uint64_t)relocation.r_addend;
        memcpy(field, &address, sizeof address);
    }
}

static void relocate_line_tables(Elf *elf, const struct symbols *symbols)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_REL && header.sh_type != SHT_RELA))
            continue;
        Elf_Scn *target = elf_getscn(elf, header.sh_info);
        Elf_Data *lines = is_line_table(elf, target) ? elf_getdata(target, NULL) : NULL;
        Elf_Data *relocations = elf_getdata(section, NULL);
        if (lines && lines->d_buf && relocations)
            relocate_lines(lines, relocations, symbols);
    }
}

/* The rows are in order of address, and each reaches to the next. */
static Dwarf_Line *find_row(Dwarf_Lines *rows, size_t count, uint64_t address)
{
    Dwarf_Line *found = NULL;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, i);
        Dwarf_Addr start;
        bool is_end;
        if (dwarf_lineaddr(row, &start) != 0 || dwarf_lineendsequence(row, &is_end) != 0 || start > address)
            return found;
        found = is_end ? NULL : row;
    }
    return NULL;
}

/* -lineinfo gives a line table and no other DWARF, so the tables are read with no compilation unit. */
static void find_line(Elf *elf, uint64_t address, struct code_place *place)
{
    Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *rows;
    size_t count;
    for (Dwarf_Off at = 0;
         dwarf && !place->file && dwarf_next_lines(dwarf, at, &at, &unit, NULL, NULL, &rows, &count) == 0;) {
        Dwarf_Line *row = find_row(rows, count, address);
        if (row && dwarf_lineno(row, &place->line) == 0 && place->line > 0)
            replace(&place->file, dwarf_linesrc(row, NULL, NULL));
    }
    dwarf_end(dwarf);
}

bool cubin_place(char *image, size_t size, uint64_t address, struct code_place *place)
{
    *place = (struct code_place){0};
    Elf *elf = elf_version(EV_CURRENT) != EV_NONE ? elf_memory(image, size) : NULL;
    struct symbols symbols = {0};
    if (find_symbols(elf, &symbols))
        find_function(elf, &symbols, address, place);
    if (place->function) {
        relocate_line_tables(elf, &symbols);
        find_line(elf, address, place);
    } else {
        code_place_free(place);
    }
    elf_end(elf);
    return place->function != NULL;
}

void code_place_free(struct code_place *place)
{
    free(place->function);
    free(place->kernel);
    free(place->file);
    *place = (struct code_place){0};
}
