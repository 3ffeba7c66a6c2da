/* One stream runs a sound kernel, the job may learn that it has finished, and then another stream faults.
 *   by=HOW   a row of the table below */
#include "test/scenarios/common/job.h"
#include "test/scenarios/common/kernels.h"
#include "test/scenarios/common/options.h"

#include <stddef.h>

enum { VALUES = 256, IDLE_POLLS = 10000 };

static cudaStream_t first, second, third;
static cudaEvent_t event;
static float *values;

static void queue_sound_kernel(void)
{
    launch_decay_weights(values, VALUES, first);
}

static void record(cudaStream_t stream)
{
    require("cudaEventRecord", cudaEventRecord(event, stream));
}

static void wait_in(cudaStream_t stream)
{
    require("cudaStreamWaitEvent", cudaStreamWaitEvent(stream, event, 0));
}

static void by_event(void)
{
    queue_sound_kernel();
    record(first);
    require("cudaEventSynchronize", cudaEventSynchronize(event));
}

static void by_event_query(void)
{
    queue_sound_kernel();
    record(first);
    while (cudaEventQuery(event) == cudaErrorNotReady)
        continue;
}

static void by_stream_query(void)
{
    queue_sound_kernel();
    while (cudaStreamQuery(first) == cudaErrorNotReady)
        continue;
}

static void by_other_stream(void)
{
    queue_sound_kernel();
    record(first);
    wait_in(third);
    require("cudaStreamSynchronize", cudaStreamSynchronize(third));
}

static void copy_after_kernel(const float *host)
{
    launch_decay_weights(values, VALUES, NULL);
    require("cudaMemcpy", cudaMemcpy(values, host, sizeof *host, cudaMemcpyHostToDevice));
}

static void by_pinned_copy(void)
{
    float *pinned;
    require("cudaMallocHost", cudaMallocHost((void **)&pinned, sizeof *pinned));
    copy_after_kernel(pinned);
}

static void by_pageable_copy(void)
{
    copy_after_kernel(&(float){0});
}

static void by_earlier_event(void)
{
    record(first);
    queue_sound_kernel();
    require("cudaEventSynchronize", cudaEventSynchronize(event));
}

static void by_reused_event(void)
{
    queue_sound_kernel();
    record(first);
    record(third);
    require("cudaEventSynchronize", cudaEventSynchronize(event));
}

static void by_unfinished_stream(void)
{
    require("cudaStreamSynchronize", cudaStreamSynchronize(third));
    queue_sound_kernel();
    record(first);
    wait_in(third);
}

static void by_idle_polls(void)
{
    by_event();
    for (int i = 0; i < IDLE_POLLS; i++) {
        require("cudaEventQuery", cudaEventQuery(event));
        require("cudaStreamQuery", cudaStreamQuery(first));
        require("cudaStreamQuery", cudaStreamQuery(third));
    }
}

/* The kernel's stream joins the capture of another. */
static cudaGraphExec_t capture(void)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    require("cudaStreamBeginCapture", cudaStreamBeginCapture(third, cudaStreamCaptureModeGlobal));
    record(third);
    wait_in(first);
    queue_sound_kernel();
    record(first);
    wait_in(third);
    require("cudaStreamEndCapture", cudaStreamEndCapture(third, &graph));
    require("cudaGraphInstantiate", cudaGraphInstantiateWithFlags(&executable, graph, 0));
    return executable;
}

static void by_capture(void)
{
    capture();
}

static void by_launched_capture(void)
{
    require("cudaGraphLaunch", cudaGraphLaunch(capture(), third));
}

static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {
    {"nothing", queue_sound_kernel},
    {"event", by_event},
    {"event-query", by_event_query},
    {"stream-query", by_stream_query},
    {"other-stream", by_other_stream},
    {"pinned-copy", by_pinned_copy},
    {"pageable-copy", by_pageable_copy},
    {"earlier-event", by_earlier_event},
    {"reused-event", by_reused_event},
    {"unfinished-stream", by_unfinished_stream},
    {"idle-polls", by_idle_polls},
    {"capture", by_capture},
    {"launched-capture", by_launched_capture},
};

int main(int argc, char **argv)
{
    (void)argc;
    options_parse(argv, "by");
    values = device_floats(VALUES);
    cudaStream_t *const streams[] = {&first, &second, &third};
    for (size_t i = 0; i < sizeof streams / sizeof *streams; i++)
        require("cudaStreamCreate", cudaStreamCreateWithFlags(streams[i], cudaStreamNonBlocking));
    require("cudaEventCreate", cudaEventCreate(&event));
    require("cudaDeviceSynchronize", cudaDeviceSynchronize());
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (option_is("by", ways[i].name))
            ways[i].run();
    launch_mark_label(values, 1LL << 42, second);
    require("cudaDeviceSynchronize", cudaDeviceSynchronize());
    return 0;
}
