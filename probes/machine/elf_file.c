#include "probes/machine/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>
#include <unistd.h>

struct elf_file {
    int descriptor;
    Elf *elf; /* null if the file cannot be read, which libelf takes as a file with no sections */
};

/* A section of symbols or dynamic tags, and the section that holds their strings. */
struct table {
    Elf_Data *entries;
    GElf_Shdr strings;
};

/* The file is read and not mapped, since an upgrade may shorten it while we look. */
static struct elf_file open_file(const char *path)
{
    struct elf_file file = {.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file.descriptor >= 0 && elf_version(EV_CURRENT) != EV_NONE)
        file.elf = elf_begin(file.descriptor, ELF_C_READ, NULL);
    return file;
}

static void close_file(struct elf_file *file)
{
    elf_end(file->elf);
    if (file->descriptor >= 0)
        close(file->descriptor);
}

static bool find_table(Elf *elf, GElf_Word type, struct table *table)
{
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != type)
            continue;
        table->entries = elf_getdata(section, NULL);
        return table->entries && gelf_getshdr(elf_getscn(elf, header.sh_link), &table->strings);
    }
    return false;
}

/* elf_strptr would load every string for the sake of one, and PyTorch's library has 25 MB of them. */
static void copy_string(Elf *elf, const struct table *table, uint64_t offset, char *string, size_t size)
{
    if (offset >= table->strings.sh_size)
        return;
    uint64_t length = table->strings.sh_size - offset;
    if (length > size - 1)
        length = size - 1;
    Elf_Data *bytes =
        elf_getdata_rawchunk(elf, (int64_t)(table->strings.sh_offset + offset), length, ELF_T_BYTE);
    if (bytes)
        snprintf(string, size, "%.*s", (int)length, (const char *)bytes->d_buf);
}

static bool holds(const GElf_Sym *symbol, uint64_t address)
{
    return address >= symbol->st_value && address - symbol->st_value < symbol->st_size;
}

/* There may be half a million symbols, so they are walked once for all the queries. */
static void search_symbols(Elf *elf, const struct table *table, struct function_query *queries, size_t count)
{
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(table->entries, index, &symbol); index++) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        for (struct function_query *query = queries; query < queries + count; query++)
            if (holds(&symbol, query->address) && !query->name[0])
                copy_string(elf, table, symbol.st_name, query->name, sizeof query->name);
    }
}

void elf_file_name_functions(const char *path, struct function_query *queries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        queries[i].name[0] = '\0';
    struct elf_file file = open_file(path);
    struct table table;
    if (find_table(file.elf, SHT_SYMTAB, &table) || find_table(file.elf, SHT_DYNSYM, &table))
        search_symbols(file.elf, &table, queries, count);
    close_file(&file);
}

void elf_file_soname(const char *path, char *soname, size_t size)
{
    soname[0] = '\0';
    struct elf_file file = open_file(path);
    struct table table;
    if (find_table(file.elf, SHT_DYNAMIC, &table)) {
        GElf_Dyn tag;
        for (int index = 0; gelf_getdyn(table.entries, index, &tag); index++)
            if (tag.d_tag == DT_SONAME)
                copy_string(file.elf, &table, tag.d_un.d_val, soname, size);
    }
    close_file(&file);
}
