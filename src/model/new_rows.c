#include "model/new_rows.h"

#include "base/memory.h"
#include "base/text.h"
#include "table/grouping.h"
#include "table/matching.h"
#include "table/merge.h"

enum {
    WEIGHTING_KIND,
    WEIGHTING_MEAN_LENGTH,
    WEIGHTING_NUMBERS,
    WEIGHTING_ARRAYS = 2,
    THREAD_ENTRIES = 1 << 16
};

static const char WEIGHTING[] = "weighting_numbers";

int32_t model_match_symbols(const sparsum_model *model, const sparsum_ids *given, sparsum_axis axis,
                            int32_t *numbers, sparsum_error *error)
{
    const sparsum_ids *known = model->ids[axis];
    const sparsum_ids *both = given->symbol_bytes > 0 ? given : known;
    bool transforms = strcmp(model->summary.kind, "nmf") == 0 || strcmp(model->summary.kind, "embed") == 0;
    bool *met = transforms && both->symbol_bytes > 0
                    ? memory_new(larger(given->count, known->count), sizeof *met, error)
                    : NULL;
    const char *symbol = both->symbols;
    int32_t matched = 0;
    for (int32_t at = 0; met && at < both->count; at++, symbol += strlen(symbol) + 1) {
        int32_t other = sparsum_ids_find(both == given ? known : given, text_of(symbol));
        if (other < 0 || met[other])
            continue;
        met[other] = true;
        matched++;
        if (numbers)
            numbers[both == given ? at : other] = both == given ? other : at;
    }
    memory_free(met);
    return matched;
}

static void copy_known(const sparsum_context *context, const csr *cells, const int32_t *numbers, csr *kept)
{
    int threads = context_threads(context, cells->entries, THREAD_ENTRIES);
    PARALLEL_FOR(threads, schedule(dynamic, 1024))
    for (int32_t row = 0; row < cells->rows; row++)
        for (int64_t at = cells->offsets[row]; at < cells->offsets[row + 1]; at++)
            kept->offsets[row + 1] += numbers[cells->indices[at]] >= 0;
    add_up_in_place(context, kept->offsets + 1, cells->rows);
    kept->entries = kept->offsets[cells->rows];
    PARALLEL_FOR(threads)
    for (int32_t row = 0; row < cells->rows; row++)
        for (int64_t at = cells->offsets[row], to = kept->offsets[row]; at < cells->offsets[row + 1]; at++)
            if (numbers[cells->indices[at]] >= 0) {
                kept->indices[to] = numbers[cells->indices[at]];
                kept->values[to++] = cells->values[at];
            }
}

static void match_columns(sparsum_context *context, const sparsum_model *model, const sparsum_table *table,
                          sparsum_axis across, csr *cells, bool *any)
{
    csr kept = {.rows = cells->rows,
                .columns = model->ids[across]->count,
                .offsets = memory_new(cells->rows + 1LL, sizeof(int64_t), context->error),
                .indices = memory_new(cells->entries, sizeof(int32_t), context->error),
                .values = memory_new(cells->entries, sizeof(float), context->error)};
    int32_t *numbers = memory_new(cells->columns, sizeof *numbers, context->error);
    if (numbers)
        ids_translate(table->ids[across], NULL, cells->columns, model->ids[across], numbers, 1);
    for (int32_t column = 0; numbers && column < cells->columns; column++)
        *any |= numbers[column] >= 0;
    if (numbers && !*any)
        *any = model_match_symbols(model, table->ids[across], across, numbers, context->error) > 0;
    if (numbers)
        copy_known(context, cells, numbers, &kept);
    memory_free(numbers);
    csr_release(cells);
    *cells = kept;
    cell repeated; /* none is: this only sorts */
    merge_rows(context, cells, (merged_beside){0}, SPARSUM_REPEATS_LAST, &repeated);
}

static void place_weighting(int32_t columns, float **numbers, float **idf, array_place *places)
{
    places[0] = (array_place){WEIGHTING, {ELEMENT_F32, WEIGHTING_NUMBERS, VECTOR}, numbers};
    places[1] = (array_place){"rarities", {ELEMENT_F32, columns, VECTOR}, idf};
}

sparsum_status model_keep_weighting(sparsum_model *model, int32_t columns, const weighting_statistics *learnt,
                                    sparsum_error *error)
{
    if (learnt->weighting <= SPARSUM_WEIGHTING_NONE)
        return SPARSUM_OK;
    float *numbers = NULL;
    float *idf = NULL;
    array_place places[WEIGHTING_ARRAYS];
    place_weighting(columns, &numbers, &idf, places);
    if (model_add_arrays(model, places, WEIGHTING_ARRAYS, error) != SPARSUM_OK)
        return error->status;
    numbers[WEIGHTING_KIND] = (float)learnt->weighting;
    numbers[WEIGHTING_MEAN_LENGTH] = nearest_float(learnt->mean_length);
    for (int32_t column = 0; learnt->idf && column < columns; column++)
        idf[column] = (float)learnt->idf[column];
    return SPARSUM_OK;
}

static sparsum_status find_weighting(const sparsum_model *model, int32_t columns,
                                     weighting_statistics *learnt, sparsum_error *error)
{
    if (!model_find_array(model, WEIGHTING))
        return SPARSUM_OK;
    float *numbers = NULL;
    float *idf = NULL;
    array_place places[WEIGHTING_ARRAYS];
    place_weighting(columns, &numbers, &idf, places);
    model_require_arrays(model, places, WEIGHTING_ARRAYS, error);
    learnt->idf = memory_new(columns, sizeof *learnt->idf, error);
    if (!learnt->idf)
        return error->status;
    if (!(numbers[WEIGHTING_KIND] >= 0 && numbers[WEIGHTING_KIND] <= SPARSUM_WEIGHTING_HELLINGER))
        return fail_at(error, model->name, 0,
                       "the model has a weighting that this version of sparsum doesn't know; upgrade it");
    learnt->weighting = (sparsum_weighting)numbers[WEIGHTING_KIND];
    learnt->mean_length = numbers[WEIGHTING_MEAN_LENGTH];
    for (int32_t column = 0; column < columns; column++)
        learnt->idf[column] = idf[column];
    return SPARSUM_OK;
}

sparsum_status model_new_rows(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                              new_values values, csr *cells, bool *any)
{
    *cells = (csr){0};
    *any = false;
    if (table->weighting != SPARSUM_WEIGHTING_AUTO)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "new rows are weighted as the model's were; drop " OPT(weighting));
    if (values.kind == RATINGS && !table->summary.has_values)
        return fail_at(context->error, table->name, 0,
                       "the model is one of ratings, so each line needs a user, an item and a rating");
    weighting_statistics learnt = {0};
    sparsum_axis across = (sparsum_axis)!values.of;
    if (values.of == SPARSUM_ROWS)
        table_check_ids(context, table, TABLE_OF_NEW_ROWS, model->ids);
    find_weighting(model, model->ids[across]->count, &learnt, context->error);
    const char *reason = values.why_not_negative;
    if (!reason && (values.kind == RATINGS || values.as_vectors) && weighting_is_for_counts(learnt.weighting))
        reason = "the model's weighting is for counts";
    if (reason)
        table_refuse_negative(context, table, learnt.weighting, reason);
    if ((values.as_vectors ? table_vectors(context, table, values.of, cells)
                           : table_feedback(context, table, values.kind, cells, NULL)) == SPARSUM_OK)
        match_columns(context, model, table, across, cells, any);
    if (learnt.weighting > SPARSUM_WEIGHTING_NONE)
        weighting_use(context, table->name, cells, &learnt, cells->values);
    memory_free(learnt.idf);
    return context_status(context);
}

sparsum_status model_rows_to_transform(sparsum_context *context, const sparsum_model *model,
                                       sparsum_table *table, new_values values, csr *cells)
{
    bool any = false;
    if (model_new_rows(context, model, table, values, cells, &any) != SPARSUM_OK || any)
        return context_status(context);
    return fail_at(context->error, table->name, 0,
                   "no %s has an id that the model knows; if rows and columns are swapped, "
                   "add or drop " OPT(transpose), values.of == SPARSUM_ROWS ? "column" : "row");
}
