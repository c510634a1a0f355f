/* Finding the best candidates of each query on the CPU.
 *
 * A batch of queries goes through the candidates a tile at a time, so that a strip of the dense copy is
 * fetched once for all of them. A query with few products gathers them in a hash table instead, and never
 * looks at the other candidates. */

#include <pthread.h>

#include "neighbors/index_cpu.h"

enum {
    BATCH = 512,
    TILE = 8192,
    SLICE_BYTES = 1 << 18, /* of a strip: what stays in the cache */
    BATCH_ENTRIES = 1 << 20,
    MOST_HASHED = 1 << 15,
    THREAD_PRODUCTS = 1 << 16,
    AHEAD = 8
};

typedef struct query {
    int32_t position;
    int32_t begin, end; /* its entries */
    int32_t *cursors;   /* by entry, from `begin`: the next posting */
    uint64_t *list;
    int32_t room;
    screen line;
} query;

typedef struct hashed_sum {
    int32_t position, overlap; /* empty while the overlap is 0 */
    double sum;
} hashed_sum;

/* One thread's. */
typedef struct worker {
    const search *job;
    const cpu_index *index;
    const strip_kernel *kernel;
    bool exact;
    int32_t slice_depth;
    const sparsum_status *status; /* of the whole run */

    query *batch;
    int32_t members;
    int32_t *cursors;
    int32_t *slice_ends; /* slices x members */
    char *sums;          /* members x TILE, all zero between tiles */
    int32_t *overlaps;   /* TILE; NULL unless they matter */
    hashed_sum *table;
} worker;

static void *sums_of(const worker *own, int32_t member, int32_t place)
{
    return own->sums +
           ((size_t)member * TILE + (size_t)place) * (own->exact ? sizeof(int32_t) : sizeof(double));
}

static void offer(const search_plan *plan, query *asker, int32_t position, double sum)
{
    uint64_t key = scoring_key(&plan->rule, sum, plan->norms[asker->position], plan->norms[position],
                               plan->order[position]);
    if (position != asker->position)
        top_offer(asker->list, asker->room, key);
}

static void tighten(const search_plan *plan, query *asker)
{
    asker->line = screen_for(&plan->rule, plan->norms[asker->position], asker->list[0]);
}

static void search_by_hash(const worker *own, query *asker)
{
    const search_plan *plan = &own->job->plan;
    const block *queries = &own->index->queries;
    const block *postings = &own->index->postings;
    int bits = bits_for(2 * (plan->work[asker->position] + 1));
    for (int32_t entry = asker->begin; entry < asker->end; entry++) {
        int32_t rank = queries->indices[entry];
        for (int32_t at = postings->offsets[rank]; at < postings->offsets[rank + 1]; at++) {
            int32_t word = postings->indices[at];
            int32_t position = own->exact ? packed_position(word) : word;
            uint32_t slot = (uint32_t)position * 0x9e3779b1U >> (32 - bits);
            while (own->table[slot].overlap && own->table[slot].position != position)
                slot = (slot + 1) & ((1U << bits) - 1);
            own->table[slot].position = position;
            own->table[slot].overlap++;
            own->table[slot].sum += (double)queries->values[entry] *
                                    (own->exact ? (float)packed_value(word) : postings->values[at]);
            __builtin_prefetch(plan->norms + position);
            __builtin_prefetch(plan->order + position);
        }
    }
    for (hashed_sum *found = own->table; found < own->table + (1 << bits); found++) {
        if (found->sum > 0 && found->overlap >= plan->rule.min_overlap)
            offer(plan, asker, found->position, found->sum);
        *found = (hashed_sum){0};
    }
}

static bool suits_hashing(const search_plan *plan, const query *asker)
{
    int64_t work = plan->work[asker->position];
    int64_t visits = (asker->end - asker->begin + 8) * divide_up(plan->vectors, TILE);
    return work < MOST_HASHED && 24 * work < plan->vectors / 4 + 8 * visits;
}

static void prefetch_lines(const char *from, int32_t bytes)
{
    for (int32_t at = 0; at < bytes; at += 64)
        __builtin_prefetch(from + at);
}

static void find_slice_ends(const worker *own, int32_t depth)
{
    int32_t *ends = own->slice_ends;
    for (int32_t first = 0; first < depth; first += own->slice_depth)
        for (int32_t member = 0; member < own->members; member++, ends++)
            *ends = lower_bound(own->index->queries.indices,
                                first ? ends[-own->members] : own->batch[member].begin,
                                own->batch[member].end, smaller(first + own->slice_depth, depth));
}

static void add_strip(const worker *own, const void *strip, int32_t depth, int32_t place)
{
    const block *queries = &own->index->queries;
    const int32_t *ends = own->slice_ends;
    for (int32_t first = 0; first < depth; first += own->slice_depth)
        for (int32_t member = 0; member < own->members; member++, ends++) {
            int32_t begin = first ? ends[-own->members] : own->batch[member].begin;
            entry_run entries = {queries->indices + begin, queries->values + begin, *ends - begin};
            prefetch_lines(sums_of(own, (int32_t)smaller(member + 2, own->members - 1), place),
                           STRIP * (own->exact ? 4 : 8));
            if (entries.count > 0)
                own->kernel->add(strip, entries, own->job->plan.largest, sums_of(own, member, place));
        }
}

typedef struct tile_sums {
    void *sums;
    int32_t *overlaps;
    int64_t first;
} tile_sums;

ALWAYS_INLINE void add_product(const tile_sums *to, float factor, int32_t word, const float *value,
                               bool exact)
{
    int64_t place = (exact ? (int64_t)packed_position(word) : word) - to->first;
    if (exact)
        ((int32_t *)to->sums)[place] += (int32_t)factor * packed_value(word);
    else
        ((double *)to->sums)[place] += (double)factor * *value;
    if (to->overlaps)
        to->overlaps[place]++;
}

/* Adds the postings of the candidates from `first` to `end`, for the entries from `entry` on. */
ALWAYS_INLINE void scatter(const worker *own, const query *asker, int32_t entry, int32_t first, int32_t end,
                           void *sums, bool exact, bool counted)
{
    const block *queries = &own->index->queries;
    const int32_t *offsets = own->index->postings.offsets;
    const int32_t *words = own->index->postings.indices;
    const float *values = own->index->postings.values;
    tile_sums to = {sums, counted ? own->overlaps : NULL, first};
    int64_t limit = exact ? packed_floor(end) : end;
    for (int32_t *cursor = asker->cursors + (entry - asker->begin); entry < asker->end; entry++, cursor++) {
        __builtin_prefetch(words + cursor[AHEAD]);
        __builtin_prefetch(words + cursor[AHEAD] + 16);
        if (!exact)
            __builtin_prefetch(values + cursor[AHEAD]);
        float value = queries->values[entry];
        int64_t at = *cursor;
        int64_t stop = offsets[queries->indices[entry] + 1];
        for (; at + 4 <= stop && words[at + 3] < limit; at += 4)
#pragma GCC unroll 4
            for (int part = 0; part < 4; part++)
                add_product(&to, value, words[at + part], values + at + part, exact);
        for (; at < stop && words[at] < limit; at++)
            add_product(&to, value, words[at], values + at, exact);
        *cursor = (int32_t)at;
    }
}

static void collect(const worker *own, query *asker, int32_t row, int32_t first, int32_t end)
{
    const search_plan *plan = &own->job->plan;
    int32_t places[STRIP];
    double sums[STRIP];
    for (int32_t strip = 0; strip < end - first; strip += STRIP) {
        int32_t count = own->kernel->sift(sums_of(own, row, strip), plan->sizes + first + strip, asker->line,
                                          places, sums);
        for (int32_t at = 0; at < count; at++)
            if (!own->overlaps || own->overlaps[strip + places[at]] >= plan->rule.min_overlap)
                offer(plan, asker, first + strip + places[at], sums[at]);
        if (count > 0)
            tighten(plan, asker);
    }
    if (own->overlaps)
        memset(own->overlaps, 0, (size_t)(end - first) * sizeof *own->overlaps);
}

/* `least_depth` is that of the tile's last class. Without a dense part, all use the first row of sums. */
static void finish_tile(const worker *own, int32_t first, int32_t end, bool dense, int32_t least_depth)
{
    for (int32_t member = 0; member < own->members; member++) {
        query *asker = &own->batch[member];
        int32_t row = dense ? member : 0;
        int32_t entry = least_depth
                            ? lower_bound(own->index->queries.indices, asker->begin, asker->end, least_depth)
                            : asker->begin;
        if (own->overlaps)
            scatter(own, asker, entry, first, end, sums_of(own, row, 0), own->exact, true);
        else if (own->exact)
            scatter(own, asker, entry, first, end, sums_of(own, row, 0), true, false);
        else
            scatter(own, asker, entry, first, end, sums_of(own, row, 0), false, false);
        collect(own, asker, row, first, end);
    }
}

static bool stopped(const worker *own)
{
    return __atomic_load_n(own->status, __ATOMIC_RELAXED) != SPARSUM_OK ||
           context_cancelled(own->job->context);
}

static void search_by_tiles(const worker *own)
{
    const search_plan *plan = &own->job->plan;
    const int32_t *depths = plan->stairs.depths[0];
    int32_t group = -1;
    for (int32_t first = 0, end; first < plan->vectors && !stopped(own); first = end) {
        end = (int32_t)smaller((int64_t)first + TILE, plan->vectors);
        bool dense = false;
        for (int32_t place = 0; place < end - first; place += STRIP) {
            if (first + place == plan->stairs.starts[group + 1])
                find_slice_ends(own, depths[++group]);
            dense |= depths[group] > 0;
            add_strip(own, strip_of(own->job, group, first + place), depths[group], place);
        }
        finish_tile(own, first, end, dense, depths[group]);
    }
}

static void search_slots(worker *own, const search_task *task, int32_t first, int32_t end)
{
    const search_plan *plan = &own->job->plan;
    int32_t *cursor = own->cursors;
    own->members = 0;
    for (int32_t slot = first; slot < end; slot++) {
        int32_t position = task_position(task, slot);
        query asker = {.position = position,
                       .begin = plan->offsets[position],
                       .end = plan->offsets[position + 1],
                       .cursors = cursor,
                       .list = task->keys + task->offsets[slot],
                       .room = (int32_t)(task->offsets[slot + 1] - task->offsets[slot])};
        if (asker.room == 0)
            continue;
        if (suits_hashing(plan, &asker)) {
            search_by_hash(own, &asker);
            continue;
        }
        for (int32_t entry = asker.begin; entry < asker.end; entry++)
            *cursor++ = own->index->sparse_starts[own->index->queries.indices[entry]];
        own->batch[own->members++] = asker;
    }
    if (own->members > 0)
        search_by_tiles(own);
    for (int32_t slot = first; slot < end; slot++)
        top_sort(task->keys + task->offsets[slot], (int32_t)(task->offsets[slot + 1] - task->offsets[slot]));
}

double search_worker_bytes(double longest_vector, double products)
{
    return 4 * longest_vector + 4 * sizeof(hashed_sum) * fmin(products + 1, MOST_HASHED / 2.0) + 16.0 * TILE;
}

/* How the slots are handed out, and the sizes of a worker's arrays. */
typedef struct schedule {
    int threads;
    int32_t batch, batch_entries, hashed;
    double work, work_taken;
    int32_t next_slot;
} schedule;

static schedule plan_schedule(const search *job, const search_task *task)
{
    const search_plan *plan = &job->plan;
    schedule times = {.next_slot = task->first};
    int64_t longest = 0;
    int64_t entries = 0;
    for (int32_t slot = 0; slot < task->count; slot++) {
        int32_t position = task_position(task, slot);
        int64_t length = plan->offsets[position + 1] - plan->offsets[position];
        longest = larger(longest, length);
        entries += length;
        times.work += (double)plan->work[position] + 1;
        times.work_taken = slot < task->first ? times.work : times.work_taken;
        times.hashed = (int32_t)larger(times.hashed, smaller(plan->work[position] + 1, MOST_HASHED));
    }
    /* None of these changes a result. */
    double spare = fmax(search_spare_bytes(job) + job->list_bytes, 0);
    double least = search_worker_bytes((double)longest, times.hashed);
    times.threads = context_threads(job->context, (int64_t)fmin(times.work, 1e15), THREAD_PRODUCTS);
    times.threads = (int)fmax(fmin(times.threads, spare / 2 / least), 1);
    double share = spare / 4 / times.threads;
    times.batch = (int32_t)fmax(
        fmin(fmin(BATCH, (task->end - task->first) / (4.0 * times.threads)), share / (12.0 * TILE)), 1);
    times.batch_entries =
        (int32_t)fmax(fmin((double)smaller(BATCH_ENTRIES, entries), share / 4), (double)longest);
    return times;
}

static worker take_worker(arena *memory, const search *job, const schedule *times)
{
    const strip_kernels *kernels = SIMD_PICK(job->context->isa, strip_kernels);
    bool exact = job->plan.rule.unit > 0;
    int32_t depth = job->plan.stairs.depths[0][0];
    worker own = {.job = job,
                  .index = job->index,
                  .kernel = exact ? &kernels->exact : &kernels->general,
                  .exact = exact,
                  .slice_depth = SLICE_BYTES / STRIP / (exact ? 1 : (int)sizeof(float))};
    own.batch = arena_take(memory, times->batch, sizeof *own.batch);
    own.cursors = arena_take(memory, (int64_t)times->batch_entries + AHEAD, sizeof *own.cursors);
    own.slice_ends = arena_take(memory, divide_up(depth, own.slice_depth) * times->batch, sizeof(int32_t));
    own.sums = arena_take(memory, (int64_t)(depth ? times->batch : 1) * TILE,
                          exact ? sizeof(int32_t) : sizeof(double));
    if (job->plan.rule.min_overlap > 1)
        own.overlaps = arena_take(memory, TILE, sizeof *own.overlaps);
    own.table = arena_take(memory, 1 << bits_for(2 * (int64_t)times->hashed), sizeof *own.table);
    return own;
}

/* Returns the first slot of the next batch, and sets its end. */
static int32_t take_slots(const search_plan *plan, const search_task *task, schedule *times, int32_t *end)
{
    int32_t first = times->next_slot;
    int64_t entries = 0;
    for (*end = first; *end < smaller(task->end, (int64_t)first + times->batch); ++*end) {
        int32_t position = task_position(task, *end);
        entries += plan->offsets[position + 1] - plan->offsets[position];
        if (entries > times->batch_entries)
            break;
        times->work_taken += (double)plan->work[position] + 1;
    }
    times->next_slot = *end;
    return first;
}

sparsum_status search_run_cpu(search *job, const search_task *task)
{
    schedule times = plan_schedule(job, task);
    arena memory = arena_in(job->context, ON_HOST);
    worker *workers = arena_take(&memory, times.threads, sizeof *workers);
    for (int thread = 0; workers && thread < times.threads; thread++)
        workers[thread] = take_worker(&memory, job, &times);
    sparsum_status status = context_status(job->context);
    pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    int threads = workers && context_ok(job->context) ? times.threads : 0;
    PARALLEL_FOR(times.threads)
    for (int thread = 0; thread < threads; thread++) {
        worker own = workers[thread];
        own.status = &status;
        for (int32_t end = 0; end < task->end && !stopped(&own);) {
            pthread_mutex_lock(&lock);
            double fraction = times.work_taken / times.work;
            int32_t first = take_slots(&job->plan, task, &times, &end);
            pthread_mutex_unlock(&lock);
            if (thread == 0 && !task->positions)
                __atomic_store_n(&status, search_progress(job, fraction), __ATOMIC_RELAXED);
            search_slots(&own, task, first, end);
        }
    }
    arena_release(&memory);
    return context_check(job->context);
}
