#include "io/hdf5/cell_matrix.h"

#include <float.h>
#include <math.h>

#include "base/memory.h"
#include "base/text.h"
#include "io/schema/features.h"
#include "table/ranks/hash_partition.h"

/* As in a 10x folder, the features are the rows until they have been chosen. */
enum { FEATURES = SPARSUM_ROWS, CELLS = SPARSUM_COLUMNS };
enum { DENSE_BLOCK = 1 << 24, MOST_DENSE_BLOCK = 1 << 28, THREAD_VECTORS = 1 << 10 };

static void spread_offsets(hdf5_file *file, const cell_matrix *matrix, const int64_t *offsets, records *all)
{
    bool by_cell = matrix->form == SPARSE_BY_CELL;
    int64_t vectors = by_cell ? matrix->cell_count : matrix->feature_count;
    uint32_t length = (uint32_t)(by_cell ? matrix->feature_count : matrix->cell_count);
    int32_t *major = all->numbers[by_cell ? CELLS : FEATURES];
    const int32_t *minor = all->numbers[by_cell ? FEATURES : CELLS];
    int outside = 0;
    PARALLEL_FOR(context_threads(file->context, vectors, THREAD_VECTORS), reduction(| : outside))
    for (int64_t vector = 0; vector < vectors; vector++)
        for (int64_t at = offsets[vector]; at < offsets[vector + 1]; at++) {
            major[at] = (int32_t)vector;
            outside |= (uint32_t)minor[at] >= length;
        }
    if (outside)
        hdf5_fail(file, matrix->place, "has indices outside its shape, so the file is %s", "damaged");
}

static void read_sparse(hdf5_file *file, const cell_matrix *matrix, records *all)
{
    sparsum_error *error = file->context->error;
    bool by_cell = matrix->form == SPARSE_BY_CELL;
    int64_t vectors = by_cell ? matrix->cell_count : matrix->feature_count;
    hdf5_place starts = hdf5_child(matrix->place, "indptr");
    hdf5_place values = hdf5_child(matrix->place, "data");
    int64_t *offsets = memory_new(vectors + 1, sizeof *offsets, error);
    if (offsets && hdf5_numbers(file, starts, WISH_INT64, 0, vectors + 1, 1, offsets) == SPARSUM_OK) {
        bool sound = offsets[0] == 0 && hdf5_describe(file, starts).shape[0] == vectors + 1 &&
                     offsets[vectors] == hdf5_describe(file, values).shape[0];
        for (int64_t at = 0; at < vectors; at++)
            sound &= offsets[at] <= offsets[at + 1];
        if (!sound)
            hdf5_fail(file, starts, "doesn't rise from 0 to the number of entries, so the file is %s",
                      "damaged");
        if (records_reserve(all, offsets[vectors], true, false, error) == SPARSUM_OK &&
            UNTIL_FAILURE(hdf5_numbers(file, hdf5_child(matrix->place, "indices"), WISH_INT32, 0,
                                       offsets[vectors], 1, all->numbers[by_cell ? FEATURES : CELLS]),
                          hdf5_numbers(file, values, WISH_FLOAT32, 0, offsets[vectors], 1, all->values)) ==
                SPARSUM_OK) {
            all->count = offsets[vectors];
            spread_offsets(file, matrix, offsets, all);
        }
    }
    memory_free(offsets);
}

/* Its zeros are no entries, as in the sparse form of the same counts. */
static void read_dense(hdf5_file *file, const cell_matrix *matrix, records *all)
{
    sparsum_error *error = file->context->error;
    int64_t width = matrix->feature_count;
    int64_t chunk_rows = hdf5_describe(file, matrix->place).chunk_rows;
    int64_t rows = divide_up(divide_up(DENSE_BLOCK, width), larger(chunk_rows, 1)) * chunk_rows;
    rows = smaller(smaller(rows, divide_up(MOST_DENSE_BLOCK, width)), matrix->cell_count);
    float *block = memory_new(rows * width, sizeof *block, error);
    for (int64_t first = 0; block && first < matrix->cell_count && error->status == SPARSUM_OK;
         first += rows) {
        int64_t count = smaller(rows, matrix->cell_count - first);
        hdf5_numbers(file, matrix->place, WISH_FLOAT32, first, count, width, block);
        for (int64_t row = 0;
             row < count && records_reserve(all, all->count + width, true, false, error) == SPARSUM_OK; row++)
            for (int64_t feature = 0; feature < width; feature++) {
                all->numbers[FEATURES][all->count] = (int32_t)feature;
                all->numbers[CELLS][all->count] = (int32_t)(first + row);
                all->values[all->count] = block[row * width + feature];
                all->count += block[row * width + feature] != 0;
            }
    }
    memory_free(block);
}

static sparsum_status add_name(const hdf5_file *file, sparsum_ids *ids, sparsum_text name, bool of_cell,
                               int32_t *number)
{
    if (!ids_can_name(ids, name))
        return fail_at(file->context->error, file->path, 0,
                       "each %s needs a name of its own, of up to 4,096 bytes, not %s; AnnData's "
                       "%s_names_make_unique() gives them that",
                       of_cell ? "cell" : "feature", phrase_quoted(name).text, of_cell ? "obs" : "var");
    return ids_add(ids, name, number, file->context->error);
}

static void name_features(const hdf5_file *file, const cell_matrix *matrix, const char *asked,
                          feature_choice *choice)
{
    sparsum_error *error = file->context->error;
    bool has_genes = false;
    for (int64_t at = 0; at < matrix->types.count; at++)
        has_genes |= text_spells(matrix->types.at[at], GENE_EXPRESSION);
    choice->type = features_wanted(asked, has_genes);
    for (int64_t at = 0; at < matrix->feature_count && error->status == SPARSUM_OK; at++) {
        int32_t *number =
            features_meet(choice, matrix->types.count ? matrix->types.at[at] : text_of(""), error);
        if (number && add_name(file, choice->ids, matrix->features.at[at], false, number) == SPARSUM_OK &&
            matrix->symbols.count)
            ids_add_symbol(choice->ids, matrix->symbols.at[at], error);
    }
}

static sparsum_status check_shape(const hdf5_file *file, const cell_matrix *matrix)
{
    int64_t features = matrix->feature_count;
    if (matrix->cell_count != matrix->cells.count || features != matrix->features.count ||
        (matrix->symbols.count && matrix->symbols.count != features) ||
        (matrix->types.count && matrix->types.count != features))
        return hdf5_fail(file, matrix->place,
                         "claims %s cells and %s features, and the file names %s and %s, so it is damaged",
                         phrase_count(matrix->cell_count).text, phrase_count(features).text,
                         phrase_count(matrix->cells.count).text, phrase_count(matrix->features.count).text);
    if (matrix->cell_count == 0 || features == 0 || larger(matrix->cell_count, features) > INT32_MAX)
        return hdf5_fail(file, matrix->place,
                         "needs from 1 to 2^31 - 1 cells, and features; it has %s and %s",
                         phrase_count(matrix->cell_count).text, phrase_count(features).text);
    return context_status(file->context);
}

static void check_values(const hdf5_file *file, const cell_matrix *matrix, const records *all)
{
    int odd = 0;
    for (int64_t at = 0; at < all->count; at++)
        odd |= !(fabsf(all->values[at]) <= FLT_MAX);
    for (int64_t at = 0; odd && context_ok(file->context); at++)
        if (!isfinite(all->values[at]))
            hdf5_fail(file, matrix->place,
                      "has no finite number for the cell %s and the feature %s; put 0 there",
                      phrase_quoted(matrix->cells.at[all->numbers[CELLS][at]]).text,
                      phrase_quoted(matrix->features.at[all->numbers[FEATURES][at]]).text);
}

void read_cell_matrix(hdf5_file *file, cell_matrix *matrix, const char *features, sparsum_table *table)
{
    sparsum_error *error = file->context->error;
    feature_choice choice = {0};
    table->kinds = IDS_DIFFER;
    table->values_are = CALLED_AMOUNTS;
    if (check_shape(file, matrix) == SPARSUM_OK && ids_new(&table->ids[CELLS], error) == SPARSUM_OK) {
        for (int32_t at = 0, number; at < matrix->cell_count && error->status == SPARSUM_OK; at++)
            add_name(file, table->ids[CELLS], matrix->cells.at[at], true, &number);
        name_features(file, matrix, features, &choice);
        (matrix->form == DENSE_BY_CELL ? read_dense : read_sparse)(file, matrix, &table->records);
        check_values(file, matrix, &table->records);
        if (ids_new_range(0, (int32_t)matrix->feature_count, &table->ids[FEATURES], error) == SPARSUM_OK)
            hash_partition_records(file->context, table); /* before any are dropped */
    }
    features_keep(&choice, file->path, table, error);
    table_swap_axes(table);
    texts_release(&matrix->cells);
    texts_release(&matrix->features);
    texts_release(&matrix->symbols);
    texts_release(&matrix->types);
}
