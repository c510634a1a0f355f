/* sparsum_embed, and the models of the kind "embed". */
#include "base/memory.h"
#include "base/text.h"
#include "dist/communicator.h"
#include "embed/decompose.h"
#include "model/kinds.h"
#include "model/new_rows.h"
#include "model/vectors.h"
#include "table/cuda/borrow.h"

#define OPTIONS_TYPE sparsum_embed_options
DEFINE_OPTIONS(embed,
               {OPTION(rank), OPTION_RANK, 1, SPARSUM_MAX_RANK, 30,
                .help = "the number of components, up to 1,024 (default 30)"},
               {OPTION(of), AXIS_WORDS(SPARSUM_ROWS, SPARSUM_COLUMNS),
                .help = "what to embed (default rows)"},
               {OPTION(center), OPTION_FLAG, .help = "subtract each dimension's mean first, which gives PCA"})

static const char EMBED_KIND[] = "embed";
static const char SINGULAR_VALUES[] = "singular_values";

enum { ARRAYS = 5 };

static void list_arrays(const sparsum_model *model, sparsum_axis of, embedding *arrays,
                        array_place places[ARRAYS])
{
    static const char *const FACTORS[] = {"row_factors", "column_factors"};
    int32_t dimensions = model->ids[!of]->count;
    places[0] =
        (array_place){FACTORS[of], {ELEMENT_F32, model->ids[of]->count, arrays->rank}, &arrays->scores};
    places[1] = (array_place){FACTORS[!of], {ELEMENT_F32, dimensions, arrays->rank}, &arrays->axes};
    places[2] = (array_place){"means", {ELEMENT_F32, dimensions, VECTOR}, &arrays->means};
    places[3] = (array_place){SINGULAR_VALUES, {ELEMENT_F32, arrays->rank, VECTOR}, &arrays->singular_values};
    places[4] = (array_place){"variance_shares", {ELEMENT_F32, arrays->rank, VECTOR}, &arrays->shares};
}

static sparsum_axis embedded_axis(const sparsum_model *model)
{
    const char *of = sparsum_model_property(model, "of");
    return of && strcmp(of, "columns") == 0 ? SPARSUM_COLUMNS : SPARSUM_ROWS;
}

static sparsum_status find_arrays(const sparsum_model *model, embedding *arrays, sparsum_error *error)
{
    if (strcmp(model->summary.kind, EMBED_KIND) != 0)
        return fail_at(error, model->name, 0,
                       "this needs a model from `sparsum embed`, and this one is of the kind %s",
                       phrase_quoted(text_of(model->summary.kind)).text);
    const named_array *values = model_find_array(model, SINGULAR_VALUES);
    *arrays =
        (embedding){.rank = (int32_t)larger(smaller(values ? values->shape.length : 0, SPARSUM_MAX_RANK), 1)};
    array_place places[ARRAYS];
    list_arrays(model, embedded_axis(model), arrays, places);
    return model_require_arrays(model, places, ARRAYS, error);
}

/* It keeps no entries. */
static sparsum_status make_model(sparsum_context *context, const sparsum_table *table,
                                 const sparsum_embed_options *options, const weighting_statistics *learnt,
                                 embedding *arrays, sparsum_model **model)
{
    csr none = {.rows = table->summary.rows,
                .columns = table->summary.columns,
                .offsets = memory_new(table->summary.rows + 1LL, sizeof(int64_t), context->error),
                .indices = memory_new(0, sizeof(int32_t), context->error)};
    if (model_new(table->name, EMBED_KIND, model, context->error) == SPARSUM_OK) {
        model_set_data(*model, table->ids, &none);
        array_place places[ARRAYS];
        list_arrays(*model, options->of, arrays, places);
        const property listed[] = {{"weighting", weighting_name(learnt->weighting)}, {0}};
        UNTIL_FAILURE(model_add_arrays(*model, places, ARRAYS, context->error),
                      model_keep_symbols(*model, context->error),
                      model_keep_weighting(*model, table->ids[!options->of]->count, learnt, context->error),
                      model_record_options(*model, &embed_options, options, listed, context->error));
    }
    csr_release(&none);
    return context_status(context);
}

static void embed(sparsum_context *context, sparsum_table *table, sparsum_embed_options options,
                  sparsum_model **model)
{
    csr cells = {0};
    weighting_statistics learnt = {.weighting = table->weighting};
    options.rank = (int32_t)smaller(options.rank, smaller(table->summary.rows, table->summary.columns));
    embedding arrays = {.rank = options.rank};
    if (weighting_is_for_counts(table->weighting))
        table_refuse_negative(context, table, table->weighting, "this " OPT(weighting) " is for counts");
    if (table_vectors(context, table, options.of, &cells) == SPARSUM_OK && cells.entries == 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "there are no entries, so there is nothing to embed");
    UNTIL_FAILURE(weighting_apply(context, table->name, &learnt, false, &cells),
                  make_model(context, table, &options, &learnt, &arrays, model),
                  decompose(context, &(decomposition){table->name, &cells, options.center, false}, &arrays));
    memory_free(learnt.idf);
    csr_release(&cells);
}

sparsum_status sparsum_embed(sparsum_context *context, sparsum_table *table,
                             const sparsum_embed_options *options, sparsum_model **model,
                             sparsum_error *error)
{
    if (!context || !table || !model)
        return fail_null(error);
    *model = NULL;
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    sparsum_embed_options chosen;
    if (options_take(&embed_options, options, &chosen, context->error) == SPARSUM_OK)
        embed(context, table, chosen, model);
    return model_finish(comm_call_end(own), model);
}

static void embed_borrowed(const csr *cells, const sparsum_embed_options *options, float *scores, float *axes)
{
    const arena *device = cells->on_gpu;
    sparsum_context *context = device->context;
    int32_t most = (int32_t)smaller(cells->rows, cells->columns);
    if (options->of != SPARSUM_ROWS)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "this embeds the rows; transpose the matrix, and drop " OPT(of));
    if (options->rank > most)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(rank) " can be at most %d for this matrix", most);
    arena host = arena_in(context, ON_HOST);
    embedding found = embedding_take(&host, 0, cells->columns, options->rank);
    size_t row_bytes = (size_t)options->rank * sizeof(float);
    found.scores = scores;
    UNTIL_FAILURE(arena_clear(device, scores, (size_t)cells->rows * row_bytes),
                  decompose(context, &(decomposition){"the matrix", cells, options->center, false}, &found),
                  arena_put(device, axes, found.axes, (size_t)cells->columns * row_bytes));
    arena_release(&host);
}

sparsum_status sparsum_embed_on_gpu(sparsum_context *context, const sparsum_entries *entries,
                                    const sparsum_embed_options *options, float *scores, float *axes,
                                    sparsum_error *error)
{
    if (!context || !entries || !scores || !axes)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    arena memory = arena_in(context, ON_GPU);
    sparsum_embed_options chosen;
    csr cells;
    options_take(&embed_options, options, &chosen, context->error);
    if (csr_borrow(&memory, entries, (float *const[]){scores, axes}, &cells) == SPARSUM_OK)
        embed_borrowed(&cells, &chosen, scores, axes);
    csr_release(&cells);
    arena_release(&memory);
    return call_end(own);
}

sparsum_status sparsum_model_spectrum(const sparsum_model *model, int32_t *rank,
                                      const float **singular_values, const float **variance_shares,
                                      sparsum_error *error)
{
    if (!model || !rank || !singular_values || !variance_shares)
        return fail_null(error);
    embedding arrays = {0};
    sparsum_status status = find_arrays(model, &arrays, error_clear(error));
    *rank = status == SPARSUM_OK ? arrays.rank : 0;
    *singular_values = *rank ? arrays.singular_values : NULL;
    *variance_shares = *rank ? arrays.shares : NULL;
    return status;
}

static sparsum_status find_vectors(const sparsum_model *model, sparsum_axis axis, model_vectors *found,
                                   sparsum_error *error)
{
    embedding arrays = {0};
    sparsum_status status = find_arrays(model, &arrays, error);
    *found = (model_vectors){arrays.rank, axis == embedded_axis(model) ? arrays.scores : arrays.axes, NULL};
    return status;
}

static sparsum_status transform(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                                sparsum_result **result)
{
    embedding arrays = {0};
    csr cells = {0};
    sparsum_axis of = embedded_axis(model);
    UNTIL_FAILURE(
        find_arrays(model, &arrays, context->error),
        model_rows_to_transform(context, model, table, (new_values){COUNTS, NULL, true, of}, &cells));
    arrays.scores = memory_new((int64_t)cells.rows * arrays.rank, sizeof(float), context->error);
    UNTIL_FAILURE(context_status(context), project_rows(context, table->name, &cells, &arrays),
                  vectors_result(context, table->ids[of], arrays.scores, arrays.rank, NULL, result));
    memory_free(arrays.scores);
    csr_release(&cells);
    return context_status(context);
}

const model_kind embed_kind = {EMBED_KIND, "a model from embed", .find_vectors = find_vectors,
                               .transform = transform};
