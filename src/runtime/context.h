/* The context: the device, threads, seed and limits of a call, its clock, and its progress. */
#pragma once

#include "base/error.h"
#include "runtime/isa.h"
#include "runtime/threads/parallel.h"

typedef enum device_request { REQUEST_AUTO, REQUEST_CPU, REQUEST_CUDA } device_request;

/* Where an array lives. */
typedef enum memory_space { ON_HOST, ON_GPU, SPACES } memory_space;

/* False in a build without CUDA, where the compiler then drops what it guards. So code for the GPU can be
 * named anywhere, as in `IS_GPU(space) ? &steps_cuda : &steps_cpu`. Without optimization, that takes a
 * condition that starts with it. */
#define IS_GPU(space) (SPARSUM_CUDA && (space) == ON_GPU)

typedef enum phase {
    PHASE_IDLE,
    PHASE_READ,
    PHASE_START,
    PHASE_TRANSFER,
    PHASE_COMPUTE,
    PHASE_WRITE,
    PHASES
} phase;

/* How many jobs got a GPU, and how many wanted one and ran on the CPU. */
typedef struct job_counts {
    int64_t on_gpu, refused;
} job_counts;

struct sparsum_context {
    sparsum_error *error; /* of the current call: `failure` */
    sparsum_error failure;

    device_request request;
    int gpu_number;
    bool any_gpu;               /* no card is picked yet, and the number counts round the usable ones */
    int32_t gpu_sharers;        /* the other ranks on the same card */
    struct gpu_runtime *gpu;    /* NULL until CUDA is needed */
    bool has_open_card;         /* another thread has started it, so that takes no time */
    struct device_cache *cache; /* of the table that was used last, or NULL */
    instruction_set isa;
    int threads;
    uint64_t seed;
    uint64_t memory_limit;
    bool exact_ids;
    int32_t block_entries; /* the most in a block */
    int64_t shared_bytes;  /* the most of a GPU's shared memory that is used */

    int32_t rank, ranks;       /* 0 and 1, but for a call that ranks make together (communicator.h) */
    struct communicator *comm; /* or NULL */
    sparsum_context **helpers; /* for the other GPUs of this process (thread_ranks.h) */
    int32_t helper_count;
    bool is_helper; /* so it leaves what the threads have in common alone */

    memory_space space;                /* where the current method runs */
    bool streaming;                    /* its entries stay in pinned host memory */
    double spare_bytes;                /* the GPU has this much more than it needs to run that way */
    double held[SPACES], peak[SPACES]; /* by arenas */
    bool planning;                     /* they only count (arena.h) */
    const char
        *advice; /* for a refusal, where the caller cannot set the options that a job would name; or NULL */
    job_counts jobs;
    char gpu_label[16];
    char gpus_label[256];
    char device_reason[256];
    char gpu_refusal[256]; /* the reason of the last job that was refused */

    sparsum_progress_callback on_progress;
    void *progress_data;
    void (*on_check)(void *data); /* may fail the call, wherever it could be cancelled; or NULL */
    void *check_data;
    int cancelled;

    phase current_phase;
    double phase_began;
    double seconds[PHASES];
    sparsum_usage usage;
};

/* Makes a context that has not failed, from a copy of another or from zeros. */
static inline sparsum_context *context_renew(sparsum_context *context)
{
    context->error = error_clear(&context->failure);
    return context;
}

/* The runtime's steps (allocations, copies, launches, collectives and progress) do nothing once the call has
 * failed, and return its status. So a driver reads as its algorithm does, and looks at the status only where
 * it loops, or would touch an array itself. */
static inline sparsum_status context_status(const sparsum_context *context)
{
    return context->error->status;
}

static inline bool context_ok(const sparsum_context *context)
{
    return context->error->status == SPARSUM_OK;
}

/* A public function, from its start to its end. */
typedef struct call {
    sparsum_context *context;
    sparsum_error *error; /* the caller's */
    phase outer;
} call;

/* PHASE_IDLE leaves the clock as it is. */
call call_begin(sparsum_context *context, phase next, sparsum_error *error);

/* Gives the caller the failure, if there is one, and returns its status. */
sparsum_status call_end(call own);

/* Makes a context for work on another thread, with the same settings and so many threads. It has no ranks and
 * no callbacks, and starts CUDA for itself. */
sparsum_context *context_beside(const sparsum_context *context, int threads, sparsum_context *own);

/* Charges the time so far to the current phase, enters `next`, and returns the phase that it left. */
phase context_enter(sparsum_context *context, phase next);

/* As many threads as have `grain` units of the work each, so that small inputs stay serial. */
int context_threads(const sparsum_context *context, int64_t work, int64_t grain);

/* memcpy, on several threads if that gains. */
void context_copy(const sparsum_context *context, void *to, const void *from, int64_t bytes);

/* Reports progress, and fails if the call was cancelled. Only for the thread that made the call. */
sparsum_status context_progress(sparsum_context *context, const char *stage, double fraction);

static inline bool context_goes_on(sparsum_context *context, const char *stage, double fraction)
{
    return context_progress(context, stage, fraction) == SPARSUM_OK;
}

/* The same without a report. */
sparsum_status context_check(sparsum_context *context);

/* For worker threads, which stop early and leave the failure to the next context_progress. */
static inline bool context_cancelled(const sparsum_context *context)
{
    return __atomic_load_n(&context->cancelled, __ATOMIC_RELAXED);
}
