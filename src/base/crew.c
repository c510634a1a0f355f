#include "base/crew.h"

#include <pthread.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/team.h"
#include "device/gpu.h"

typedef struct member {
    struct crew *all;
    sparsum_context *context;
    pthread_t thread;
    const sparsum_parcel *sent;
    sparsum_error error;
} member;

typedef struct crew {
    crew_job *job;
    void *data;
    int32_t ranks;
    pthread_mutex_t gate; /* held until every thread exists */
    bool complete;
    pthread_barrier_t meeting;
    member members[];
} crew;

static int exchange(void *data, const sparsum_parcel *sent, const sparsum_parcel *received)
{
    member *own = data;
    crew *all = own->all;
    own->sent = sent;
    pthread_barrier_wait(&all->meeting);
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        const char *from = all->members[rank].sent[own - all->members].data;
        char *to = received[rank].data;
        /* Threads can have one array in common. */
        if (own != &all->members[rank] && to != from)
            context_copy(own->context, to, from, (int64_t)received[rank].bytes);
    }
    pthread_barrier_wait(&all->meeting);
    return 0;
}

static sparsum_status work(member *own)
{
    sparsum_context *context = own->context;
    team_begin(context);
    sparsum_status status = context->request == REQUEST_CUDA ? gpu_start(context, &own->error) : SPARSUM_OK;
    if (status == SPARSUM_OK)
        status = own->all->job(context, own->all->data, &own->error);
    /* Helpers may be a long way from their next step together. */
    for (int32_t rank = 1; status != SPARSUM_OK && rank < own->all->ranks; rank++)
        sparsum_context_cancel(own->all->members[rank].context);
    return team_end(context, status, &own->error);
}

static void *help(void *data)
{
    member *own = data;
    pthread_mutex_lock(&own->all->gate);
    pthread_mutex_unlock(&own->all->gate);
    if (own->all->complete)
        work(own);
    return NULL;
}

static sparsum_status enlist(crew *all, sparsum_context *context, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    context->threads = (int)larger(context->threads / all->ranks, 1);
    for (int32_t rank = 0; rank < all->ranks; rank++) {
        member *own = &all->members[rank];
        own->all = all;
        own->context = rank ? context->helpers[rank - 1] : context;
        own->context->threads = context->threads;
        own->context->space = context->space;
        own->context->streaming = context->streaming;
        own->context->spare_bytes = context->spare_bytes;
        if (rank > 0)
            __atomic_store_n(&own->context->cancelled, 0, __ATOMIC_RELAXED);
        sparsum_collectives links = {sizeof links, rank, all->ranks, rank, all->ranks, exchange, own};
        if (status == SPARSUM_OK)
            status = team_new(&links, &own->context->team, error);
    }
    return status;
}

static sparsum_status run_members(crew *all, sparsum_error *error)
{
    pthread_mutex_init(&all->gate, NULL);
    pthread_barrier_init(&all->meeting, NULL, (unsigned)all->ranks);
    pthread_mutex_lock(&all->gate);
    int32_t started = 1;
    while (started < all->ranks &&
           pthread_create(&all->members[started].thread, NULL, help, &all->members[started]) == 0)
        started++;
    all->complete = started == all->ranks;
    pthread_mutex_unlock(&all->gate);
    sparsum_status status = all->complete ? work(all->members)
                                          : fail(&all->members->error, SPARSUM_NO_MEMORY,
                                                 "a thread for a GPU could not be started");
    while (--started > 0)
        pthread_join(all->members[started].thread, NULL);
    pthread_barrier_destroy(&all->meeting);
    pthread_mutex_destroy(&all->gate);
    if (error && status != SPARSUM_OK)
        *error = all->members->error;
    return status;
}

sparsum_status crew_run(sparsum_context *context, crew_job *job, void *data, sparsum_error *error)
{
    if (context->helper_count == 0)
        return job(context, data, error);
    int32_t ranks = crew_ranks(context);
    crew *all = memory_new(1, sizeof *all + (size_t)ranks * sizeof(member), error);
    if (!all)
        return SPARSUM_NO_MEMORY;
    *all = (crew){.job = job, .data = data, .ranks = ranks};
    int threads = context->threads;
    sparsum_status status = enlist(all, context, error);
    if (status == SPARSUM_OK)
        status = run_members(all, error);
    if (status == SPARSUM_OK) {
        context->usage.ranks = ranks;
        context->usage.received_bytes += context->team->received_bytes;
        context->usage.peak_device_bytes = context->team->peak_device_bytes;
    }
    context->threads = threads;
    for (int32_t rank = 0; rank < ranks; rank++) {
        team_free(all->members[rank].context->team);
        all->members[rank].context->team = NULL;
    }
    memory_free(all);
    return status;
}
