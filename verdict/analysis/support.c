#include "verdict/analysis/support.h"

#include <inttypes.h>
#include <stdio.h>

#include "verdict/analysis/versions.h"
#include "verdict/tables/tables.h"

/* The table of GPUs writes a toolkit 11.8 as 118, and a cuDNN 9.10 as 910. */
#define TOOLKIT_SCALE 10
#define CUDNN_SCALE 100

/* A toolkit or a cuDNN, with the span of releases that it can be where its minor is not known. */
struct part {
    const char *title;
    struct version version;
    int scale;
    int oldest, newest;
};

static struct part part_of(const char *title, struct version version, int scale)
{
    struct part part = {title, {version.major, version.minor, -1}, scale, 0, 0};
    int last_minor = scale - 1;
    part.oldest = version.major * scale;
    part.newest = part.oldest + last_minor;
    if (version.minor >= 0) {
        part.oldest += version.minor < last_minor ? version.minor : last_minor;
        part.newest = part.oldest;
    }
    return part;
}

static void set_misfit(struct support *support, enum fit fit, const struct part *part, struct bound bound,
                       int64_t capability)
{
    support->fit = fit;
    support->is_verified = bound.provenance.verified;
    snprintf(support->needed, sizeof support->needed, "%d.%d or %s", bound.value / part->scale,
             bound.value % part->scale, fit == FIT_TOO_NEW ? "earlier" : "later");
    struct text text = TEXT_OVER(support->text);
    text_printf(&text, "the GPU is sm_%" PRId64 " (%s), which needs %s %s, and this is %s %s", capability,
                generation_find(capability)->name, part->title, support->needed, part->title,
                versions_text(part->version).string);
    if (fit == FIT_BY_FAMILY)
        text_add(&text, ", though its code for the same family of GPUs usually runs");
}

static void compare_with_gpu(struct support *support, const struct part *part, struct bound first,
                             struct bound last, int64_t capability)
{
    if (part->newest < first.value) {
        set_misfit(support, FIT_TOO_OLD, part, first, capability);
    } else if (last.value && part->oldest > last.value) {
        set_misfit(support, FIT_TOO_NEW, part, last, capability);
    } else {
        support->fit = FIT_GOOD;
        snprintf(support->text, sizeof support->text,
                 "%s %s is not known to be too old or too new for %s GPUs", part->title,
                 versions_text(part->version).string, generation_find(capability)->name);
    }
}

static void compare_toolkit(struct support *support, const struct installation *installation)
{
    const struct generation *generation = generation_find(installation->capability);
    if (!generation || installation->toolkit.major <= 0)
        return;
    struct part toolkit = part_of("CUDA", installation->toolkit, TOOLKIT_SCALE);
    support->id = "toolkit-version";
    compare_with_gpu(support, &toolkit, generation->first_toolkit, generation->last_toolkit,
                     installation->capability);
    if (support->fit != FIT_TOO_OLD)
        return;
    /* Code for a GPU runs on the later ones of its family, so the family's first release decides. */
    if (toolkit.newest >= generation->first_compatible_toolkit)
        set_misfit(support, FIT_BY_FAMILY, &toolkit, generation->first_toolkit, installation->capability);
    else
        support->is_verified = true;
}

static void compare_cudnn(struct support *support, const struct installation *installation)
{
    const struct generation *generation = generation_find(installation->capability);
    if (!generation || installation->cudnn.major <= 0)
        return;
    struct part cudnn = part_of("cuDNN", installation->cudnn, CUDNN_SCALE);
    support->id = "cudnn-version";
    compare_with_gpu(support, &cudnn, generation->first_cudnn, generation->last_cudnn,
                     installation->capability);
    /* What is too old for an earlier generation is too old for this one. */
    if (cudnn.newest < generation_documented_cudnn(generation))
        support->is_verified = true;
}

/* From CUDA 11 a runtime may be newer than the driver within one major. */
static struct version least_driver_cuda(struct version toolkit)
{
    bool minor_counts = toolkit.major < 11 && toolkit.minor > 0;
    return (struct version){toolkit.major, minor_counts ? toolkit.minor : 0, -1};
}

static void compare_driver(struct support *support, const struct installation *installation)
{
    struct version offered = installation->driver_cuda, needed = least_driver_cuda(installation->toolkit);
    if (installation->toolkit.major <= 0)
        return;
    support->is_verified = true;
    if (offered.major > 0 && version_compare(offered, needed) < 0) {
        support->fit = FIT_TOO_OLD;
        support->id = "driver-version";
        snprintf(support->text, sizeof support->text,
                 "the driver supports CUDA up to %s, and this program needs %s",
                 versions_text(offered).string, versions_text(needed).string);
        return;
    }
    if (offered.major > 0)
        support->fit = FIT_GOOD;

    /* The earliest drivers of a CUDA can be older than its toolkit accepts. */
    const struct release *release = release_find(installation->toolkit);
    bool is_past_that = offered.major > 0 && version_compare(offered, needed) > 0;
    if (!release || installation->driver.major <= 0 || is_past_that)
        return;
    support->fit = FIT_GOOD;
    if (version_compare(installation->driver, version_parse(release->least_driver)) >= 0)
        return;
    support->fit = FIT_TOO_OLD;
    support->id = "driver-release";
    snprintf(support->text, sizeof support->text, "the driver is %s, and CUDA %s needs %s or later",
             versions_driver_text(installation->driver).string, versions_text(installation->toolkit).string,
             release->least_driver);
}

struct support support_of(const struct installation *installation, enum pairing pairing)
{
    struct support support = {.pairing = pairing};
    if (pairing == TOOLKIT_WITH_GPU)
        compare_toolkit(&support, installation);
    else if (pairing == CUDNN_WITH_GPU)
        compare_cudnn(&support, installation);
    else
        compare_driver(&support, installation);
    return support;
}

bool support_is_lacking(const struct support *support)
{
    return support->is_verified && (support->fit == FIT_TOO_OLD || support->fit == FIT_TOO_NEW);
}
