/* Runs the walkers in rounds. A round ends when their lists are full, or to report progress.
 *
 * A walker without work says so. Another then offers its shallowest node that has children left, and from
 * then on both take children from it. With a GPU, the walkers hand over every table that is small enough. */
#include "concepts/cbo/search.h"

#include "base/atomics.h"
#include "base/memory.h"
#include "base/system.h"
#include "concepts/cbo/handover.h"
#include "dist/placement.h"
#include "runtime/threads/event.h"
#include "runtime/threads/pool.h"

enum { FOUND_BYTES = 1 << 18, STEP_WORK = 64, CLOCKED_WORK = 1 << 13 };
static const double FIRST_ROUND_SECONDS = 2e-4, ROUND_SECONDS = 0.05;

/* Nothing cheap tells a search's size, so `auto` goes by the time that it has taken. Starting CUDA takes
 * about this long. The concepts are the same either way. */
static const double GPU_AFTER_SECONDS = 0.5;

typedef struct offer {
    buffer level, names;
} offer;

struct concept_search {
    walk job;
    concept_query query;
    arena memory;
    walker *walkers;
    offer *offers;        /* one for each walker */
    pthread_mutex_t lock; /* over them */
    int count;
    int32_t busy, hungry, pause;
    event changed;  /* for idle walkers: there is an offer, or the round is over */
    double seconds; /* of walking */
    bool device_chosen;
    handover link;
    concept_list found;
};

static bool has_children_left(const buffer *level)
{
    const node *at = level->data;
    return at && load_32(&at->next) < at->children;
}

/* Only the walker that took the memory counts it. */
static void share_buffer(walker *own, buffer *to, const buffer *from)
{
    buffer_release(own, to);
    *to = (buffer){memory_share(from->data), 0, true};
}

static void make_offer(concept_search *search, walker *own)
{
    for (buffer *level = own->levels; level < own->levels + own->depth; level++) {
        if (!has_children_left(level))
            continue;
        level->shared = own->names.shared = true;
        pthread_mutex_lock(&search->lock);
        share_buffer(own, &search->offers[own - search->walkers].level, level);
        share_buffer(own, &search->offers[own - search->walkers].names, &own->names);
        store_32(&search->hungry, 0);
        pthread_mutex_unlock(&search->lock);
        event_signal(&search->changed);
        return;
    }
}

static bool take_offer(concept_search *search, walker *own)
{
    if (own->level_count == 0 && !walker_add_level(own))
        return false;
    pthread_mutex_lock(&search->lock);
    for (int step = 1; step < search->count && own->depth == 0; step++) {
        const offer *other = &search->offers[(own - search->walkers + step) % search->count];
        if (has_children_left(&other->level)) {
            share_buffer(own, own->levels, &other->level);
            share_buffer(own, &own->names, &other->names);
            own->depth = 1;
            atomic_add_32(&search->busy, 1);
        }
    }
    store_32(&search->hungry, own->depth == 0 || load_32(&search->hungry));
    pthread_mutex_unlock(&search->lock);
    return own->depth > 0;
}

static bool wait_for_work(concept_search *search, walker *own)
{
    for (;;) {
        uint32_t seen = event_count(&search->changed);
        if (load_32(&search->pause) || load_32(&search->busy) == 0)
            return false;
        if (!load_32(&search->hungry) && take_offer(search, own))
            return true;
        event_await(&search->changed, seen);
    }
}

static bool should_pause(const concept_search *search, const walker *own)
{
    return own->error.status != SPARSUM_OK || sets_bytes(&own->found.intents) >= FOUND_BYTES ||
           (search->query.enough && own->count >= search->query.enough) ||
           __atomic_load_n(&search->link.full, __ATOMIC_RELAXED);
}

static void walk_on(concept_search *search, walker *own, bool may_wait, double deadline)
{
    for (int64_t work = 0; own->depth > 0 || (may_wait && wait_for_work(search, own));) {
        const buffer *level = &own->levels[own->depth - 1];
        node *parent = level->data;
        int32_t child = level->shared ? atomic_add_32(&parent->next, 1) : parent->next++;
        if (child >= parent->children) {
            if (--own->depth == 0 && atomic_add_32(&search->busy, -1) == 1)
                event_signal(&search->changed);
            continue;
        }
        (parent->words ? search->job.steps->enter : enter_list)(own, parent, child);
        work +=
            parent->words ? STEP_WORK + (int64_t)parent->rows * parent->words * parent->words : CLOCKED_WORK;
        bool late = work >= CLOCKED_WORK && system_seconds() > deadline;
        work = work >= CLOCKED_WORK ? 0 : work;
        if (late || should_pause(search, own)) {
            store_32(&search->pause, 1);
            event_signal(&search->changed);
        }
        if (load_32(&search->hungry))
            make_offer(search, own);
        if (load_32(&search->pause))
            return;
    }
}

/* The first round has one thread, which is all that a small search should start. A thread that has several
 * walkers, as the system gave too few, waits for work only once all of them are idle. */
static void run_round(concept_search *search)
{
    bool first = search->seconds == 0;
    double began = system_seconds();
    double deadline = began + (first ? FIRST_ROUND_SECONDS : ROUND_SECONDS);
    search->pause = search->hungry = 0;
    int threads = pool_reserve(first ? 1 : search->count);
    PARALLEL_FOR(threads)
    for (int thread = 0; thread < threads; thread++) {
        for (int index = thread; index < search->count; index += threads)
            walk_on(search, &search->walkers[index], false, deadline);
        if (!load_32(&search->pause))
            walk_on(search, &search->walkers[thread], true, deadline);
    }
    search->seconds += system_seconds() - began;
}

/* The least: the walkers' memory grows as they go, and the GPU's warps are as many as have room. */
static void plan(sparsum_context *context, const void *data)
{
    (void)data;
    plan_bytes(context, context->space, context->space == ON_GPU ? GPU_SEARCH_BYTES : 0);
}

/* A search of unknown size starts as a small one. */
static sparsum_status choose_device(concept_search *search, bool large)
{
    sparsum_context *context = search->job.context;
    device_choose(context, &(job_needs){"the search for concepts", "give it more memory", large ? 1e6 : 0,
                                        plan, NULL, false});
    search->device_chosen = large || context->request != REQUEST_AUTO;
    search->job.handover = context->space == ON_GPU ? &search->link : NULL;
    if (search->job.handover && !search->link.room)
        handover_open(&search->link, context);
    return context_status(context);
}

/* Few frequent columns make intents that are quicker to keep and to write as bits. */
static set_list choose_intents(const crosses *all, int32_t min_support)
{
    set_list intents = {0};
    for (int32_t column = 0; column < all->rows.columns; column++) {
        if (all->supports[column] < min_support)
            continue;
        if (intents.bit_count == MOST_SET_BITS)
            return (set_list){0};
        intents.legend[intents.bit_count++] = column;
    }
    intents.words = (int32_t)larger(divide_up(intents.bit_count, 64), 1);
    return intents;
}

/* The concept of all columns, if no row has them. */
static void add_bottom(concept_search *search)
{
    const crosses *all = search->job.all;
    walker *own = search->walkers;
    int32_t count = all->rows.columns;
    if (search->query.min_support > 0 || count < search->query.min_size ||
        (all->rows.rows > 0 && all->longest_row == count))
        return;
    own->count++;
    if (!search->query.listing)
        return;
    sparsum_error *error = search->job.context->error;
    int32_t *columns = arena_take(&search->memory, count, sizeof *columns);
    if (concepts_reserve(&own->found, 1, count, error) != SPARSUM_OK)
        return;
    for (int32_t column = 0; column < count; column++)
        columns[column] = column;
    own->found.supports[0] = 0;
    sets_add(&own->found.intents, columns, count, error);
}

concept_search *concept_search_new(sparsum_context *context, const crosses *all, concept_query query)
{
    concept_search *made = memory_new(1, sizeof *made, context->error);
    if (!made)
        return NULL;
    made->job = (walk){.context = context,
                       .all = all,
                       .min_support = (int32_t)larger(query.min_support, 1),
                       .min_size = query.min_size,
                       .listing = query.listing,
                       .steps = SIMD_PICK(context->isa, mask_steps)};
    made->query = query;
    made->lock = made->link.lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    made->memory = arena_in(context, ON_HOST);
    made->link.gpu.memory = arena_in(context, ON_GPU);
    made->device_chosen = query.on_cpu;
    if (!query.on_cpu)
        choose_device(made, false);
    made->found.intents = choose_intents(all, query.min_support);
    made->walkers = arena_take(&made->memory, context->threads, sizeof *made->walkers);
    made->offers = arena_take(&made->memory, context->threads, sizeof *made->offers);
    if (!made->offers)
        return made;
    for (; made->count < context->threads; made->count++)
        made->walkers[made->count] = (walker){.job = &made->job, .found = made->found};
    add_bottom(made);
    if (context_ok(context) && all->rows.rows >= made->job.min_support)
        enter_top(made->walkers);
    made->busy = made->walkers->depth > 0;
    return made;
}

static int64_t count_so_far(const concept_search *search)
{
    int64_t count = 0;
    for (int index = 0; index < search->count; index++)
        count += search->walkers[index].count;
    return count;
}

static void collect(concept_search *search)
{
    sparsum_error *error = search->job.context->error;
    for (walker *own = search->walkers; own < search->walkers + search->count; own++) {
        error_pass_on(error, &own->error, NULL, 0);
        concepts_append(&search->found, &own->found, error);
        own->found.intents.count = 0;
    }
}

const concept_list *concept_search_next(concept_search *search)
{
    sparsum_context *context = search->job.context;
    handover *link = &search->link;
    search->found.intents.count = 0;
    collect(search);
    while (context_ok(context) && search->found.intents.count == 0 &&
           (search->busy > 0 || link->batch.count > 0) &&
           !(search->query.enough && count_so_far(search) >= search->query.enough)) {
        if (!search->device_chosen && search->seconds > GPU_AFTER_SECONDS &&
            choose_device(search, true) != SPARSUM_OK)
            break;
        if (link->full || search->busy == 0)
            handover_run(link, search->walkers, search->count);
        else
            run_round(search);
        collect(search);
        context_progress(context, "searching", -1);
    }
    return &search->found;
}

void concept_search_free(concept_search *search)
{
    if (!search)
        return;
    for (int index = 0; index < search->count; index++) {
        buffer_release(search->walkers, &search->offers[index].level);
        buffer_release(search->walkers, &search->offers[index].names);
        walker_release(&search->walkers[index]);
    }
    handover_release(&search->link);
    concepts_release(&search->found);
    arena_release(&search->memory);
    memory_free(search);
}

int64_t count_concepts(sparsum_context *context, const crosses *all, concept_query query)
{
    query.listing = false;
    concept_search *search = concept_search_new(context, all, query);
    if (!search)
        return 0;
    concept_search_next(search);
    int64_t count = context_ok(context) ? count_so_far(search) : 0;
    concept_search_free(search);
    return count;
}
