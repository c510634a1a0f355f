/* The calls that gcc makes for OpenMP (openmp.h), on the pool. An OpenMP thread is a part of a pool's job.
 *
 * Beside the standard: a region's critical sections and reductions have one lock, which is the region's own,
 * so they cannot nest and exclude no other region; loops count upwards; and an ordered loop's chunks go to
 * whoever is free. */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/portable.h"
#include "runtime/threads/event.h"
#include "runtime/threads/pool.h"

typedef struct loop {
    long start, end, step, chunk;
} loop;

typedef struct task {
    struct task *next;
    void (*body)(void *);
    _Alignas(CACHE_LINE) char data[];
} task;

typedef struct region {
    void (*body)(void *);
    void *data;
    int parts;
    loop first_loop; /* of a combined `parallel for`; else its step is 0 */

    /* The chunks of all the region's loops are numbered in one sequence, so no loop needs setting up. */
    _Alignas(CACHE_LINE) atomic_long next_ticket;

    _Alignas(CACHE_LINE) pthread_mutex_t lock;
    int singles; /* that have been taken */
    task *tasks;
    atomic_int sources; /* tasks that are not done, and parts in a `single`: more tasks may come of them */

    _Alignas(CACHE_LINE) event changed; /* any of these, or the tasks */
    atomic_long turn;                   /* the ordered chunks that are done */
    atomic_long arrivals;               /* at all barriers so far */
} region;

typedef struct part {
    region *all;
    int number;
    loop current;
    long first_ticket, end_ticket; /* of the current loop */
    long ticket;                   /* drawn, but for a later loop; or -1 */
    long first_turn, end_turn, turn;
    long barriers;
    int singles;
    bool in_single, expects_tasks;
} part;

static _Thread_local part *running;

static void await_count(region *all, atomic_long *count, long least)
{
    for (uint32_t seen; seen = event_count(&all->changed), atomic_load(count) < least;)
        event_await(&all->changed, seen);
}

static void begin_loop(part *own, loop next)
{
    own->current = next;
    own->first_ticket = own->end_ticket;
    own->end_ticket += divide_up(larger(next.end - next.start, 0), next.step * next.chunk);
}

/* Returns the chunk's number in its loop, or -1 after the last. */
static long take_chunk(part *own, long *start, long *end)
{
    if (own->ticket < 0)
        own->ticket = atomic_fetch_add_explicit(&own->all->next_ticket, 1, memory_order_relaxed);
    if (own->ticket >= own->end_ticket)
        return -1;
    long chunk = own->ticket - own->first_ticket;
    long span = own->current.step * own->current.chunk;
    own->ticket = -1;
    *start = own->current.start + chunk * span;
    *end = smaller(*start + span, own->current.end);
    return chunk;
}

static void end_source(region *all)
{
    if (atomic_fetch_sub(&all->sources, 1) == 1)
        event_signal(&all->changed);
}

static void finish_tasks(part *own)
{
    region *all = own->all;
    if (own->in_single)
        end_source(all);
    for (uint32_t seen;
         own->expects_tasks && (seen = event_count(&all->changed), atomic_load(&all->sources));) {
        pthread_mutex_lock(&all->lock);
        task *next = all->tasks;
        all->tasks = next ? next->next : NULL;
        pthread_mutex_unlock(&all->lock);
        if (next) {
            next->body(next->data);
            free(next);
            end_source(all);
        } else {
            event_await(&all->changed, seen);
        }
    }
    own->in_single = own->expects_tasks = false;
}

static void run_part(void *data, int number)
{
    part own = {.all = data, .number = number, .ticket = -1};
    part *outer = running;
    running = &own;
    if (own.all->first_loop.step)
        begin_loop(&own, own.all->first_loop);
    own.all->body(own.all->data);
    finish_tasks(&own);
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
                  .first_loop = {start, end, step, chunk},
                  .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    pool_run(run_part, &all, all.parts);
}

void pooled_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    pooled_GOMP_parallel_loop_nonmonotonic_dynamic(body, data, threads, 0, 0, 0, 0, flags);
}

bool pooled_GOMP_loop_nonmonotonic_dynamic_next(long *chunk_start, long *chunk_end)
{
    return take_chunk(running, chunk_start, chunk_end) >= 0;
}

bool pooled_GOMP_loop_nonmonotonic_dynamic_start(long start, long end, long step, long chunk,
                                                 long *chunk_start, long *chunk_end)
{
    begin_loop(running, (loop){start, end, step, chunk});
    return pooled_GOMP_loop_nonmonotonic_dynamic_next(chunk_start, chunk_end);
}

static bool take_ordered_chunk(part *own, long *start, long *end)
{
    long chunk = take_chunk(own, start, end);
    own->turn = own->first_turn + chunk;
    return chunk >= 0;
}

bool pooled_GOMP_loop_ordered_static_start(long start, long end, long step, long chunk, long *chunk_start,
                                           long *chunk_end)
{
    part *own = running;
    begin_loop(own, (loop){start, end, step, larger(chunk, 1)});
    own->first_turn = own->end_turn;
    own->end_turn += own->end_ticket - own->first_ticket;
    return take_ordered_chunk(own, chunk_start, chunk_end);
}

void pooled_GOMP_ordered_start(void)
{
    await_count(running->all, &running->all->turn, running->turn);
}

/* The turn passes with the chunk, as that may have more iterations, or skip the ordered block. */
void pooled_GOMP_ordered_end(void)
{
}

bool pooled_GOMP_loop_ordered_static_next(long *chunk_start, long *chunk_end)
{
    part *own = running;
    pooled_GOMP_ordered_start();
    atomic_store(&own->all->turn, own->turn + 1);
    event_signal(&own->all->changed);
    return take_ordered_chunk(own, chunk_start, chunk_end);
}

void pooled_GOMP_barrier(void)
{
    part *own = running;
    finish_tasks(own);
    long all_there = ++own->barriers * own->all->parts;
    if (atomic_fetch_add(&own->all->arrivals, 1) + 1 == all_there)
        event_signal(&own->all->changed);
    await_count(own->all, &own->all->arrivals, all_there);
}

void pooled_GOMP_loop_end(void)
{
    pooled_GOMP_barrier();
}

void pooled_GOMP_loop_end_nowait(void)
{
}

void pooled_GOMP_atomic_start(void)
{
    if (running)
        pthread_mutex_lock(&running->all->lock);
}

void pooled_GOMP_atomic_end(void)
{
    if (running)
        pthread_mutex_unlock(&running->all->lock);
}

void pooled_GOMP_critical_name_start(void **name)
{
    (void)name;
    pooled_GOMP_atomic_start();
}

void pooled_GOMP_critical_name_end(void **name)
{
    (void)name;
    pooled_GOMP_atomic_end();
}

/* The other parts stay for the tasks that this one makes. */
bool pooled_GOMP_single_start(void)
{
    part *own = running;
    pthread_mutex_lock(&own->all->lock);
    bool first = own->singles++ == own->all->singles;
    own->all->singles += first;
    atomic_fetch_add(&own->all->sources, first && !own->in_single);
    pthread_mutex_unlock(&own->all->lock);
    own->in_single |= first;
    own->expects_tasks = true;
    return first;
}

/* For tasks without dependences, whose data are plain numbers and pointers: those need no `copy`. Later
 * arguments differ between versions of gcc. */
void pooled_GOMP_task(void (*body)(void *), void *data, void (*copy)(void *, void *), long bytes)
{
    (void)copy;
    part *own = running;
    void *memory = NULL;
    if (!own || own->all->parts == 1 ||
        posix_memalign(&memory, CACHE_LINE, sizeof(task) + (size_t)bytes) != 0) {
        body(data);
        return;
    }
    task *made = memory;
    made->body = body;
    if (bytes > 0)
        memcpy(made->data, data, (size_t)bytes);
    own->expects_tasks = true;
    atomic_fetch_add(&own->all->sources, 1);
    pthread_mutex_lock(&own->all->lock);
    made->next = own->all->tasks;
    own->all->tasks = made;
    pthread_mutex_unlock(&own->all->lock);
    event_signal(&own->all->changed);
}
