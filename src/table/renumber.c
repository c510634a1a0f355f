/* A field is twice a record of the input, plus the axis. Each new id marks the bit of its first field, and
 * its number is how many bits come before that. */
#include "table/renumber.h"

#include "base/memory.h"
#include "dist/communicator.h"
#include "table/grouping.h"

enum { THREAD_RECORDS = 1 << 16, THREAD_IDS = 1 << 13 };

static const int64_t NEVER = INT64_MAX;

/* Its arrays have the first axis's ids, and then any of the second. */
typedef struct merger {
    sparsum_context *context;
    const sparsum_table *table;
    int axes;
    sparsum_ids *const *ids;
    int32_t *const *numbers;
    int64_t rows, count;
    int threads; /* for those arrays */
    int64_t *firsts;
    int32_t *twins; /* for a column, the row that has its id; or else -1 */
    int32_t *new_numbers;
} merger;

static sparsum_text id_of(const merger *job, int64_t at, sparsum_id_buffer *buffer)
{
    bool is_column = at >= job->rows;
    return sparsum_ids_get(job->ids[is_column], (int32_t)(at - is_column * job->rows), buffer);
}

static void lower(int64_t *first, int64_t field) // NOLINT(readability-non-const-parameter): it is written
{
    int64_t seen = __atomic_load_n(first, __ATOMIC_RELAXED);
    while (field < seen &&
           !__atomic_compare_exchange_n(first, &seen, field, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

/* The ids below `known` have come before. */
static void note_record(const merger *job, const int32_t known[2], int64_t at, int64_t of_input)
{
    for (int axis = 0; axis < job->axes; axis++)
        if (job->numbers[axis][at] >= known[axis])
            lower(&job->firsts[axis * job->rows + job->numbers[axis][at]], 2 * of_input + axis);
}

static void find_firsts(const merger *job)
{
    const records *own = &job->table->records;
    PARALLEL_FOR(job->threads)
    for (int64_t at = 0; at < job->count; at++)
        job->firsts[at] = NEVER;
    int32_t known[2] = {0, 0};
    if (job->table->partial) {
        for (int64_t at = 0, record = -1; at < own->count; at++)
            note_record(job, known, at, record = records_next_kept(own, record));
        comm_allreduce(job->context, ON_HOST, job->firsts, job->count, MIN_INT64);
        return;
    }
    /* Most tables number their ids as they come, so after each stage few records need a look. */
    for (int64_t first = 0, end; first < own->count; first = end) {
        end = smaller(first + larger(first / 2, THREAD_RECORDS), own->count);
        PARALLEL_FOR(context_threads(job->context, end - first, THREAD_RECORDS))
        for (int64_t at = first; at < end; at++)
            note_record(job, known, at, at);
        for (int axis = 0; axis < job->axes; axis++)
            while (known[axis] < job->ids[axis]->count &&
                   job->firsts[axis * job->rows + known[axis]] != NEVER)
                known[axis]++;
    }
}

/* A row stands for its twin from here on. */
static void find_twins(const merger *job)
{
    memset(job->twins, -1, (size_t)job->rows * sizeof *job->twins);
    bool are_ranges =
        !job->ids[0]->offsets && !job->ids[job->axes - 1]->offsets; /* which would match by position */
    if (job->axes > 1 && !are_ranges)
        ids_translate(job->ids[1], NULL, job->count - job->rows, job->ids[0], job->twins + job->rows,
                      job->threads);
    PARALLEL_FOR(job->threads)
    for (int64_t at = job->rows; at < job->count; at++) {
        sparsum_id_buffer buffer;
        int32_t twin = job->twins[at] =
            are_ranges ? sparsum_ids_find(job->ids[0], id_of(job, at, &buffer)) : job->twins[at];
        if (twin >= 0) {
            job->firsts[twin] = smaller(job->firsts[twin], job->firsts[at]);
            job->firsts[at] = NEVER;
        }
    }
}

/* Returns how many there are. */
static int64_t number_ids(const merger *job)
{
    int64_t last = 0;
    PARALLEL_FOR(job->threads, reduction(max : last))
    for (int64_t at = 0; at < job->count; at++)
        last = larger(last, job->firsts[at] == NEVER ? 0 : job->firsts[at]);
    int64_t words = last / 64 + 1;
    uint64_t *marks = memory_new(2 * words + 1, sizeof *marks, job->context->error);
    if (!marks)
        return 0;
    int64_t *before = (int64_t *)marks + words;
    PARALLEL_FOR(job->threads)
    for (int64_t at = 0; at < job->count; at++)
        if (job->firsts[at] != NEVER)
            __atomic_fetch_or(&marks[job->firsts[at] / 64], (uint64_t)1 << job->firsts[at] % 64,
                              __ATOMIC_RELAXED);
    PARALLEL_FOR(context_threads(job->context, words, THREAD_RECORDS))
    for (int64_t word = 0; word < words; word++)
        before[word + 1] = __builtin_popcountll(marks[word]);
    add_up_in_place(job->context, before + 1, words);
    PARALLEL_FOR(job->threads)
    for (int64_t at = 0; at < job->count; at++) {
        int64_t field = job->firsts[job->twins[at] < 0 ? at : job->twins[at]];
        uint64_t earlier = ((uint64_t)1 << field % 64) - 1;
        if (field != NEVER)
            job->new_numbers[at] =
                (int32_t)(before[field / 64] + __builtin_popcountll(marks[field / 64] & earlier));
    }
    int64_t distinct = before[words];
    memory_free(marks);
    if (distinct > INT32_MAX)
        error_set(job->context->error, SPARSUM_BAD_DATA, job->table->name, 0,
                  "there are more ids than the limit of 2^31 - 1 vertices");
    return distinct;
}

static void gather_ids(const merger *job, int64_t distinct, sparsum_ids **ids)
{
    sparsum_error *error = job->context->error;
    int64_t *offsets = memory_new(distinct + 1, sizeof *offsets, error);
    if (!offsets)
        return;
    PARALLEL_FOR(job->threads)
    for (int64_t at = 0; at < job->count; at++)
        if (job->firsts[at] != NEVER)
            offsets[job->new_numbers[at] + 1] = (int64_t)id_of(job, at, &(sparsum_id_buffer){0}).length;
    add_up_in_place(job->context, offsets + 1, distinct);
    char *bytes = memory_new(offsets[distinct] + ID_SLACK, 1, error);
    int64_t count = bytes ? job->count : 0;
    PARALLEL_FOR(job->threads)
    for (int64_t at = 0; at < count; at++) {
        sparsum_id_buffer buffer;
        sparsum_text id = id_of(job, at, &buffer);
        if (job->firsts[at] != NEVER)
            memcpy(bytes + offsets[job->new_numbers[at]], id.data, id.length);
    }
    if (bytes)
        ids_new_stored(offsets, (int32_t)distinct, bytes, offsets[distinct], job->threads, ids, error);
    ids_take_type(*ids, job->ids[0], job->ids[job->axes - 1]);
    memory_free(offsets);
    memory_free(bytes);
}

void renumber(sparsum_context *context, const renumbering *asked, sparsum_ids **ids)
{
    const sparsum_table *table = asked->table;
    merger job = {.context = context,
                  .table = table,
                  .axes = asked->axes,
                  .ids = table->ids + asked->first,
                  .numbers = table->records.numbers + asked->first};
    job.rows = job.ids[0]->count;
    job.count = job.rows + (job.axes > 1 ? job.ids[1]->count : 0);
    job.threads = context_threads(context, job.count, THREAD_IDS);
    job.firsts = memory_new(job.count, sizeof *job.firsts, context->error);
    job.twins = memory_new(job.count, sizeof *job.twins, context->error);
    job.new_numbers = memory_new(job.count, sizeof *job.new_numbers, context->error);
    if (job.new_numbers) {
        find_firsts(&job);
        find_twins(&job);
        gather_ids(&job, number_ids(&job), ids);
    }
    int64_t count = context_ok(context) ? table->records.count : 0;
    for (int axis = 0; axis < job.axes; axis++) {
        PARALLEL_FOR(context_threads(context, count, THREAD_RECORDS))
        for (int64_t at = 0; at < count; at++)
            asked->numbers[axis][at] = job.new_numbers[axis * job.rows + job.numbers[axis][at]];
    }
    memory_free(job.firsts);
    memory_free(job.twins);
    memory_free(job.new_numbers);
}
