#include "dist/thread_ranks.h"

#include <pthread.h>

#include "base/memory.h"
#include "base/portable.h"
#include "dist/communicator.h"
#include "runtime/gpu.h"

typedef struct rank_thread {
    struct thread_ranks *all;
    sparsum_context *context;
    pthread_t thread;
    const sparsum_parcel *sent;
} rank_thread;

typedef struct thread_ranks {
    rank_job *job;
    void *data;
    int32_t ranks;
    pthread_mutex_t gate; /* held until every thread exists */
    bool complete;
    pthread_barrier_t barrier;
    rank_thread threads[];
} thread_ranks;

static int exchange(void *data, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    rank_thread *own = data;
    thread_ranks *all = own->all;
    own->sent = sent;
    pthread_barrier_wait(&all->barrier);
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const char *from = all->threads[rank].sent[own - all->threads].data;
        char *to = received[rank].data;
        /* Threads can have one array in common. */
        if (own != &all->threads[rank] && to != from)
            context_copy(own->context, to, from, (int64_t)received[rank].bytes);
    }
    pthread_barrier_wait(&all->barrier);
    return 0;
}

static sparsum_status work(rank_thread *own)
{
    sparsum_context *context = own->context;
    comm_begin(context);
    for (int32_t rank = 0; IS_GPU(context->space) && rank < own->all->ranks; rank++)
        gpu_link(context, own->all->threads[rank].context->gpu_number);
    if (context->request != REQUEST_CUDA || gpu_start(context) == SPARSUM_OK)
        own->all->job(context, own->all->data);
    /* Helpers may be a long way from their next step together. */
    for (int32_t rank = 1; !context_ok(context) && rank < own->all->ranks; rank++)
        sparsum_context_cancel(own->all->threads[rank].context);
    return comm_end(context);
}

static void *help(void *data)
{
    rank_thread *own = data;
    pthread_mutex_lock(&own->all->gate);
    pthread_mutex_unlock(&own->all->gate);
    if (own->all->complete)
        work(own);
    return NULL;
}

static sparsum_status link_ranks(thread_ranks *all, sparsum_context *context)
{
    sparsum_status status = SPARSUM_OK;
    context->threads = (int)larger(context->threads / all->ranks, 1);
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        rank_thread *own = &all->threads[rank];
        own->all = all;
        own->context = rank ? context->helpers[rank - 1] : context;
        own->context->threads = context->threads;
        own->context->space = context->space;
        own->context->streaming = context->streaming;
        own->context->spare_bytes = context->spare_bytes;
        if (rank > 0)
            __atomic_store_n(&context_renew(own->context)->cancelled, 0, __ATOMIC_RELAXED);
        sparsum_collectives links = {sizeof links, rank, all->ranks, rank, all->ranks, exchange, own};
        if (status == SPARSUM_OK)
            status = comm_new(&links, &own->context->comm, context->error);
        if (status == SPARSUM_OK)
            own->context->comm->in_one_process = true;
    }
    return status;
}

static sparsum_status run_threads(thread_ranks *all)
{
    pthread_mutex_init(&all->gate, NULL);
    pthread_barrier_init(&all->barrier, NULL, (unsigned)all->ranks);
    pthread_mutex_lock(&all->gate);
    int32_t started = 1;
    while (started < all->ranks &&
           pthread_create(&all->threads[started].thread, NULL, help, &all->threads[started]) == 0)
        started++;
    all->complete = started == all->ranks;
    pthread_mutex_unlock(&all->gate);
    sparsum_status status = all->complete ? work(all->threads)
                                          : fail(all->threads->context->error, SPARSUM_NO_MEMORY,
                                                 "a thread for a GPU could not be started");
    while (--started > 0)
        pthread_join(all->threads[started].thread, NULL);
    pthread_barrier_destroy(&all->barrier);
    pthread_mutex_destroy(&all->gate);
    return status;
}

sparsum_status run_on_ranks(sparsum_context *context, rank_job *job, void *data)
{
    if (!context_ok(context))
        return context_status(context);
    if (context->helper_count == 0)
        return job(context, data);
    int32_t ranks = job_ranks(context);
    thread_ranks *all = memory_new(1, sizeof *all + (size_t)ranks * sizeof(rank_thread), context->error);
    if (!all)
        return SPARSUM_NO_MEMORY;
    *all = (thread_ranks){.job = job, .data = data, .ranks = ranks};
    int threads = context->threads;
    sparsum_status status = UNTIL_FAILURE(link_ranks(all, context), run_threads(all));
    if (status == SPARSUM_OK) {
        context->usage.ranks = ranks;
        context->usage.received_bytes += context->comm->received_bytes;
        context->peak[ON_GPU] = (double)context->comm->peaks[ON_GPU];
    }
    context->threads = threads;
    for (int32_t rank = 0; rank < ranks; rank++) {
        comm_free(all->threads[rank].context->comm);
        all->threads[rank].context->comm = NULL;
    }
    memory_free(all);
    return status;
}
