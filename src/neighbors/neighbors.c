/* sparsum_neighbors: from a table or a model to a search, and from its lists to a result's rows. */
#include "base/top_list.h"
#include "dist/communicator.h"
#include "model/kinds.h"
#include "neighbors/lists.h"
#include "neighbors/nearest.h"
#include "neighbors/parts.h"
#include "neighbors/undirected.h"
#include "runtime/result.h"
#include "table/block.h"
#include "table/ids/near_miss.h"
#include "table/view.h"

enum { ID, NEIGHBOR, SIMILARITY, COLUMNS };
enum {
    BATCH_ROWS = 1 << 20,
    THREAD_ROWS = 1 << 14,
    MOST_PARTS = 64,
    DENSE_CELLS = 1 << 26,
    CELLS_AN_ENTRY = 16,
    DENSE_WIDTH = 256
};

#define OPTIONS_TYPE sparsum_neighbors_options
DEFINE_OPTIONS(neighbors,
               {OPTION(of), AXIS_WORDS(SPARSUM_ROWS, SPARSUM_COLUMNS), .initial = SPARSUM_COLUMNS,
                .help = "what to compare; users and items work too (default columns)"},
               {OPTION_NAMED("neighbors", k), INTEGER_FROM(1), 10, .letter = 'k', .keyword = "k",
                .help = "neighbours for each (default 10)"},
               {OPTION_NAMED("id", ids), OPTION_IDS, .keyword = "ids",
                .help = "only this one's; may be repeated (default: everyone's)"},
               {OPTION(metric), WORDS(SIMILARITY_WORDS, {"euclidean", SPARSUM_EUCLIDEAN}),
                .help = "euclidean gives distances, and is for dense vectors (default cosine)"},
               {OPTION(undirected), OPTION_FLAG,
                .help = "compare the vertices of a graph, with each edge in both directions"},
               SIMILARITY_OPTIONS(0, " 0"))

typedef struct finder {
    sparsum_context *context;
    sparsum_neighbors_options options;
    const char *name; /* of the table or model */
    const sparsum_ids *ids;
    sparsum_table *undirected; /* searched in place of the given one */
    arena host;
    int32_t *queries; /* or NULL for all */
    int32_t count, done;
    neighbor_lists lists;

    /* For one batch. */
    int64_t room;
    int64_t window; /* the queries to try: a few less than would have fitted last */
    int32_t *numbers[2];
    float *similarities;
} finder;

static bool is_distance(const finder *job)
{
    return job->options.metric == SPARSUM_EUCLIDEAN;
}

static int64_t count_rows(const finder *job, int64_t begin, int64_t end)
{
    int64_t rows = 0;
    for (int32_t query = (int32_t)begin, length; query < end; query++) {
        neighbor_list(&job->lists, query, &length);
        rows += length;
    }
    return rows;
}

static void fill_rows(const finder *job, int64_t begin, int64_t end, int64_t first_row)
{
    int32_t *ids = job->numbers[ID];
    int32_t *neighbors = job->numbers[NEIGHBOR];
    float *similarities = job->similarities;
    int64_t row = first_row;
    for (int32_t query = (int32_t)begin, length; query < end; query++, row += length) {
        const uint64_t *keys = neighbor_list(&job->lists, query, &length);
        int32_t id = job->queries ? job->queries[query] : query;
#pragma omp simd
        for (int32_t place = 0; place < length; place++) {
            ids[row + place] = id;
            neighbors[row + place] = top_index(keys[place]);
            similarities[row + place] = top_filled_score(keys[place]);
        }
    }
    for (int64_t at = is_distance(job) ? first_row : row; at < row; at++)
        similarities[at] = 0 - similarities[at];
}

/* Returns the rows of the window's queries, or 0 if they don't fit. One query always does. */
static int64_t take_window(finder *job)
{
    int64_t first = job->done;
    int64_t count = smaller(job->window, job->count - first);
    int parts =
        (int)smaller(context_threads(job->context, count * smaller(job->options.k, THREAD_ROWS), THREAD_ROWS),
                     smaller(count, MOST_PARTS));
    int64_t starts[MOST_PARTS + 1] = {0};
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++)
        starts[part + 1] = count_rows(job, first + count * part / parts, first + count * (part + 1) / parts);
    for (int part = 0; part < parts; part++)
        starts[part + 1] += starts[part];
    job->window = larger(
        (int64_t)((double)count * fmin(0.9 * (double)job->room / (double)larger(starts[parts], 1), 2)), 1);
    if (starts[parts] > job->room)
        return 0;
    PARALLEL_FOR(parts)
    for (int part = 0; part < parts; part++)
        fill_rows(job, first + count * part / parts, first + count * (part + 1) / parts, starts[part]);
    job->done += (int32_t)count;
    return starts[parts];
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    finder *job = state;
    while (*rows == 0 && job->done < job->count)
        *rows = take_window(job);
    result->columns[ID].values = job->numbers[ID];
    result->columns[NEIGHBOR].values = job->numbers[NEIGHBOR];
    result->columns[SIMILARITY].values = job->similarities;
    result->fraction = (double)job->done / (double)larger(job->count, 1);
    return context_progress(result->context, "writing", result->fraction);
}

static void release(void *state)
{
    finder *job = state;
    arena_release(&job->lists.memory);
    arena_release(&job->host);
    sparsum_table_free(job->undirected);
}

/* Each once, in the order asked. */
static sparsum_status find_queries(finder *job)
{
    const sparsum_neighbors_options *options = &job->options;
    bool of_rows = options->of == SPARSUM_ROWS;
    job->count = options->ids ? 0 : job->ids->count;
    if (!options->ids)
        return SPARSUM_OK;
    near_miss_check(job->context, options->ids, options->id_count, job->ids, options->of);
    job->queries = arena_take(&job->host, options->id_count, sizeof *job->queries);
    bool *asked = arena_take(&job->host, job->ids->count, sizeof *asked);
    for (int32_t index = 0; index < options->id_count && context_ok(job->context); index++) {
        int32_t vector = sparsum_ids_find(job->ids, options->ids[index]);
        if (vector < 0)
            return fail_at(job->context->error, job->name, 0,
                           "no %s has the id %s; check its spelling, or try " OPT_IS(of, "%s"), of_rows ? "row" : "column", phrase_quoted(options->ids[index]).text,
                               of_rows ? "columns" : "rows");
        if (!asked[vector])
            job->queries[job->count++] = vector;
        asked[vector] = true;
    }
    return context_status(job->context);
}

static similarity measure_of(const sparsum_neighbors_options *options)
{
    return (similarity){options->metric, options->center, options->min_overlap, options->shrink};
}

static sparsum_status find_nearest(finder *job, const float *vectors, int32_t width)
{
    nearest_request request = {vectors,        job->ids->count,      width,
                               job->options.k, job->options.allowed, job->queries,
                               job->count,     !is_distance(job)};
    return search_nearest(job->context, &request, &job->lists);
}

/* An absent cell is 0. */
static sparsum_status find_nearest_in(finder *job, const csr *matrix, sparsum_axis of)
{
    int64_t cells = (int64_t)matrix->rows * matrix->columns;
    if (cells > larger(DENSE_CELLS, CELLS_AN_ENTRY * matrix->entries))
        return fail_at(
            job->context->error, job->name, 0,
            OPT_IS(metric, "euclidean") " is for dense vectors, and only %.2g%% of these cells are filled; "
                                        "use the cosine",
                   100.0 * (double)matrix->entries / (double)cells);
    arena scratch = arena_in(job->context, ON_HOST);
    const float *vectors = csr_dense(&scratch, matrix, of);
    if (vectors)
        find_nearest(job, vectors, csr_size(matrix, (sparsum_axis)!of));
    arena_release(&scratch);
    return context_status(job->context);
}

/* The sparse search keeps what only it can do: exact sums of stars, and streaming. */
static bool suits_dense_search(const finder *job, const float *values, int64_t count, int64_t width)
{
    const sparsum_neighbors_options *options = &job->options;
    if (options->metric != SPARSUM_COSINE)
        return is_distance(job);
    if (options->center || options->min_overlap > 1 || options->shrink > 0 || width > DENSE_WIDTH ||
        count != width * job->ids->count || job->context->memory_limit)
        return false;
    int64_t stars = 0;
    while (stars < count && 2 * values[stars] == rintf(2 * values[stars]))
        stars++;
    return stars < count;
}

static sparsum_status find_lists(finder *job, const csr *matrix, sparsum_axis of)
{
    if (suits_dense_search(job, matrix->values, matrix->entries, csr_size(matrix, (sparsum_axis)!of)))
        return find_nearest_in(job, matrix, of);
    search_request request = {.matrix = matrix,
                              .of = of,
                              .measure = measure_of(&job->options),
                              .k = job->options.k,
                              .allowed = job->options.allowed,
                              .may_part = true,
                              .queries = job->count,
                              .at_once = job->count};
    return search_once(job->context, &request, job->queries, job->count, &job->lists);
}

static sparsum_status take_buffers(finder *job)
{
    int64_t longest = larger(smaller(job->options.k, job->ids->count), 1);
    double limit = (double)job->context->memory_limit;
    job->room =
        larger(smaller(limit > 0 ? (int64_t)fmin(limit / 256, BATCH_ROWS) : BATCH_ROWS, longest * job->count),
               longest);
    job->window = job->room / longest;
    job->numbers[ID] = arena_take(&job->host, job->room, sizeof(int32_t));
    job->numbers[NEIGHBOR] = arena_take(&job->host, job->room, sizeof(int32_t));
    job->similarities = arena_take(&job->host, job->room, sizeof(float));
    return context_status(job->context);
}

static sparsum_status search_table(finder *job, sparsum_table *table)
{
    if (table->partial)
        return table_require_records(table, job->context->error);
    const csr *view;
    return UNTIL_FAILURE(table->has_returns ? table_purchases(job->context, table, &view)
                                            : table_view(job->context, table, SPARSUM_REPEATS_LAST, &view),
                         find_lists(job, view, job->options.of));
}

static sparsum_status search_factors(finder *job, const named_array *factors)
{
    int64_t rank = factors->shape.width;
    if (suits_dense_search(job, factors->data, shape_elements(factors->shape), rank))
        return find_nearest(job, factors->data, (int32_t)rank);
    csr matrix = {job->ids->count, (int32_t)rank, shape_elements(factors->shape),
                  .values = (float *)factors->data};
    arena scratch = arena_in(job->context, ON_HOST);
    matrix.offsets = arena_take(&scratch, (int64_t)matrix.rows + 1, sizeof *matrix.offsets);
    matrix.indices = arena_take(&scratch, matrix.entries, sizeof *matrix.indices);
    for (int32_t row = 0; matrix.indices && row < matrix.rows; row++) {
        matrix.offsets[row + 1] = (row + 1) * rank;
        for (int32_t factor = 0; factor < rank; factor++)
            matrix.indices[row * rank + factor] = factor;
    }
    find_lists(job, &matrix, SPARSUM_ROWS);
    arena_release(&scratch);
    return context_status(job->context);
}

/* The lists that the model's kind gives, if it has any. */
static bool take_own_lists(finder *job, const sparsum_model *model)
{
    const model_kind *kind = kind_of(model);
    const sparsum_neighbors_options *options = &job->options;
    if (!kind || !kind->find_neighbors || options->metric != SPARSUM_COSINE || options->center ||
        options->min_overlap > 0 || options->shrink > 0)
        return false;
    neighbor_query query = {options->of, job->queries, job->count,
                            (int32_t)larger(smaller(options->k, job->ids->count), 1), options->allowed};
    neighbor_lists *lists = &job->lists;
    neighbor_lists_even(job->context, job->count, query.k, lists);
    bool found = lists->keys && kind->find_neighbors(job->context, model, &query, lists->keys);
    if (!found)
        arena_release(&lists->memory);
    return found;
}

/* With its ratings if it keeps them, and otherwise 1 for each entry. */
static sparsum_status search_history(finder *job, const sparsum_model *model)
{
    if (model->summary.rows == 0)
        return fail_at(job->context->error, model->name, 0,
                       "the model has forgotten its users, whose entries this compares; give neighbors the "
                       "table that it was fitted to");
    arena scratch = arena_in(job->context, ON_HOST);
    csr matrix = model_ratings(model);
    float *ones = matrix.values ? NULL : arena_take(&scratch, matrix.entries, sizeof *ones);
    for (int64_t at = 0; ones && at < matrix.entries; at++)
        ones[at] = 1;
    matrix.values = ones ? ones : matrix.values;
    if (context_ok(job->context))
        find_lists(job, &matrix, job->options.of);
    arena_release(&scratch);
    return context_status(job->context);
}

static sparsum_status search_model(finder *job, const sparsum_model *model)
{
    const named_array *factors =
        model_find_array(model, job->options.of == SPARSUM_ROWS ? "row_factors" : "column_factors");
    if (!factors)
        return take_own_lists(job, model) ? context_status(job->context) : search_history(job, model);
    if (factors->shape.type != ELEMENT_F32 || factors->shape.length != job->ids->count ||
        factors->shape.width < 1 || factors->shape.width > SPARSUM_MAX_RANK)
        return fail_at(job->context->error, model->name, 0,
                       "the model is damaged: its factors have the wrong shape; fit it again");
    return search_factors(job, factors);
}

static void start(finder *job, sparsum_table *table, const sparsum_model *model, sparsum_result *result)
{
    similarity measure = measure_of(&job->options);
    job->context = result->context;
    job->host = arena_in(job->context, ON_HOST);
    if (job->options.undirected && (!table || job->options.allowed))
        error_set(job->context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(undirected) " is for a table of edges, and cannot limit who is a neighbour");
    if (job->options.undirected && context_ok(job->context))
        table = job->undirected = table_undirected(job->context, table);
    if (job->options.undirected && !job->undirected)
        return;
    job->name = table ? table->name : model->name;
    job->ids = table ? table->ids[job->options.of] : model->ids[job->options.of];
    const sparsum_column columns[] = {
        {"id", SPARSUM_ID, job->ids, NULL, 1},
        {"neighbor", SPARSUM_ID, job->ids, NULL, 1},
        {is_distance(job) ? "distance" : "similarity", SPARSUM_FLOAT32, NULL, NULL, 1}};
    result->item_column = job->options.of == SPARSUM_COLUMNS ? NEIGHBOR : -1;
    UNTIL_FAILURE(similarity_check(&measure, job->context->error), find_queries(job),
                  table ? search_table(job, table) : search_model(job, model), take_buffers(job),
                  result_add_columns(result, columns, COLUMNS));
}

/* Of the table or the model, whichever is given. */
static sparsum_status find_neighbors(sparsum_context *context, sparsum_table *table,
                                     const sparsum_model *model, const sparsum_neighbors_options *options,
                                     sparsum_result **result, sparsum_error *error)
{
    if (!context || !(table || model) || !result)
        return fail_null(error);
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    finder *job = result_new(context, next, release, sizeof *job, result);
    if (job && options_take(&neighbors_options, options, &job->options, context->error) == SPARSUM_OK)
        start(job, table, model, *result);
    return result_finish(comm_call_end(own), result);
}

sparsum_status sparsum_neighbors(sparsum_context *context, sparsum_table *table,
                                 const sparsum_neighbors_options *options, sparsum_result **result,
                                 sparsum_error *error)
{
    return find_neighbors(context, table, NULL, options, result, error);
}

sparsum_status sparsum_model_neighbors(sparsum_context *context, const sparsum_model *model,
                                       const sparsum_neighbors_options *options, sparsum_result **result,
                                       sparsum_error *error)
{
    return find_neighbors(context, NULL, model, options, result, error);
}
