/* Where a job runs, and whether it fits there. */
#pragma once

#include "runtime/context.h"
#include "runtime/threads/background.h"

/* Takes the memory of one rank, as the job itself will, in a context that only counts (runtime/arena.h). The
 * context's `space`, `streaming` and `ranks` say how it would run. */
typedef void job_plan(sparsum_context *context, const void *data);

typedef struct job_needs {
    const char *what;    /* "factorizing ...", the subject of a refusal */
    const char *advice;  /* what would make it smaller */
    double core_seconds; /* a rough time on one CPU core */
    job_plan *plan;
    const void *data;
    bool can_stream;
} job_needs;

/* Sets the context's `space` and `streaming`, starting CUDA if it takes the GPU, or refuses a job that cannot
 * fit. All ranks take the same space. */
sparsum_status device_choose(sparsum_context *context, const job_needs *job);

/* CUDA's start, on a thread and in a context of its own. It starts as zeros. */
typedef struct device_start {
    background thread;
    sparsum_context context, *owner;
} device_start;

/* Opens the card that device_choose would take. If that fails, device_choose will say why. */
void device_start_aside(sparsum_context *context, device_start *start);
void device_await_start(sparsum_context *context, device_start *start);

/* Whether the GPU is asked for, or open already. */
bool device_is_open(const sparsum_context *context);

/* Whether a step that gives the same bytes on every device should take the GPU for so many elements: it is
 * open, and has twice the room. */
#define GPU_IS_AT_HAND(context, elements, bytes) IS_GPU(device_at_hand(context, elements, bytes))
memory_space device_at_hand(sparsum_context *context, int64_t elements, double bytes);

/* For work that has no GPU code. */
void device_choose_cpu(sparsum_context *context);

/* The bytes by which a method sizes its blocks: the limit, or else all of the device's memory. Never
 * what happens to be free, as results must repeat. */
double device_budget(const sparsum_context *context);

/* This rank's part of what is free on its GPU now. */
double device_free_share(sparsum_context *context);

/* Ends a call of several jobs, with the counts of its start. Its usage names the GPU if any job took it, and
 * otherwise says why the large ones did not. */
void device_report_since(sparsum_context *context, job_counts before);

/* Between these two, every job takes the device that was chosen last. */
typedef struct device_hold {
    device_request request;
    bool streaming;
    char reason[sizeof((sparsum_context *)0)->device_reason];
} device_hold;

device_hold device_hold_begin(sparsum_context *context);
void device_hold_end(sparsum_context *context, const device_hold *hold);
