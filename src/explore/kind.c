#include "explore/kind.h"

#include <math.h>

#include "communities/two_sides.h"
#include "explore/levels.h"
#include "runtime/arena.h"
#include "table/view.h"

enum { MOST_LEVELS_OF_RATING = 21, SAMPLED_RECORDS = 1 << 14, SIDE_RATIO = 4 };

static bool has_format(const sparsum_table *table, const char *format)
{
    return strcmp(table->summary.format, format) == 0;
}

/* They have a few levels, and unlike counts they are not mostly at the lowest. A dense table of them has
 * gaps, or mostly zeros in their place, as one of measurements does not. */
static bool look_like_ratings(const sparsum_table *table)
{
    const records *all = &table->records;
    bool is_dense = has_format(table, "dense"); /* where even steps could miss most columns */
    value_levels levels = tally_levels(all, is_dense ? 1 : all->count / SAMPLED_RECORDS + 1);
    int64_t sampled = 0;
    int64_t zeros = 0;
    int commonest = 0;
    for (int level = 0; level < levels.count; level++) {
        sampled += levels.uses[level];
        if (is_dense && levels.values[level] == 0) {
            zeros = levels.uses[level];
            levels.uses[level] = 0;
        }
        commonest = levels.uses[level] > levels.uses[commonest] ? level : commonest;
    }
    int lower = 0;
    for (int level = 0; level < levels.count; level++)
        lower += levels.uses[level] > 0 && levels.values[level] < levels.values[commonest];
    bool has_gaps = (double)all->count < 0.9 * table->summary.rows * table->summary.columns;
    return lower >= 2 && levels.count <= MOST_LEVELS_OF_RATING &&
           (!is_dense || has_gaps || 3 * zeros >= 2 * sampled);
}

/* Users and items that are each numbered from 0 share ids too, but all of the fewer, and by no mutual links.
 */
static bool looks_like_graph(sparsum_context *context, sparsum_table *table)
{
    int64_t fewer = smaller(table->summary.rows, table->summary.columns);
    int64_t more = larger(table->summary.rows, table->summary.columns);
    arena host = arena_in(context, ON_HOST);
    int32_t *rows = arena_take(&host, table->summary.columns, sizeof *rows);
    int32_t *columns = arena_take(&host, table->summary.rows, sizeof *columns);
    csr cells;
    int64_t shared = 0;
    int64_t tried = 0;
    int64_t mutual = 0;
    if (table_vectors(context, table, SPARSUM_ROWS, &cells) == SPARSUM_OK && columns) {
        ids_translate(table->ids[SPARSUM_COLUMNS], NULL, cells.columns, table->ids[SPARSUM_ROWS], rows,
                      context->threads);
        ids_translate(table->ids[SPARSUM_ROWS], NULL, cells.rows, table->ids[SPARSUM_COLUMNS], columns,
                      context->threads);
        for (int32_t column = 0; column < cells.columns; column++)
            shared += rows[column] >= 0;
        for (int64_t at = 0; at < cells.entries; at += cells.entries / SAMPLED_RECORDS + 1, tried++) {
            int32_t row = rows[cells.indices[at]];
            int32_t column = columns[csr_row_of(&cells, at)];
            mutual += row >= 0 && column >= 0 && csr_find(&cells, row, column) >= 0;
        }
    }
    double by_chance = (double)cells.entries / (double)larger(fewer * more, 1);
    bool is_mutual = mutual > 0 && (double)mutual >= (double)tried * fmin(0.1 + 2 * by_chance, 0.99);
    csr_release(&cells);
    arena_release(&host);
    bool numbered_apart = shared == fewer && 10 * more > 11 * fewer;
    return more <= SIDE_RATIO * fewer &&
           (is_mutual || (SIDE_RATIO * shared >= fewer && !numbered_apart && table->preview.lines > 0));
}

/* An array in memory cannot be without values, as a file can. */
static bool is_array_of_ones(const sparsum_context *context, const sparsum_table *table)
{
    return has_format(table, "arrays") && records_first_outside(context, &table->records, 1, 1) < 0;
}

sparsum_kind kind_of_table(sparsum_context *context, sparsum_table *table)
{
    const table_preview *top = &table->preview;
    bool of_records = top->lines > 0;
    if (table->kinds == IDS_ARE_ALIKE || table->kinds == IDS_SEEM_ALIKE)
        return SPARSUM_KIND_GRAPH;
    if (has_format(table, "categories") || has_format(table, "cxt") || has_format(table, "baskets"))
        return SPARSUM_KIND_BASKETS;
    bool may_be_rated = table->values_are == CALLED_NOTHING && top->are[SPARSUM_ROWS] != ARE_OTHERS;
    bool rated = table->values_are == CALLED_RATINGS || (may_be_rated && look_like_ratings(table));
    if (table->kinds == IDS_MAY_BE_ALIKE && !(rated && of_records) && looks_like_graph(context, table) &&
        kinds_by_shape(context, table) != IDS_DIFFER)
        return SPARSUM_KIND_GRAPH;
    if (rated)
        return SPARSUM_KIND_RATINGS;
    if (table->summary.has_times)
        return top->are[SPARSUM_ROWS] == ARE_BASKETS ? SPARSUM_KIND_BASKETS : SPARSUM_KIND_EVENTS;
    if (top->are[SPARSUM_ROWS] == ARE_OTHERS ||
        (!of_records && table->summary.has_values && !is_array_of_ones(context, table)))
        return SPARSUM_KIND_COUNTS;
    return top->are[SPARSUM_ROWS] == ARE_BASKETS || !of_records ? SPARSUM_KIND_BASKETS : SPARSUM_KIND_EVENTS;
}

sparsum_status sparsum_table_kind(sparsum_context *context, sparsum_table *table, sparsum_kind *kind,
                                  sparsum_error *error)
{
    if (!context || !table || !kind)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    *kind = table_require_records(table, context->error) == SPARSUM_OK ? kind_of_table(context, table)
                                                                       : SPARSUM_KIND_AUTO;
    return call_end(own);
}
