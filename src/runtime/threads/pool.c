/* Worker n takes part n of a job, and so finds the last job's data in its cache. A thread that has done its
 * own part then takes any that nobody has begun. So a job never waits for a worker that is asleep, or whose
 * core another program has: it waits only for parts that are under way. */
#include "runtime/threads/pool.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/portable.h"
#include "base/system.h"
#include "runtime/threads/background.h"
#include "runtime/threads/event.h"

static const double RETRY_SECONDS = 1;

typedef struct worker {
    _Alignas(CACHE_LINE) event called;
    atomic_bool dismissed;
    int number;
    uint64_t last_job; /* of which it has taken a part */
    struct pool *home;
    pthread_t thread;
} worker;

typedef struct pool {
    _Alignas(CACHE_LINE) pool_job *job;
    void *data;
    int parts;
    uint64_t jobs;                             /* so far */
    atomic_int words;                          /* of `open` that the job uses */
    _Atomic uint64_t open[MOST_THREADS / 64];  /* a bit for each part that nobody has taken */
    _Alignas(CACHE_LINE) atomic_int remaining; /* parts that are not done */
    event finished;
    _Alignas(CACHE_LINE) int threads; /* the workers are numbered from 1 up to this */
    double retry_at;                  /* after the system has refused a thread */
    worker *workers[MOST_THREADS];
} pool;

static pthread_key_t own_pool;
static bool has_key;
static _Thread_local bool in_job;

/* Waking a thread that sleeps can take tens of microseconds in a virtual machine, so each wakes only a few.
 */
static void call_children(pool *home, int parent)
{
    enum { CHILDREN = 4 };
    for (int child = CHILDREN * parent + !parent; child < smaller(CHILDREN * (parent + 1LL), home->parts);
         child++)
        event_signal(&home->workers[child]->called);
}

/* `own` is NULL for the caller. The job is read only once the part is taken: a worker that comes late may get
 * one of the next job. */
static void try_part(pool *home, worker *own, int part)
{
    uint64_t bit = 1ULL << part % 64;
    if (!(atomic_fetch_and(&home->open[part / 64], ~bit) & bit))
        return;
    if (own && own->last_job != home->jobs) {
        own->last_job = home->jobs;
        call_children(home, own->number);
    }
    home->job(home->data, part);
    if (atomic_fetch_sub(&home->remaining, 1) == 1)
        event_signal(&home->finished);
}

/* From the top, as the workers are called from the bottom. */
static void take_open_parts(pool *home, worker *own)
{
    for (int word = atomic_load(&home->words) - 1; word >= 0; word--)
        for (uint64_t bits; (bits = atomic_load(&home->open[word])) != 0;)
            try_part(home, own, 64 * word + 63 - __builtin_clzll(bits));
}

static void *serve(void *data)
{
    worker *own = data;
    in_job = true;
    for (uint32_t seen = 0;;) {
        event_await(&own->called, seen);
        seen = event_count(&own->called);
        if (atomic_load(&own->dismissed))
            return NULL;
        try_part(own->home, own, own->number);
        take_open_parts(own->home, own);
    }
}

/* Not from memory_new: a pool outlasts the call that made it, and a failure here is no error. */
static void *allocate_lines(size_t bytes)
{
    void *memory;
    return posix_memalign(&memory, CACHE_LINE, bytes) == 0 ? memset(memory, 0, bytes) : NULL;
}

static bool add_worker(pool *home)
{
    worker *own = allocate_lines(sizeof *own);
    if (!own)
        return false;
    own->number = home->threads;
    own->home = home;
    if (!thread_start(&own->thread, serve, own)) {
        free(own);
        return false;
    }
    home->workers[home->threads++] = own;
    return true;
}

static void shrink(pool *home, int threads)
{
    for (int number = threads; number < home->threads; number++) {
        atomic_store(&home->workers[number]->dismissed, true);
        event_signal(&home->workers[number]->called);
    }
    while (home->threads > threads) {
        worker *own = home->workers[--home->threads];
        pthread_join(own->thread, NULL);
        free(own);
    }
}

static void free_pool(void *home)
{
    shrink(home, 1);
    free(home);
}

/* A forked child has none of the workers, and starts its own. */
static void forget_pool(void)
{
    pthread_setspecific(own_pool, NULL);
}

__attribute__((constructor)) static void make_key(void)
{
    has_key = pthread_key_create(&own_pool, free_pool) == 0 && pthread_atfork(NULL, NULL, forget_pool) == 0;
}

static pool *find_pool(void)
{
    pool *home = pthread_getspecific(own_pool);
    if (home || !(home = allocate_lines(sizeof *home)))
        return home;
    home->threads = 1;
    if (pthread_setspecific(own_pool, home) == 0)
        return home;
    free(home);
    return NULL;
}

int pool_reserve(int threads)
{
    pool *home = threads > 1 && has_key && !in_job ? find_pool() : NULL;
    if (!home)
        return 1;
    int had = home->threads;
    while (home->threads < smaller(threads, MOST_THREADS) && system_seconds() >= home->retry_at) {
        if (add_worker(home))
            continue;
        /* The stacks may have used up the address space, so half of the new ones go back. */
        shrink(home, (had + home->threads) / 2);
        home->retry_at = system_seconds() + RETRY_SECONDS;
    }
    return (int)smaller(threads, home->threads);
}

void pool_run(pool_job *job, void *data, int parts)
{
    if (parts == 1) {
        job(data, 0);
        return;
    }
    pool *home = pthread_getspecific(own_pool);
    int words = (int)divide_up(parts, 64);
    home->job = job;
    home->data = data;
    home->parts = parts;
    home->jobs++;
    atomic_store_explicit(&home->words, words, memory_order_relaxed);
    atomic_store_explicit(&home->remaining, parts - 1, memory_order_relaxed);
    for (int word = 0; word < words; word++) {
        uint64_t bits = UINT64_MAX >> larger(64 * (word + 1) - parts, 0);
        atomic_store_explicit(&home->open[word], word ? bits : bits - 1, memory_order_release);
    }
    for (int number = 1; number < parts; number++)
        event_raise(&home->workers[number]->called);
    call_children(home, 0);
    in_job = true;
    job(data, 0);
    take_open_parts(home, NULL);
    in_job = false;
    for (uint32_t seen; seen = event_count(&home->finished), atomic_load(&home->remaining) > 0;)
        event_await(&home->finished, seen);
}
