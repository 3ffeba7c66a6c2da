#include "record/log/tables.h"

#include <stdlib.h>

#include "record/log/log.h"
#include "record/log/stored.h"

/* Far above what is written, so that a forged count of tiny items cannot exhaust memory. */
#define TABLE_BYTES_LIMIT (64 << 20)

static bool read_table(struct tables *tables, const struct stored *file, int index, size_t wanted_size)
{
    const struct section *section = &tables->header.sections[index];
    size_t stored_size = tables->header.item_sizes[index];
    if (!stored_size || !wanted_size)
        return true;
    if (section_count(section) * wanted_size > TABLE_BYTES_LIMIT)
        return stored_damaged(file, "it is too large");
    tables->items[index] = stored_read_table(file, section, stored_size, wanted_size);
    tables->counts[index] = section_count(section);
    return tables->items[index] != NULL;
}

bool tables_read(struct tables *tables, const char *folder, enum extra_file file,
                 const size_t item_sizes[TABLES_PER_FILE], struct text *error)
{
    *tables = (struct tables){0};
    struct stored stored;
    bool good = stored_open(&stored, folder, extra_files[file].name, error) &&
                stored_read_header(&stored, &tables->header, sizeof tables->header, TABLES_MAGIC);
    for (int i = 0; good && i < TABLES_PER_FILE; i++)
        good = read_table(tables, &stored, i, item_sizes ? item_sizes[i] : tables->header.item_sizes[i]);
    stored_close(&stored);
    if (!good)
        tables_free(tables);
    return good;
}

bool log_read_tables(const struct log *log, enum extra_file file, const size_t item_sizes[TABLES_PER_FILE],
                     struct tables *tables)
{
    *tables = (struct tables){0};
    if (!has_extra_file(&log->header, file))
        return false;
    char ignored[8], *elsewhere = log_elsewhere(log->folder);
    struct text error = TEXT_OVER(ignored);
    bool good = tables_read(tables, elsewhere ?: log->folder, file, item_sizes, &error);
    free(elsewhere);
    return good;
}

void tables_free(struct tables *tables)
{
    for (int i = 0; i < TABLES_PER_FILE; i++)
        free(tables->items[i]);
    *tables = (struct tables){0};
}
