/* A cubin as it is once loaded, which is how a core dump holds it. */
#include "driver/core_dump.h"

#include <string.h>

#define CODE_START UINT64_C(0x7f5a00000000)

enum { STO_CUDA_ENTRY = 0x10, STAND_IN_SIZE = 256 };

static struct loaded_cubin stand_in_for(const char *kernel)
{
    static const char no_code[STAND_IN_SIZE];
    struct elf_writer writer;
    writer_begin(&writer);
    Elf64_Shdr text = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addr = CODE_START};
    Elf64_Sym symbols[2] = {[1] = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                   .st_other = STO_CUDA_ENTRY,
                                   .st_shndx = writer_add(&writer, ".text", text, no_code, sizeof no_code),
                                   .st_value = CODE_START,
                                   .st_size = STAND_IN_SIZE}};
    Elf64_Shdr table = {.sh_type = SHT_SYMTAB, .sh_info = 1, .sh_entsize = sizeof *symbols};
    table.sh_link =
        writer_add(&writer, ".strtab", (Elf64_Shdr){.sh_type = SHT_STRTAB}, kernel, strlen(kernel) + 1);
    writer_add(&writer, ".symtab", table, symbols, sizeof symbols);
    return (struct loaded_cubin){writer_finish(&writer, ET_EXEC), CODE_START, STAND_IN_SIZE};
}

/* Rel is the start of Rela. */
static void relocate(struct code cubin, const Elf64_Shdr *relocations, const Elf64_Sym *symbols)
{
    char *target = cubin.bytes + cubin_sections(cubin)[relocations->sh_info].sh_offset;
    for (size_t at = 0; at < relocations->sh_size; at += relocations->sh_entsize) {
        Elf64_Rela relocation = {0};
        uint64_t value;
        memcpy(&relocation, cubin.bytes + relocations->sh_offset + at, relocations->sh_entsize);
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(relocation.r_info)];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        memcpy(&value, target + relocation.r_offset, sizeof value);
        value += symbol->st_value + relocation.r_addend;
        memcpy(target + relocation.r_offset, &value, sizeof value);
    }
}

/* The instructions are never run, so only the tables about them are relocated. */
struct loaded_cubin cubin_load(struct code module, const char *kernel)
{
    static const char *const tables[] = {"debug_line", "debug_frame", "debug_info", "nv_debug_line_sass"};
    struct code cubin = code_find_cubin(module, kernel);
    if (!cubin.bytes)
        return stand_in_for(kernel);
    Elf64_Shdr *sections = cubin_sections(cubin);
    for (int i = 0; i < ((const Elf64_Ehdr *)cubin.bytes)->e_shnum; i++)
        if (sections[i].sh_flags & SHF_EXECINSTR)
            sections[i].sh_addr = CODE_START + sections[i].sh_offset;
    const Elf64_Shdr *table = cubin_section(cubin, ".symtab", "");
    Elf64_Sym *symbols = (Elf64_Sym *)(cubin.bytes + table->sh_offset);
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx < SHN_LORESERVE)
            symbols[i].st_value += sections[symbols[i].st_shndx].sh_addr;
    for (size_t i = 0; i < COUNT(tables); i++) {
        const Elf64_Shdr *relocations =
            cubin_section(cubin, ".rel.", tables[i]) ?: cubin_section(cubin, ".rela.", tables[i]);
        if (relocations)
            relocate(cubin, relocations, symbols);
    }
    const Elf64_Shdr *text = cubin_section(cubin, ".text.", kernel);
    return (struct loaded_cubin){cubin, text->sh_addr, text->sh_size};
}
