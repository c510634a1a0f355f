/* The calls that gcc makes for a PARALLEL_FOR (openmp.h), on the pool. An OpenMP thread is a part of a pool's
 * job.
 *
 * Beside the standard: loops count upwards, and an ordered loop's chunks go to whoever is free. */
#include <pthread.h>
#include <stdbool.h>

#include "base/portable.h"
#include "runtime/threads/event.h"
#include "runtime/threads/pool.h"

typedef struct loop {
    long start, end, step, chunk;
} loop;

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps what threads write on lines of its own
typedef struct region {
    void (*body)(void *);
    void *data;
    int parts;
    loop range; /* its step is 0 if each part says it */
    _Alignas(CACHE_LINE) atomic_long next_chunk;
    _Alignas(CACHE_LINE) pthread_mutex_t lock; /* over the reductions */
    event changed;
    atomic_long turn; /* the ordered chunks that are done */
} region;

typedef struct part {
    region *all;
    int number;
    loop range;
    long chunk;
} part;

static _Thread_local part *running;

static void run_part(void *data, int number)
{
    region *all = data;
    part *outer = running;
    running = &(part){all, number, all->range, 0};
    all->body(all->data);
    running = outer;
}

int pooled_omp_get_thread_num(void)
{
    return running ? running->number : 0;
}

int pooled_omp_get_num_threads(void)
{
    return running ? running->all->parts : 1;
}

/* Every region says how many threads it wants. */
void pooled_GOMP_parallel_loop_nonmonotonic_dynamic(void (*body)(void *), void *data, unsigned threads,
                                                    long start, long end, long step, long chunk,
                                                    unsigned flags)
{
    (void)flags;
    region all = {.body = body,
                  .data = data,
                  .parts = pool_reserve((int)threads),
                  .range = {start, end, step, chunk},
                  .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    pool_run(run_part, &all, all.parts);
}

void pooled_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    pooled_GOMP_parallel_loop_nonmonotonic_dynamic(body, data, threads, 0, 0, 0, 0, flags);
}

bool pooled_GOMP_loop_nonmonotonic_dynamic_next(long *chunk_start, long *chunk_end)
{
    part *own = running;
    long span = own->range.step * own->range.chunk;
    own->chunk = atomic_fetch_add_explicit(&own->all->next_chunk, 1, memory_order_relaxed);
    *chunk_start = own->range.start + own->chunk * span;
    *chunk_end = smaller(*chunk_start + span, own->range.end);
    return *chunk_start < *chunk_end;
}

bool pooled_GOMP_loop_nonmonotonic_dynamic_start(long start, long end, long step, long chunk,
                                                 long *chunk_start, long *chunk_end)
{
    running->range = (loop){start, end, step, chunk};
    return pooled_GOMP_loop_nonmonotonic_dynamic_next(chunk_start, chunk_end);
}

bool pooled_GOMP_loop_ordered_static_start(long start, long end, long step, long chunk, long *chunk_start,
                                           long *chunk_end)
{
    return pooled_GOMP_loop_nonmonotonic_dynamic_start(start, end, step, larger(chunk, 1), chunk_start,
                                                       chunk_end);
}

void pooled_GOMP_ordered_start(void)
{
    region *all = running->all;
    for (uint32_t seen; seen = event_count(&all->changed), atomic_load(&all->turn) < running->chunk;)
        event_await(&all->changed, seen);
}

/* The turn passes with the chunk, as that may have more iterations, or skip the ordered block. */
void pooled_GOMP_ordered_end(void)
{
}

bool pooled_GOMP_loop_ordered_static_next(long *chunk_start, long *chunk_end)
{
    pooled_GOMP_ordered_start();
    atomic_store(&running->all->turn, running->chunk + 1);
    event_signal(&running->all->changed);
    return pooled_GOMP_loop_nonmonotonic_dynamic_next(chunk_start, chunk_end);
}

void pooled_GOMP_loop_end_nowait(void)
{
}

void pooled_GOMP_atomic_start(void)
{
    pthread_mutex_lock(&running->all->lock);
}

void pooled_GOMP_atomic_end(void)
{
    pthread_mutex_unlock(&running->all->lock);
}
