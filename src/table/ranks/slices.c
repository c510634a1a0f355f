#include "table/ranks/slices.h"

#include "base/memory.h"
#include "base/random.h"
#include "dist/communicator.h"
#include "table/grouping.h"
#include "table/ranks/hash_partition.h"

enum { THREAD_IDS = 1 << 12, THREAD_RECORDS = 1 << 16, PREFETCH_DISTANCE = 24 };

uint64_t stamp_file(uint64_t stamp, const struct stat *file)
{
    stamp = random_mix(stamp + (uint64_t)file->st_size);
    stamp = random_mix(stamp + (uint64_t)file->st_mtim.tv_sec);
    return random_mix(stamp + (uint64_t)file->st_mtim.tv_nsec) | 1;
}

bool ranks_can_slice(sparsum_context *context, const sparsum_table *table, uint64_t stamp)
{
    if (!table->partial || table->records.exact)
        return false;
    uint64_t stamps[SPARSUM_MAX_PROCESSES] = {0};
    stamps[context->rank] = stamp;
    bool same = comm_allgather(context, stamps, sizeof *stamps) == SPARSUM_OK && stamp;
    for (int32_t rank = 0; rank < context->ranks; rank++)
        same &= stamps[rank] == stamp;
    return same;
}

void slices_open(sparsum_context *context, sparsum_table *table, slice_exchange *job)
{
    *job = (slice_exchange){context, table, .own = {.name = table->name, .parts = table->parts}};
    for (int axis = 0; axis < 2; axis++)
        if (table->ids[axis]->offsets)
            ids_new(&job->own.ids[axis], context->error);
        else
            job->own.ids[axis] = ids_share(table->ids[axis]);
}

void slices_close(slice_exchange *job)
{
    for (int axis = 0; axis < 2; axis++) {
        ids_free(job->own.ids[axis]);
        memory_free(job->own.hashed[axis].hashes);
        memory_free(job->numbers[axis]);
    }
    records_release(&job->own.records);
    memory_free(job->outbox);
    memory_free(job->new_ids);
    memory_free(job->listed);
    memory_free(job->owners);
    memory_free(job->sent_places);
    memory_free(job->received_places);
}

/* Where each rank's elements lie, if all are put in a row. */
static rank_bounds gather_bounds(sparsum_context *context, int64_t own_count)
{
    rank_bounds bounds = {0};
    bounds.at[context->rank + 1] = own_count;
    comm_allgather(context, bounds.at + 1, sizeof *bounds.at);
    for (int32_t rank = 0; rank < context->ranks; rank++)
        bounds.at[rank + 1] = context_ok(context) ? bounds.at[rank + 1] + bounds.at[rank] : 0;
    return bounds;
}

/* Of the own ids that the table lacks. An id travels as its length and its bytes. */
static rank_bounds gather_new_ids(slice_exchange *job, int axis, bool sends)
{
    sparsum_context *context = job->context;
    const sparsum_ids *own = job->own.ids[axis];
    const int32_t *numbers = job->numbers[axis];
    int32_t first = sends ? job->numbered[axis] : own->count;
    int64_t bytes = 0;
    for (int32_t at = first; at < own->count; at++)
        bytes += numbers[at] < 0 ? (int64_t)(sizeof(uint16_t) + ids_text(own, at).length) : 0;
    rank_bounds bounds = gather_bounds(context, bytes);
    if (memory_reserve(&job->new_ids, bounds.at[context->ranks] + ID_SLACK, 1, context->error) != SPARSUM_OK)
        return bounds;
    char *to = job->new_ids + bounds.at[context->rank];
    for (int32_t at = first; at < own->count; at++) {
        if (numbers[at] >= 0)
            continue;
        sparsum_text id = ids_text(own, at);
        to = mempcpy(mempcpy(to, &(uint16_t){(uint16_t)id.length}, sizeof(uint16_t)), id.data, id.length);
    }
    comm_allgatherv(context, ON_HOST, job->new_ids, &bounds, 1);
    return bounds;
}

/* Adds what one rank has sent, and gives the own ids among it their numbers. */
static void add_new_ids(slice_exchange *job, int axis, const rank_bounds *bounds, int32_t rank, bool in_turn)
{
    sparsum_context *context = job->context;
    int64_t most = (bounds->at[rank + 1] - bounds->at[rank]) / (int64_t)sizeof(uint16_t);
    if (memory_reserve(&job->listed, most, sizeof *job->listed, context->error) != SPARSUM_OK)
        return;
    new_id *listed = job->listed;
    int32_t count = 0;
    for (int64_t at = bounds->at[rank]; at < bounds->at[rank + 1]; count++) {
        uint16_t length;
        memcpy(&length, job->new_ids + at, sizeof length);
        listed[count] = (new_id){job->new_ids + at + sizeof length, length, 0};
        at += (int64_t)sizeof length + length;
    }
    ids_add_all(job->table->ids[axis], listed, count, context->error);
    int32_t *numbers = job->numbers[axis];
    for (int32_t at = job->numbered[axis], sent = 0; rank == context->rank && sent < count; at++)
        if (numbers[at] < 0)
            numbers[at] = listed[sent++].number;
    int32_t to_find = in_turn && rank < context->rank ? count : 0;
    PARALLEL_FOR(context_threads(context, to_find, THREAD_IDS))
    for (int32_t at = 0; at < to_find; at++) {
        int32_t own =
            sparsum_ids_find(job->own.ids[axis], (sparsum_text){listed[at].data, listed[at].length});
        if (own >= 0)
            numbers[own] = listed[at].number;
    }
}

/* After long slices, the ranks have most of their new ids in common. They then send them in turn, each only
 * those that no earlier one had. */
static void number_ids(slice_exchange *job, int axis, bool in_turn)
{
    sparsum_context *context = job->context;
    const sparsum_ids *own = job->own.ids[axis];
    if (!own->offsets ||
        memory_reserve(&job->numbers[axis], own->count, sizeof(int32_t), context->error) != SPARSUM_OK)
        return;
    PARALLEL_FOR(context_threads(context, own->count - job->numbered[axis], THREAD_IDS))
    for (int64_t at = job->numbered[axis]; at < own->count; at += THREAD_IDS)
        ids_find_run(own, (int32_t)at, (int32_t)smaller(at + THREAD_IDS, own->count), job->table->ids[axis],
                     job->numbers[axis]);
    rank_bounds bounds = {0};
    for (int32_t rank = 0; rank < context->ranks && context_ok(context); rank++) {
        if (in_turn || rank == 0)
            bounds = gather_new_ids(job, axis, !in_turn || rank == context->rank);
        add_new_ids(job, axis, &bounds, rank, in_turn);
    }
    job->numbered[axis] = own->count;
}

/* Every rank knows the line of every record of the input. */
static void share_marks(const slice_exchange *job, int64_t first_record)
{
    sparsum_context *context = job->context;
    const records *own = &job->own.records;
    rank_bounds bounds = gather_bounds(context, own->mark_count);
    line_mark *marks = memory_new(bounds.at[context->ranks], sizeof *marks, context->error);
    if (!marks)
        return;
    for (int64_t at = 0; at < own->mark_count; at++)
        marks[bounds.at[context->rank] + at] =
            (line_mark){first_record + own->marks[at].record, own->marks[at].line};
    comm_allgatherv(context, ON_HOST, marks, &bounds, sizeof *marks);
    for (int64_t at = 0; at < bounds.at[context->ranks] && context_ok(context); at++)
        records_mark(&job->table->records, marks[at], context->error);
    memory_free(marks);
}

/* Lists the places of the own records by their owner. */
static rank_bounds sort_by_owner(slice_exchange *job)
{
    sparsum_context *context = job->context;
    int64_t count = job->own.records.count;
    rank_bounds bounds = {0};
    grouping plan = {0};
    if (UNTIL_FAILURE(memory_reserve(&job->owners, count, sizeof(int32_t), context->error),
                      memory_reserve(&job->sent_places, count, sizeof(int32_t), context->error),
                      find_owners(context, &job->own, job->owners),
                      grouping_plan(context, job->owners, count, context->ranks, &plan)) == SPARSUM_OK) {
        const int32_t *owners = job->owners;
        int32_t *places = job->sent_places;
        PARALLEL_FOR(plan.parts)
        for (int part = 0; part < plan.parts; part++) {
            int64_t cursors[SPARSUM_MAX_PROCESSES]; /* those in the plan share cache lines */
            memcpy(cursors, grouping_cursors(&plan, part), (size_t)plan.keys * sizeof *cursors);
            for (int64_t at = grouping_first_item(&plan, part), end = grouping_first_item(&plan, part + 1);
                 at < end; at++)
                places[cursors[owners[at]]++] = (int32_t)at;
        }
        memcpy(bounds.at, plan.offsets, (plan.keys + 1ULL) * sizeof *bounds.at);
    }
    grouping_release(&plan);
    return bounds;
}

/* Into the outbox, in that order. `numbers` translates ids, or is NULL. */
static void pack(const slice_exchange *job, const void *from, const int32_t *numbers, size_t size)
{
    int64_t count = job->own.records.count;
    const int32_t *places = job->sent_places;
    const int32_t *ids = from;
    char *outbox = job->outbox;
    PARALLEL_FOR(context_threads(job->context, count, THREAD_RECORDS))
    for (int64_t at = 0; at < count; at++) {
        if (numbers) {
            __builtin_prefetch(numbers + ids[places[smaller(at + PREFETCH_DISTANCE, count - 1)]]);
            ((int32_t *)outbox)[at] = numbers[ids[places[at]]];
        } else if (size == sizeof(double)) {
            ((double *)outbox)[at] = ((const double *)from)[places[at]];
        } else {
            memcpy(outbox + at * 4, (const char *)from + places[at] * 4LL, 4);
        }
    }
}

static void send_array(const slice_exchange *job, const void *from, const int32_t *numbers, size_t size,
                       const rank_bounds *sent, void *to, const rank_bounds *received)
{
    pack(job, from, numbers, size);
    comm_alltoallv(job->context, job->outbox, sent, to, received, size);
}

static void mark_kept(const slice_exchange *job, const rank_bounds *slices, const rank_bounds *received)
{
    const records *all = &job->table->records;
    uint64_t *kept = all->kept;
    for (int32_t rank = 0; rank < job->context->ranks; rank++) {
        uint64_t first = (uint64_t)(all->count + all->dropped + slices->at[rank]);
        for (int64_t at = received->at[rank], end = received->at[rank + 1]; at < end; at++) {
            uint64_t record = first + (uint64_t)job->received_places[at];
            kept[record / 64] |= 1ULL << record % 64;
        }
    }
}

static void send_records(slice_exchange *job, const rank_bounds *slices, bool values, bool times)
{
    sparsum_context *context = job->context;
    const records *own = &job->own.records;
    records *all = &job->table->records;
    rank_bounds sent = sort_by_owner(job);
    rank_bounds received = comm_bounds_to_receive(context, &sent);
    int64_t count = received.at[context->ranks];
    int64_t input_records = all->count + all->dropped + slices->at[context->ranks];
    records_reserve(all, all->count + 2 * count, values, times, context->error);
    memory_reserve(&job->outbox, own->count, sizeof(double), context->error);
    memory_reserve(&all->kept, input_records / 64 + 1, sizeof *all->kept, context->error);
    if (memory_reserve(&job->received_places, count, sizeof(int32_t), context->error) != SPARSUM_OK)
        return;
    for (int axis = 0; axis < 2; axis++)
        send_array(job, own->numbers[axis], job->numbers[axis], sizeof(int32_t), &sent,
                   all->numbers[axis] + all->count, &received);
    if (values)
        send_array(job, own->values, NULL, sizeof(float), &sent, all->values + all->count, &received);
    if (times)
        send_array(job, own->times, NULL, sizeof(double), &sent, all->times + all->count, &received);
    if (comm_alltoallv(context, job->sent_places, &sent, job->received_places, &received, sizeof(int32_t)) !=
        SPARSUM_OK)
        return;
    mark_kept(job, slices, &received);
    all->count = all->sifted = all->count + count;
    all->dropped = input_records - all->count;
    PARALLEL_FOR(context_threads(context, count, THREAD_RECORDS))
    for (int array = 0; array < RECORD_ARRAYS; array++)
        records_touch_pages(all, array, count);
}

/* All that the ranks tell each other of a round, but for its records. Returns where their slices lie in it.
 */
static rank_bounds describe_round(slice_exchange *job, bool ids_in_turn)
{
    sparsum_context *context = job->context;
    const records *all = &job->table->records;
    for (int axis = 0; axis < 2 && context_ok(context); axis++)
        number_ids(job, axis, ids_in_turn);
    rank_bounds slices = gather_bounds(context, job->own.records.count);
    share_marks(job, all->count + all->dropped + slices.at[context->rank]);
    comm_allreduce(context, ON_HOST, &job->own.summary.skipped, 1, SUM_INT64);
    job->table->summary.skipped += job->own.summary.skipped;
    job->own.records.mark_count = job->own.summary.skipped = 0;
    return slices;
}

void slices_share(slice_exchange *job, bool values, bool times)
{
    if (job->own.records.count > INT32_MAX)
        error_set(job->context->error, SPARSUM_BAD_DATA, job->table->name, 0,
                  "a row group has over 2^31 - 1 records; write the file with smaller groups");
    rank_bounds slices = describe_round(job, false);
    send_records(job, &slices, values, times);
    job->own.records.count = 0;
}

void slices_keep(slice_exchange *job)
{
    sparsum_context *context = job->context;
    rank_bounds slices = describe_round(job, true);
    int64_t input_records = slices.at[context->ranks];
    records *all = &job->table->records;
    if (memory_reserve(&all->kept, input_records / 64 + 1, sizeof *all->kept, context->error) != SPARSUM_OK)
        return;
    for (int64_t at = slices.at[context->rank], end = slices.at[context->rank + 1]; at < end;
         at += 64 - at % 64)
        all->kept[at / 64] = ~0ULL >> (64 - smaller(end - at, 64 - at % 64)) << at % 64;
    records_swap_cells(all, &job->own.records);
    for (int axis = 0; axis < 2 && job->numbers[axis]; axis++) {
        int32_t *ids = all->numbers[axis];
        const int32_t *numbers = job->numbers[axis];
        int64_t count = context->rank > 0 ? all->count : 0; /* the first rank's numbers are the table's */
        PARALLEL_FOR(context_threads(context, count, THREAD_RECORDS))
        for (int64_t at = 0; at < count; at++)
            ids[at] = numbers[ids[at]];
    }
    all->sifted = all->count;
    all->dropped = input_records - all->count;
    job->table->in_rank_order = true;
}
