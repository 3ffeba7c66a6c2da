/* Builds an ELF file for the GPU in memory, a section at a time. */
#include "driver/core_dump.h"

#include <stdlib.h>
#include <string.h>

enum { CUDA_OS_ABI = 0x33, CUDA_ABI_VERSION = 7, ALIGNMENT = 8 };

static uint32_t add_name(struct elf_writer *writer, const char *name)
{
    size_t start = writer->strings_size;
    writer->strings_size += strlen(name) + 1;
    if (writer->strings_size > sizeof writer->strings)
        abort();
    memcpy(writer->strings + start, name, strlen(name) + 1);
    return start;
}

static size_t align(FILE *out)
{
    while (ftell(out) % ALIGNMENT)
        fputc(0, out);
    return ftell(out);
}

void writer_begin(struct elf_writer *writer)
{
    *writer = (struct elf_writer){.image.is_owned = true, .count = 1, .strings_size = 1};
    writer->out = open_memstream(&writer->image.bytes, &writer->image.size);
    if (!writer->out)
        abort();
    fwrite(&(Elf64_Ehdr){0}, sizeof(Elf64_Ehdr), 1, writer->out);
}

uint32_t writer_add(struct elf_writer *writer, const char *name, Elf64_Shdr section, const void *bytes,
                    size_t size)
{
    if (writer->count == MAX_WRITTEN_SECTIONS)
        abort();
    section.sh_name = add_name(writer, name);
    section.sh_offset = align(writer->out);
    section.sh_size = size;
    fwrite(bytes, 1, size, writer->out);
    writer->sections[writer->count] = section;
    return writer->count++;
}

struct code writer_finish(struct elf_writer *writer, uint16_t type)
{
    static const char own_name[] = ".shstrtab";
    uint32_t names = writer_add(writer, own_name, (Elf64_Shdr){.sh_type = SHT_STRTAB}, writer->strings,
                                writer->strings_size + sizeof own_name);
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT, CUDA_OS_ABI,
                    CUDA_ABI_VERSION},
        .e_type = type,
        .e_machine = EM_CUDA,
        .e_version = EV_CURRENT,
        .e_shoff = align(writer->out),
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = writer->count,
        .e_shstrndx = names,
    };
    fwrite(writer->sections, sizeof(Elf64_Shdr), writer->count, writer->out);
    fclose(writer->out);
    memcpy(writer->image.bytes, &header, sizeof header);
    return writer->image;
}
