#include "cluster/points.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/random.h"
#include "communities/passes.h"
#include "embed/decompose.h"
#include "table/block.h"
#include "table/view.h"

enum {
    USUAL_RANK = 30,
    FEW_KINDS = 12,
    AHEAD = 16,
    ROWS_A_COMPONENT = 4, /* with fewer, the embedding would keep all the noise */
    THREAD_ENTRIES = 1 << 18,
    WIDEST_AS_GIVEN = 64, /* measurements of no more dimensions are not embedded */
};

/* The least share of the cells that measurements fill. */
static const double FILLED = 0.9;

static bool are_whole(const csr *cells)
{
    int64_t at = 0;
    while (at < cells->entries && cells->values[at] == truncf(cells->values[at]))
        at++;
    return at == cells->entries;
}

/* A table of small whole numbers in few columns can be either, so there its format decides. */
static bool are_measurements(const sparsum_table *table, const csr *cells, float lowest)
{
    if (lowest < 0 && *table->other_values && table->weighting == SPARSUM_WEIGHTING_AUTO)
        return false;
    int64_t filled = 0;
    double least = FILLED * cells->rows * cells->columns;
    for (int64_t at = 0; (double)cells->entries >= least && at < cells->entries; at++)
        filled += cells->values[at] != 0;
    bool is_grid =
        strcmp(table->summary.format, "dense") == 0 || strcmp(table->summary.format, "arrays") == 0;
    if (is_grid && lowest < 0 && ((double)cells->entries >= least || !are_whole(cells)))
        return true;
    return (double)filled >= least && (!are_whole(cells) || (is_grid && cells->columns <= FEW_DIMENSIONS));
}

/* A dense file's zeros are records. */
static bool has_gaps(const sparsum_table *table)
{
    const sparsum_table_summary *read = &table->summary;
    return table->has_gaps ||
           (strcmp(read->format, "dense") == 0 && read->records < (int64_t)read->rows * read->columns);
}

static void embed(arena *host, const char *name, const csr *cells, bool center, int32_t rank, points *found)
{
    int64_t usual = smaller(USUAL_RANK, larger(cells->rows / ROWS_A_COMPONENT, 2));
    found->width = (int32_t)smaller(rank ? rank : usual, smaller(cells->rows, cells->columns));
    arena scratch = arena_in(host->context, ON_HOST);
    embedding arrays = embedding_take(&scratch, 0, cells->columns, found->width);
    arrays.scores = found->vectors = arena_take(host, (int64_t)cells->rows * found->width, sizeof(float));
    if (context_ok(host->context))
        decompose(host->context, &(decomposition){name, cells, center, true}, &arrays);
    arena_release(&scratch);
}

static void copy_cells(arena *host, const csr *cells, points *found)
{
    arena scratch = arena_in(host->context, ON_HOST);
    const float *dense = csr_dense(&scratch, cells, SPARSUM_ROWS);
    found->width = cells->columns;
    found->vectors = arena_take(host, (int64_t)cells->rows * cells->columns, sizeof(float));
    if (found->vectors)
        memcpy(found->vectors, dense, (size_t)cells->rows * (size_t)cells->columns * sizeof(float));
    arena_release(&scratch);
}

/* Scales a vector in place, and returns its hash; or 0 if it has no direction. */
static uint64_t settle_vector(float *vector, int64_t width, bool by_direction)
{
    double squares = 0;
    for (int64_t at = 0; at < width; at++)
        squares += (double)vector[at] * vector[at];
    if (by_direction && squares == 0)
        return 0;
    double scale = by_direction ? 1 / sqrt(squares) : 1;
    uint64_t hash = 0;
    for (int64_t at = 0; at < width; at++) {
        vector[at] = (float)(vector[at] * scale) + 0.0F; /* which makes 0 of -0 */
        hash = (hash + float_bits(vector[at])) * 0x9e3779b97f4a7c15U;
    }
    return random_mix(hash) | 1ULL << 63;
}

/* The slot that has the equal of a row's vector, as its point and 1, or else 0. */
static int32_t *find_slot(const points *found, int32_t *slots, uint64_t mask, const uint64_t *hashes,
                          int32_t row)
{
    size_t width = (size_t)found->width;
    for (uint64_t at = hashes[row];; at++) {
        int32_t *slot = slots + (at & mask);
        if (!*slot || (hashes[found->rows[*slot - 1]] == hashes[row] &&
                       memcmp(found->vectors + (size_t)row * width,
                              found->vectors + (size_t)(*slot - 1) * width, width * sizeof(float)) == 0))
            return slot;
    }
}

/* Between vectors of length 1, the distance falls as the cosine rises. Copies would fill each other's lists
 * of neighbours, so they are one point. */
static void keep_points(arena *host, bool by_direction, points *found)
{
    int64_t width = found->width;
    arena scratch = arena_in(host->context, ON_HOST);
    uint64_t mask = (1ULL << bits_for(2LL * found->cells.rows)) - 1;
    int32_t *slots = arena_take(&scratch, (int64_t)mask + 1, sizeof *slots);
    uint64_t *hashes = arena_take(&scratch, found->cells.rows, sizeof *hashes);
    found->of_rows = arena_take(host, found->cells.rows, sizeof *found->of_rows);
    found->repeated = arena_take(host, found->cells.rows, sizeof *found->repeated);
    found->rows = arena_take(host, found->cells.rows, sizeof *found->rows);
    int32_t rows = found->rows ? found->cells.rows : 0;
    PARALLEL_FOR(context_threads(host->context, rows * width, THREAD_ENTRIES))
    for (int32_t row = 0; row < rows; row++)
        hashes[row] = settle_vector(found->vectors + row * width, width, by_direction);
    for (int32_t row = 0; row < rows; row++) {
        __builtin_prefetch(slots + (hashes[smaller(row + (int64_t)AHEAD, rows - 1)] & mask));
        found->of_rows[row] = -1;
        if (!hashes[row])
            continue;
        int32_t *slot = find_slot(found, slots, mask, hashes, row);
        if (*slot) {
            found->repeated[*slot - 1] = true;
        } else {
            if (found->count < row)
                memcpy(found->vectors + found->count * width, found->vectors + row * width,
                       (size_t)width * sizeof(float));
            found->rows[found->count] = row;
            *slot = ++found->count;
        }
        found->of_rows[row] = *slot - 1;
    }
    arena_release(&scratch);
}

/* A few kinds of row that each come again are the groups. */
static void part_kinds(arena *host, points *found)
{
    for (int32_t point = 0; point < found->count; point++)
        if (point == FEW_KINDS || !found->repeated[point])
            return;
    found->pieces = arena_take(host, found->count, sizeof *found->pieces);
    for (int32_t point = 0; found->pieces && point < found->count; point++)
        found->pieces[point] = point;
}

static void find_pieces(arena *host, points *found)
{
    const csr *cells = &found->cells;
    int32_t *forest = arena_take(host, cells->columns, sizeof *forest);
    found->pieces = arena_take(host, found->count, sizeof *found->pieces);
    int32_t count = found->pieces ? found->count : 0;
    for (int32_t column = 0; count > 0 && column < cells->columns; column++)
        forest[column] = column;
    PARALLEL_FOR(context_threads(host->context, cells->entries, THREAD_ENTRIES), schedule(dynamic, 256))
    for (int32_t point = 0; point < count; point++) {
        int32_t row = found->rows[point];
        int32_t root = cells->indices[cells->offsets[row]];
        for (int64_t at = cells->offsets[row]; at < cells->offsets[row + 1]; at++)
            if (load_32(&forest[cells->indices[at]]) != root)
                root = join_pieces(forest, root, cells->indices[at]);
        found->pieces[point] = root;
    }
    for (int32_t point = 0; point < count; point++)
        found->pieces[point] = root_of(forest, found->pieces[point]);
}

points find_points(arena *host, sparsum_table *table, sparsum_axis of, int32_t rank)
{
    sparsum_context *context = host->context;
    points found = {0};
    int64_t negative = table->has_returns || table->spent ? -1 : table_first_negative(context, table);
    int64_t line = negative < 0 ? 0 : records_line(&table->records, negative);
    if (table_vectors(context, table, of, &found.cells) == SPARSUM_OK && found.cells.entries == 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "there are no entries, so there is nothing to cluster");
    if (found.cells.entries <= found.cells.rows && found.cells.columns > FILLED * found.cells.rows &&
        found.cells.rows > FEW_KINDS)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "hardly two rows share a column, so there is nothing to cluster; if each line has a "
                  "point's coordinates, say " OPT_IS(format, "dense"));
    if (table->counts_are_elsewhere && table->weighting == SPARSUM_WEIGHTING_AUTO && negative < 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "X has fractions, and this needs counts; say " OPT_IS(layer, "X") " if those are meant%s",
                                                                        table->other_values);
    if (!context_ok(context))
        return found;
    float lowest = csr_statistics(context, &found.cells).lowest;
    bool measured = are_measurements(table, &found.cells, lowest);
    weighting_statistics learnt = {.weighting = table->weighting ? table->weighting
                                                : measured       ? SPARSUM_WEIGHTING_NONE
                                                                 : SPARSUM_WEIGHTING_HELLINGER};
    if (lowest < 0 && weighting_is_for_counts(learnt.weighting))
        same_status(table_fail(context->error, table, line,
                               "a value is negative, and this needs counts; give the counts, or say " OPT_IS(weighting, "none") " to take the values as they are%s",
                                   table->other_values));
    if (measured && !table->weighting && has_gaps(table))
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "some of these measurements are missing, and would count as 0; fill them in, drop their "
                  "rows, or say " OPT_IS(weighting, "none") " if 0 is right");
    found.are_counts = !measured && lowest >= 0;
    bool as_given = learnt.weighting == SPARSUM_WEIGHTING_NONE;
    measured &= as_given;
    bool embeds = !measured || rank > 0 || found.cells.columns > WIDEST_AS_GIVEN;
    bool by_direction = !measured || found.cells.columns > FEW_DIMENSIONS;
    csr weighted = csr_share(&found.cells);
    weighting_apply(context, table->name, &learnt, false, &weighted);
    if (embeds)
        embed(host, table->name, &weighted, measured, rank, &found);
    else
        copy_cells(host, &weighted, &found);
    found.by_direction = by_direction;
    keep_points(host, by_direction, &found);
    if (!measured)
        find_pieces(host, &found);
    part_kinds(host, &found);
    snprintf(found.recipe, sizeof found.recipe, "%s%s, %s %d, %s",
             as_given ? "values as they are" : weighting_name(learnt.weighting), as_given ? "" : " weighting",
             !embeds    ? "width"
             : measured ? "centred rank"
                        : "rank",
             found.width, by_direction ? "cosine" : "euclidean");
    memory_free(learnt.idf);
    csr_release(&weighted);
    return found;
}
