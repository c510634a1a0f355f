#include "neighbors/parts.h"

#include "dist/placement.h"
#include "dist/thread_ranks.h"
#include "neighbors/engine.h"

enum { THREAD_QUERIES = 1 << 12 };

typedef struct parted_search {
    sparsum_context *context;
    const search *whole;
    const search_request *request;
    csr vectors; /* one in each row */
    int32_t parts;
    int32_t *starts;
    int32_t *slots; /* of each vector, or -1 unless it is asked for */
    neighbor_lists *lists;
} parted_search;

/* Two parts side by side, the earlier first, so that ties go as they do in the whole. */
typedef struct part_pair {
    int32_t parts[2];
    int32_t firsts[2], sizes[2];
    csr matrix;
    int32_t *queries;
    int32_t count;
} part_pair;

static void cut_parts(parted_search *job, arena *memory)
{
    const int64_t *offsets = job->vectors.offsets;
    job->starts = arena_take(memory, job->vectors.rows + 2LL, sizeof *job->starts);
    if (!job->starts)
        return;
    for (int32_t vector = 1, first = 0; vector < job->vectors.rows; vector++) {
        int64_t entries = offsets[vector + 1] - offsets[first];
        if (2 * entries > search_most_entries(job->context) ||
            2 * part_bytes(vector + 1 - first, (double)entries) > (double)job->whole->pair_bytes)
            job->starts[++job->parts] = first = vector;
    }
    do
        job->starts[++job->parts] = job->vectors.rows;
    while (job->parts < 2);
}

/* A list has room for as many neighbours as its vector has products. */
static void open_lists(parted_search *job, arena *scratch, const int32_t *queries, int32_t count)
{
    const csr *vectors = &job->vectors;
    neighbor_lists *lists = job->lists;
    int32_t *degrees = arena_take(scratch, vectors->columns, sizeof *degrees);
    job->slots = arena_take(scratch, vectors->rows, sizeof *job->slots);
    lists->slots = arena_take(&lists->memory, count, sizeof *lists->slots);
    lists->offsets = arena_take(&lists->memory, count + 1LL, sizeof *lists->offsets);
    if (!lists->offsets || csr_count(job->context, vectors, SPARSUM_COLUMNS, degrees) != SPARSUM_OK)
        return;
    memset(job->slots, -1, (size_t)vectors->rows * sizeof *job->slots);
    int32_t used = 0;
    for (int32_t query = 0; query < count; query++) {
        int32_t vector = queries ? queries[query] : query;
        if (job->slots[vector] < 0) {
            int64_t products = 0;
            for (int64_t at = vectors->offsets[vector];
                 at < vectors->offsets[vector + 1] && products < job->whole->k; at++)
                products += degrees[vectors->indices[at]] - 1;
            lists->offsets[used + 1] = lists->offsets[used] + smaller(products, job->whole->k);
            job->slots[vector] = used++;
        }
        lists->slots[query] = job->slots[vector];
    }
    lists->keys = arena_take(&lists->memory, lists->offsets[used], sizeof *lists->keys);
}

static int32_t in_whole(const part_pair *pair, int32_t vector)
{
    return vector < pair->sizes[0] ? pair->firsts[0] + vector : pair->firsts[1] + vector - pair->sizes[0];
}

static void copy_pair(const parted_search *job, part_pair *pair, arena *memory)
{
    const csr *all = &job->vectors;
    csr *matrix = &pair->matrix;
    matrix->offsets = arena_take(memory, matrix->rows + 1LL, sizeof *matrix->offsets);
    for (int32_t vector = 0; matrix->offsets && vector < matrix->rows; vector++)
        matrix->offsets[vector + 1] = matrix->entries += csr_row_length(all, in_whole(pair, vector));
    matrix->indices = arena_take(memory, matrix->entries, sizeof *matrix->indices);
    matrix->values = arena_take(memory, matrix->entries, sizeof *matrix->values);
    for (int side = 0; side < 2 && matrix->offsets && matrix->values; side++) {
        int64_t from = all->offsets[pair->firsts[side]];
        int64_t to = matrix->offsets[side ? pair->sizes[0] : 0];
        int64_t bytes = 4 * (all->offsets[pair->firsts[side] + pair->sizes[side]] - from);
        context_copy(job->context, matrix->indices + to, all->indices + from, bytes);
        context_copy(job->context, matrix->values + to, all->values + from, bytes);
    }
}

/* A vector meets its own part in many pairs, of which one counts. */
static void merge_lists(const parted_search *job, const part_pair *pair, const neighbor_lists *found)
{
    PARALLEL_FOR(context_threads(job->context, pair->count, THREAD_QUERIES))
    for (int32_t query = 0; query < pair->count; query++) {
        bool side = pair->queries[query] >= pair->sizes[0];
        bool own_counts = pair->parts[!side] == (pair->parts[side] + 1) % job->parts;
        const int64_t *room = job->lists->offsets + job->slots[in_whole(pair, pair->queries[query])];
        int32_t length;
        const uint64_t *keys = neighbor_list(found, query, &length);
        for (const uint64_t *key = keys; key < keys + length; key++)
            if (own_counts || (top_index(*key) >= pair->sizes[0]) != side)
                top_offer(job->lists->keys + room[0], (int32_t)(room[1] - room[0]),
                          top_key(top_score(*key), in_whole(pair, top_index(*key))));
    }
}

static void search_pair(const parted_search *job, part_pair pair, search_request request)
{
    arena memory = arena_in(job->context, ON_HOST);
    for (int side = 0; side < 2; side++) {
        pair.firsts[side] = job->starts[pair.parts[side]];
        pair.sizes[side] = job->starts[pair.parts[side] + 1] - pair.firsts[side];
    }
    pair.matrix = (csr){.rows = pair.sizes[0] + pair.sizes[1], .columns = job->vectors.columns};
    pair.queries = arena_take(&memory, pair.matrix.rows, sizeof *pair.queries);
    for (int32_t vector = 0; pair.queries && vector < pair.matrix.rows; vector++)
        if (job->slots[in_whole(&pair, vector)] >= 0)
            pair.queries[pair.count++] = vector;
    bool *allowed = job->request->allowed ? arena_take(&memory, pair.matrix.rows, sizeof *allowed) : NULL;
    for (int32_t vector = 0; allowed && vector < pair.matrix.rows; vector++)
        allowed[vector] = job->request->allowed[in_whole(&pair, vector)];
    if (pair.count > 0) {
        request.allowed = allowed;
        copy_pair(job, &pair, &memory);
        request.matrix = &pair.matrix;
        request.queries = request.at_once = pair.count;
        search *opened;
        neighbor_lists found = {0};
        if (search_open(job->context, &request, &opened) == SPARSUM_OK)
            search_run(opened, pair.count < pair.matrix.rows ? pair.queries : NULL, pair.count, &found);
        search_close(opened);
        if (context_ok(job->context))
            merge_lists(job, &pair, &found);
        arena_release(&found.memory);
    }
    arena_release(&memory);
}

static void search_pairs(const parted_search *job)
{
    sparsum_context *context = job->context;
    search_request request = {.of = SPARSUM_ROWS,
                              .measure = job->request->measure,
                              .k = job->request->k,
                              .pairs = job->parts * (job->parts - 1LL) / 2};
    device_hold hold = device_hold_begin(context);
    for (int32_t first = 0; first < job->parts; first++)
        for (int32_t second = first + 1; second < job->parts && context_ok(context);
             second++, request.pairs_done++)
            search_pair(job, (part_pair){.parts = {first, second}}, request);
    device_hold_end(context, &hold);
    context->usage.streamed = true;
}

static sparsum_status parts_run(const search *job, const search_request *request, const int32_t *queries,
                                int32_t count, neighbor_lists *lists)
{
    parted_search parted = {.context = job->context,
                            .whole = job,
                            .request = request,
                            .vectors = *request->matrix,
                            .lists = lists};
    arena scratch = arena_in(job->context, ON_HOST);
    if (request->of == SPARSUM_COLUMNS)
        csr_transpose(job->context, request->matrix, 0, &parted.vectors);
    cut_parts(&parted, &scratch);
    open_lists(&parted, &scratch, queries, count);
    search_pairs(&parted);
    for (int32_t vector = 0; context_ok(job->context) && vector < parted.vectors.rows; vector++)
        if (parted.slots[vector] >= 0) {
            const int64_t *room = lists->offsets + parted.slots[vector];
            top_sort(lists->keys + room[0], (int32_t)(room[1] - room[0]));
        }
    if (request->of == SPARSUM_COLUMNS)
        csr_release(&parted.vectors);
    arena_release(&scratch);
    return context_status(job->context);
}

typedef struct whole_search {
    const search_request *request;
    const int32_t *queries;
    int32_t count;
    neighbor_lists *lists;
} whole_search;

static sparsum_status search_as_member(sparsum_context *member, void *data)
{
    const whole_search *task = data;
    neighbor_lists unused = {.memory = arena_in(member, ON_HOST)};
    neighbor_lists *lists = member->is_helper ? &unused : task->lists;
    search *job;
    sparsum_status status =
        UNTIL_FAILURE(search_open(member, task->request, &job),
                      job->needs_parts ? parts_run(job, task->request, task->queries, task->count, lists)
                                       : search_run(job, task->queries, task->count, lists));
    search_close(job);
    arena_release(&unused.memory);
    return status;
}

sparsum_status search_once(sparsum_context *context, const search_request *request, const int32_t *queries,
                           int32_t count, neighbor_lists *lists)
{
    *lists = (neighbor_lists){.memory = arena_in(context, ON_HOST)};
    whole_search task = {request, queries, count, lists};
    return run_on_ranks(context, search_as_member, &task);
}
