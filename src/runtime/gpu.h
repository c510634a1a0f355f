/* The CUDA runtime, without its types: gpu_cuda.c, or gpu_none.c in a build without nvcc.
 * All of a context's GPU work runs in order on one stream, but for the copies beside it. */
#pragma once

#include "runtime/context.h"

typedef struct gpu_card {
    char name[256];
    int multiprocessors;
    int shared_bytes; /* the most that one block can ask for */
    uint64_t total_bytes;
    unsigned char uuid[16]; /* the same in every process, whatever its number is there */
} gpu_card;

#define GPU_FORKED "no usable GPU: this process was forked after CUDA was used"

enum { MOST_GPUS = 64, STAGING_BUFFERS = 2 };

typedef struct gpu_runtime {
    gpu_card card;
    struct CUstream_st *stream;
    char *staging; /* pinned, made at the first large copy */
    struct CUevent_st *staged[STAGING_BUFFERS];
    struct CUstream_st *beside; /* like the event, made for the first copy beside the kernels */
    struct CUevent_st *reached;
    bool started_in_child;
} gpu_runtime;

/* 0 when there is no driver or no card. */
int gpu_count(void);

/* Fails for a card that this build cannot use. Like the next, it opens no context on any card. */
sparsum_status gpu_describe(int number, gpu_card *card, sparsum_error *error);

/* Settles the context's `gpu_number`, and describes that card. */
sparsum_status gpu_pick(sparsum_context *context, gpu_card *card);

/* Starts CUDA if the context has not yet, and makes its card the calling thread's current one. */
sparsum_status gpu_start(sparsum_context *context);
void gpu_stop(sparsum_context *context);

/* 0 after a failure. */
uint64_t gpu_available_memory(sparsum_context *context);

/* Methods allocate through an arena, which calls these. */
void *gpu_allocate(sparsum_context *context, size_t bytes);
void gpu_free(sparsum_context *context, void *memory);
void gpu_free_on(int number, void *memory);
void *gpu_allocate_pinned(sparsum_context *context, size_t bytes);
void gpu_free_pinned(sparsum_context *context, void *memory);

/* Whether the memory is that of the context's GPU, or managed. */
bool gpu_holds(const sparsum_context *context, const void *memory);

/* These only start the work. */
sparsum_status gpu_clear(sparsum_context *context, void *memory, size_t bytes);
sparsum_status gpu_copy(sparsum_context *context, void *to, const void *from, size_t bytes);

/* These return when the stream is idle. A caller's array in place of the host's can be on the GPU too. */
sparsum_status gpu_upload(sparsum_context *context, void *to, const void *from, size_t bytes);
sparsum_status gpu_download(sparsum_context *context, void *to, const void *from, size_t bytes);
sparsum_status gpu_wait(sparsum_context *context);

/* Starts a copy, of pinned memory or to another GPU, once the work so far is done. Later work goes on beside
 * it, up to gpu_await_copies. Neither keeps the host waiting. */
sparsum_status gpu_copy_beside(sparsum_context *context, void *to, const void *from, size_t bytes);
sparsum_status gpu_await_copies(sparsum_context *context);

/* Waits for both streams, even after a failure. */
void gpu_drain(sparsum_context *context);

/* Lets the context's card reach another one without the host, where the machine can do that. */
void gpu_link(sparsum_context *context, int other);

/* Only in a build with CUDA: the status for a cudaError_t that came from doing `action`. */
sparsum_status gpu_check(int code, const char *action, sparsum_error *error);

/* Likewise: a call of CUDA as a step of the runtime. */
#define GPU_STEP(context, call, action)                                                                      \
    (context_ok(context) ? gpu_check(call, action, (context)->error) : context_status(context))

/* Likewise, for clean-up, which may come on any thread: makes a card that has been started the current one,
 * and then gives the thread back the context that it had. CUDA would otherwise open one on card 0. */
struct CUctx_st *gpu_visit(int number);
void gpu_leave(struct CUctx_st *before);

#if !SPARSUM_CUDA
sparsum_status gpu_absent(sparsum_context *context, ...);
#define gpu_pick gpu_absent
#define gpu_start gpu_absent
#define gpu_upload gpu_absent
#define gpu_download gpu_absent
#define gpu_copy gpu_absent
#define gpu_clear gpu_absent
#define gpu_wait gpu_absent
#define gpu_copy_beside gpu_absent
#define gpu_await_copies gpu_absent
#define gpu_link gpu_absent
#define gpu_free gpu_absent
#define gpu_free_pinned gpu_absent
#define gpu_allocate_pinned gpu_allocate
#endif
