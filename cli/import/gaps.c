#include "cli/import/leads.h"
#include "verdict/analysis/versions.h"

static const struct {
    enum assumption assumption;
    const char *id, *text;
} assumptions[] = {
    {ASSUMED_TYPE, "type", "the number type: f32 is assumed"},
    {ASSUMED_TRANSPOSES, "transposes",
     "whether a square or lone matrix was transposed: the usual way is assumed"},
    {ASSUMED_GEOMETRY, "geometry", "the padding, stride and dilation: 0, 1 and 1 are assumed"},
    {ASSUMED_LAYOUT, "layout", "whether the channels come first or last: the likelier is assumed"},
    {ASSUMED_BATCH, "batch", "the batch: 1 is assumed"},
    {ASSUMED_DIRECTION, "direction", "whether it was the forward pass or a gradient: forward is assumed"},
};

static void add_version_gaps(const struct reading *reading, struct notes *gaps)
{
    if (!reading->capability)
        note_add(gaps, "gpu", "the GPU: give --gpu NAME, or paste the output of nvidia-smi too");
    if (reading->bases[PART_TOOLKIT] == BASIS_SYSTEM)
        note_add(
            gaps, "cuda",
            "whether the framework uses the CUDA %s that is installed, or brings its own: give --cuda VERSION",
            versions_text(reading->versions[PART_TOOLKIT]).string);
    else if (!reading->bases[PART_TOOLKIT])
        note_add(gaps, "cuda", "the CUDA version that the framework uses%s: give --cuda VERSION",
                 reading->bases[PART_DRIVER_CUDA]
                     ? " (nvidia-smi's is only the most that the driver supports)"
                     : "");
}

void leads_add_gaps(const struct reading *reading, struct notes *gaps)
{
    unsigned assumed = 0;
    bool lacks_status = false, lacks_sizes = false;
    for (const struct failure *failure = reading->failures;
         failure < reading->failures + reading->failure_count; failure++) {
        bool may_have_sizes = failure->kind != CALL_OTHER || !failure->api.text[0];
        if (failure->spec[0])
            assumed |= failure->assumed;
        else if (may_have_sizes && failure->standing != STANDING_RETRIED)
            lacks_sizes = true;
        if (failure->standing == STANDING_FAILED && !failure->status.name && !failure->signal)
            lacks_status = true;
    }
    if (lacks_status)
        note_add(gaps, "status",
                 "the library's status: look for a line with _STATUS_ earlier in the console's output");
    if (lacks_sizes)
        note_add(gaps, "shapes", "the sizes of the call that failed");
    if (reading->layer_count)
        note_add(gaps, "layer", "which of the model's layers failed, if any did");
    for (size_t i = 0; i < COUNT_OF(assumptions); i++)
        if (assumed & assumptions[i].assumption)
            note_add(gaps, assumptions[i].id, "%s", assumptions[i].text);
    add_version_gaps(reading, gaps);
    note_add(
        gaps, "state",
        "the free memory, the operands and any earlier fault: on Linux, `cutriage run -- JOB` sees those");
}
