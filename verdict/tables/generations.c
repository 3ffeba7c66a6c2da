#include "record/text.h"
#include "verdict/tables/tables.h"

/* clang-format off */
#define DOCS(value) {value, {"NVIDIA's release notes and support matrices", true}}
#define REPORTED(value) {value, {"public bug reports", true}}
#define RECALLED(value) {value, {"recalled", false}}
#define NONE {0, {NULL, false}}

static const struct generation generations[] = {
    /*                 first toolkit  last toolkit   first cuDNN    last cuDNN */
    {121, "Blackwell", RECALLED(129), NONE,          RECALLED(907), NONE,          128},
    {120, "Blackwell", DOCS(128),     NONE,          RECALLED(907), NONE,          128},
    {110, "Blackwell", DOCS(130),     NONE,          RECALLED(907), NONE,          130},
    {103, "Blackwell", RECALLED(129), NONE,          RECALLED(907), NONE,          128},
    {100, "Blackwell", DOCS(128),     NONE,          RECALLED(907), NONE,          128},
    {90,  "Hopper",    DOCS(118),     NONE,          DOCS(800),     NONE,          118},
    {89,  "Ada",       DOCS(118),     NONE,          DOCS(800),     NONE,          110},
    {86,  "Ampere",    RECALLED(111), NONE,          DOCS(800),     NONE,          110},
    {80,  "Ampere",    DOCS(110),     NONE,          DOCS(800),     NONE,          110},
    {75,  "Turing",    DOCS(100),     NONE,          RECALLED(703), NONE,          100},
    {70,  "Volta",     DOCS(90),      DOCS(129),     DOCS(700),     REPORTED(910), 90},
    {60,  "Pascal",    NONE,          DOCS(129),     NONE,          REPORTED(910), 0},
    {50,  "Maxwell",   NONE,          DOCS(129),     NONE,          REPORTED(910), 0},
    {35,  "Kepler",    NONE,          REPORTED(118), NONE,          DOCS(808),     0},
    {30,  "Kepler",    NONE,          DOCS(102),     NONE,          DOCS(808),     0},
};
/* clang-format on */

const struct generation *generation_find(int64_t capability)
{
    for (size_t i = 0; i < COUNT_OF(generations); i++)
        if (capability >= generations[i].capability)
            return &generations[i];
    return NULL;
}
