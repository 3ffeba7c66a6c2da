#include "record/text.h"
#include "verdict/tables/tables.h"

/* clang-format off */
#define NOTES {"CUDA Toolkit release notes", true}
#define REPORTED {"public copies of the CUDA Toolkit release notes", true}

static const struct release releases[] = {
    {90,  "384.81",    "384.81",    NOTES},
    {91,  "390.46",    "390.46",    NOTES},
    {92,  "396.26",    "396.26",    NOTES},
    {100, "410.48",    "410.48",    NOTES},
    {101, "418.39",    "418.39",    NOTES},
    {102, "440.33",    "440.33",    NOTES},
    {110, "450.51.05", "450.36.06", NOTES},
    {111, "455.23",    "450.80.02", NOTES},
    {112, "460.27.03", "450.80.02", NOTES},
    {113, "465.19.01", "450.80.02", NOTES},
    {114, "470.42.01", "450.80.02", NOTES},
    {115, "495.29.05", "450.80.02", NOTES},
    {116, "510.39.01", "450.80.02", NOTES},
    {117, "515.43.04", "450.80.02", NOTES},
    {118, "520.61.05", "450.80.02", REPORTED},
    {120, "525.60.13", "525.60.13", REPORTED},
    {121, "530.30.02", "525.60.13", NOTES},
    {122, "535.54.03", "525.60.13", NOTES},
    {123, "545.23.06", "525.60.13", NOTES},
    {124, "550.54.14", "525.60.13", NOTES},
    {125, "555.42.02", "525.60.13", NOTES},
    {126, "560.28.03", "525.60.13", NOTES},
    {128, "570.26",    "525.60.13", REPORTED},
    {129, "575.51.03", "525.60.13", REPORTED},
    {130, "580.65.06", "580",       REPORTED},
    {131, "590.44.01", "580",       REPORTED},
    {132, "595.45.04", "580",       REPORTED},
};
/* clang-format on */

int version_compare(struct version a, struct version b)
{
    const int left[] = {a.major, a.minor, a.patch}, right[] = {b.major, b.minor, b.patch};
    for (size_t i = 0; i < COUNT_OF(left) && left[i] >= 0 && right[i] >= 0; i++)
        if (left[i] != right[i])
            return left[i] - right[i];
    return 0;
}

const struct release *release_find(struct version toolkit)
{
    for (const struct release *row = releases; row < releases + COUNT_OF(releases); row++)
        if (row->toolkit / 10 == toolkit.major && (toolkit.minor < 0 || row->toolkit % 10 == toolkit.minor))
            return row;
    return NULL;
}

/* cuBLAS's minor is its toolkit's up to 10.0 and throughout 12. Of the others, 11.11 is known to have come
 * with CUDA 11.8. */
struct version toolkit_of_cublas(struct version cublas)
{
    bool minor_agrees = cublas.major < 10 || (cublas.major == 10 && cublas.minor == 0) || cublas.major == 12;
    struct version toolkit = {cublas.major, -1, -1};
    if (minor_agrees)
        toolkit.minor = cublas.minor;
    else if (cublas.major == 11 && cublas.minor >= 11)
        toolkit.minor = 8;
    return toolkit;
}
