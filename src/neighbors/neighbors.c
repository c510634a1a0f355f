/* sparsum_neighbors: from a table or a model to a search, and from its lists to a result's rows. */
#include "base/error.h"
#include "base/memory.h"
#include "dist/communicator.h"
#include "kernels/top_list.h"
#include "model/model.h"
#include "neighbors/search.h"
#include "runtime/options.h"
#include "runtime/result.h"
#include "table/near_miss.h"
#include "table/view.h"

enum { ID, NEIGHBOR, SIMILARITY, COLUMNS };
enum { BATCH_ROWS = 1 << 20, THREAD_ROWS = 1 << 14 };

static const sparsum_neighbors_options DEFAULTS = {.size = sizeof DEFAULTS, .of = SPARSUM_COLUMNS, .k = 10};

void sparsum_neighbors_options_init(sparsum_neighbors_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct finder {
    sparsum_neighbors_options options;
    const char *name; /* of the table or model */
    const sparsum_ids *ids;
    arena host;
    int32_t *queries; /* or NULL for all */
    int32_t count, done;
    neighbor_lists lists;

    /* For one batch. */
    int64_t room;
    int32_t *first_rows; /* of each query */
    int32_t *numbers[2];
    float *similarities;
} finder;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    finder *job = state;
    int32_t first = job->done;
    while (*rows == 0 && job->done < job->count)
        for (first = job->done; job->done < job->count && job->done - first < job->room; job->done++) {
            int32_t length;
            neighbor_list(&job->lists, job->done, &length);
            if (*rows + length > job->room)
                break;
            job->first_rows[job->done - first] = (int32_t)*rows;
            *rows += length;
        }
#pragma omp parallel for num_threads(context_threads(result->context, *rows, THREAD_ROWS))
    for (int32_t query = first; query < job->done; query++) {
        int32_t length;
        const uint64_t *keys = neighbor_list(&job->lists, query, &length);
        for (int32_t place = 0, row = job->first_rows[query - first]; place < length; place++, row++) {
            job->numbers[ID][row] = job->queries ? job->queries[query] : query;
            job->numbers[NEIGHBOR][row] = top_index(keys[place]);
            job->similarities[row] = top_score(keys[place]);
        }
    }
    result->columns[ID].values = job->numbers[ID];
    result->columns[NEIGHBOR].values = job->numbers[NEIGHBOR];
    result->columns[SIMILARITY].values = job->similarities;
    result->fraction = (double)job->done / (double)larger(job->count, 1);
    return context_progress(result->context, "writing", result->fraction, error);
}

static void destroy(void *state)
{
    finder *job = state;
    arena_release(&job->lists.memory);
    arena_release(&job->host);
    memory_free(job);
}

/* Each once, in the order asked. */
static sparsum_status find_queries(finder *job, sparsum_error *error)
{
    const sparsum_neighbors_options *options = &job->options;
    bool of_rows = options->of == SPARSUM_ROWS;
    job->count = options->ids ? 0 : job->ids->count;
    if (!options->ids)
        return SPARSUM_OK;
    sparsum_status status =
        near_miss_check(job->host.context, options->ids, options->id_count, job->ids, options->of, error);
    if (status != SPARSUM_OK)
        return status;
    job->queries = arena_take(&job->host, options->id_count, sizeof *job->queries, error);
    bool *asked = arena_take(&job->host, job->ids->count, sizeof *asked, error);
    for (int32_t index = 0; index < options->id_count && job->host.status == SPARSUM_OK; index++) {
        int32_t vector = sparsum_ids_find(job->ids, options->ids[index]);
        if (vector < 0)
            return fail_at(error, job->name, 0, "no %s has the id %s; check its spelling, or try --of %s",
                           of_rows ? "row" : "column", phrase_quoted(options->ids[index]).text,
                           of_rows ? "columns" : "rows");
        if (!asked[vector])
            job->queries[job->count++] = vector;
        asked[vector] = true;
    }
    return job->host.status;
}

static similarity measure_of(const sparsum_neighbors_options *options)
{
    return (similarity){options->metric, options->center, options->min_overlap, options->shrink};
}

static sparsum_status find_lists(finder *job, const csr *matrix, sparsum_axis of, sparsum_error *error)
{
    search_request request = {.matrix = matrix,
                              .of = of,
                              .measure = measure_of(&job->options),
                              .k = job->options.k,
                              .queries = job->count,
                              .at_once = job->count};
    sparsum_status status =
        search_once(job->host.context, &request, job->queries, job->count, &job->lists, error);
    if (status != SPARSUM_OK)
        return status;
    int64_t longest = larger(smaller(job->options.k, job->ids->count), 1);
    double limit = (double)job->host.context->memory_limit;
    job->room =
        larger(smaller(limit > 0 ? (int64_t)fmin(limit / 256, BATCH_ROWS) : BATCH_ROWS, longest * job->count),
               longest);
    job->first_rows = arena_take(&job->host, job->room, sizeof(int32_t), error);
    job->numbers[ID] = arena_take(&job->host, job->room, sizeof(int32_t), error);
    job->numbers[NEIGHBOR] = arena_take(&job->host, job->room, sizeof(int32_t), error);
    job->similarities = arena_take(&job->host, job->room, sizeof(float), error);
    return job->host.status;
}

static sparsum_status search_table(finder *job, sparsum_table *table, sparsum_error *error)
{
    if (table->partial)
        return table_require_records(table, error);
    const csr *view;
    sparsum_status status = table->has_returns
                                ? table_purchases(job->host.context, table, &view, error)
                                : table_view(job->host.context, table, SPARSUM_REPEATS_LAST, &view, error);
    return status == SPARSUM_OK ? find_lists(job, view, job->options.of, error) : status;
}

static sparsum_status search_factors(finder *job, const sparsum_model *model, sparsum_error *error)
{
    const named_array *factors =
        model_find_array(model, job->options.of == SPARSUM_ROWS ? "row_factors" : "column_factors");
    if (!factors || factors->shape.type != ELEMENT_F32 || factors->shape.length != job->ids->count ||
        factors->shape.width < 1 || factors->shape.width > SPARSUM_MAX_RANK)
        return fail_at(
            error, model->name, 0,
            "this model has no factors to compare; give neighbors the table that it was fitted to");
    int64_t rank = factors->shape.width;
    csr matrix = {job->ids->count, (int32_t)rank, shape_elements(factors->shape),
                  .values = (float *)factors->data};
    arena scratch = arena_in(job->host.context, ON_HOST);
    matrix.offsets = arena_take(&scratch, (int64_t)matrix.rows + 1, sizeof *matrix.offsets, error);
    matrix.indices = arena_take(&scratch, matrix.entries, sizeof *matrix.indices, error);
    sparsum_status status = scratch.status;
    for (int32_t row = 0; row < matrix.rows && status == SPARSUM_OK; row++) {
        matrix.offsets[row + 1] = (row + 1) * rank;
        for (int32_t factor = 0; factor < rank; factor++)
            matrix.indices[row * rank + factor] = factor;
    }
    if (status == SPARSUM_OK)
        status = find_lists(job, &matrix, SPARSUM_ROWS, error);
    arena_release(&scratch);
    return status;
}

static sparsum_status take_options(const sparsum_neighbors_options *given, sparsum_neighbors_options *options,
                                   sparsum_error *error)
{
    *options = DEFAULTS;
    sparsum_status status = options_merge(options, sizeof *options, given, error);
    if (status != SPARSUM_OK)
        return status;
    if (options->k < 1 || options->id_count < 0 || (unsigned)options->of > SPARSUM_COLUMNS)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "k must be at least 1, id_count at least 0, and `of` an axis");
    similarity measure = measure_of(options);
    return similarity_check(&measure, error);
}

/* Of the table or the model, whichever is given. */
static sparsum_status find_neighbors(sparsum_context *context, sparsum_table *table,
                                     const sparsum_model *model, const sparsum_neighbors_options *options,
                                     sparsum_result **result, sparsum_error *error)
{
    if (!context || !(table || model) || !result)
        return fail_null(error);
    *result = NULL;
    finder *job = memory_new(1, sizeof *job, error);
    if (!job)
        return sparsum_context_agree(context, SPARSUM_NO_MEMORY, error);
    job->host = job->lists.memory = arena_in(context, ON_HOST);
    phase before = context_enter(context, PHASE_COMPUTE);
    comm_begin(context);
    sparsum_status status = result_new(context, (result_producer){next, destroy, job}, result, error);
    if (status == SPARSUM_OK)
        status = take_options(options, &job->options, error);
    if (status == SPARSUM_OK) {
        job->name = table ? table->name : model->name;
        job->ids = table ? table->ids[job->options.of] : model->ids[job->options.of];
        status = find_queries(job, error);
    }
    if (status == SPARSUM_OK)
        status = table ? search_table(job, table, error) : search_factors(job, model, error);
    if (status == SPARSUM_OK) {
        const sparsum_column columns[] = {{"id", SPARSUM_ID, job->ids, NULL, 1},
                                          {"neighbor", SPARSUM_ID, job->ids, NULL, 1},
                                          {"similarity", SPARSUM_FLOAT32, NULL, NULL, 1}};
        status = result_add_columns(*result, columns, COLUMNS, error);
        (*result)->item_column = job->options.of == SPARSUM_COLUMNS ? NEIGHBOR : -1;
    }
    status = comm_end(context, status, error);
    context_enter(context, before);
    return result_finish(status, result);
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
