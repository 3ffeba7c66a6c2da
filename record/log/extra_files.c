#include "record/log/extra_files.h"

const struct extra_file_row extra_files[EXTRA_FILE_COUNT] = {
#define EXTRA_FILE(id, bit, name, layout, copies, content) \
    {name, 1U << (bit), EXTRA_AS_##layout, EXTRA_SAVED_##copies, EXTRA_HOLDS_##content},
#include "record/log/extra_files.def"
#undef EXTRA_FILE
};

bool is_extra_file_name(const char *name)
{
    for (enum extra_file file = 0; file < EXTRA_FILE_COUNT; file++)
        if (strcmp(name, extra_files[file].name) == 0)
            return true;
    return false;
}
