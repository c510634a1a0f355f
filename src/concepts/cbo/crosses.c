#include "concepts/cbo/crosses.h"

#include <stdlib.h>

#include "base/memory.h"
#include "table/block.h"
#include "table/view.h"

/* Rows of one column each have nothing to find, and mostly come from a database's lists, as in 1,"tea,jam".
 */
static void refuse_joined_lists(const sparsum_context *context, const sparsum_table *table)
{
    const sparsum_ids *ids = table->ids[SPARSUM_COLUMNS];
    int64_t lists = 0;
    sparsum_text example = {0};
    for (int32_t column = 0; ids->offsets && column < ids->count; column++) {
        sparsum_text id = ids_text(ids, column);
        if (memchr(id.data, ',', id.length) || memchr(id.data, '|', id.length) ||
            memchr(id.data, ';', id.length))
            example = lists++ ? example : id;
    }
    if (2 * lists > ids->count && !context->exact_ids)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "each row has one item, and %s looks like a list of several; give each item its own line, "
                  "or say " OPT(exact_ids) " if it is one", phrase_quoted(example).text);
}

crosses crosses_make(sparsum_context *context, sparsum_table *table)
{
    crosses made = {.table = table, .memory = arena_in(context, ON_HOST)};
    const csr *view;
    if (!context_ok(context) || table_purchases(context, table, &view) != SPARSUM_OK)
        return made;
    if (view->entries > INT32_MAX)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "a context can have at most 2,147,483,647 crosses");
    made.rows = (csr){.rows = view->rows,
                      .columns = view->columns,
                      .entries = view->entries,
                      .offsets = memory_share(view->offsets),
                      .indices = memory_share(view->indices)};
    for (int32_t row = 0; row < view->rows; row++)
        made.longest_row = (int32_t)larger(made.longest_row, csr_row_length(view, row));
    if (made.longest_row == 1 && table->preview.lines > 0)
        refuse_joined_lists(context, table);
    made.supports = arena_take(&made.memory, view->columns, sizeof *made.supports);
    if (made.supports)
        csr_count(context, &made.rows, SPARSUM_COLUMNS, made.supports);
    return made;
}

/* Its bits then take at most twice the memory of its rows. */
static bool is_full(const crosses *all, int32_t column)
{
    return 64 * (int64_t)all->supports[column] >= all->rows.rows;
}

void crosses_index(crosses *all)
{
    block whole;
    block transposed;
    block_of_all(&all->memory, &all->rows, &whole);
    if (block_transpose(&all->memory, &whole, &transposed) != SPARSUM_OK)
        return;
    all->column_offsets = transposed.offsets;
    all->column_rows = transposed.indices;
    int64_t words = divide_up(all->rows.rows, 64);
    int64_t full = 0;
    for (int32_t column = 0; column < all->rows.columns; column++)
        full += is_full(all, column);
    all->column_bits = arena_take(&all->memory, all->rows.columns, sizeof(uint64_t *));
    uint64_t *bits = arena_take(&all->memory, full * words, sizeof *bits);
    for (int32_t column = 0; bits && column < all->rows.columns; column++) {
        if (!is_full(all, column))
            continue;
        for (int32_t at = transposed.offsets[column]; at < transposed.offsets[column + 1]; at++)
            set_bit(bits, transposed.indices[at]);
        all->column_bits[column] = bits;
        bits += words;
    }
}

void crosses_release(crosses *all)
{
    csr_release(&all->rows);
    arena_release(&all->memory);
}

static int32_t extent_from_bits(const crosses *all, const int32_t *columns, int32_t count, int32_t *extent)
{
    int32_t found = 0;
    for (int64_t first = 0; first < all->rows.rows; first += 64) {
        uint64_t rows = UINT64_MAX >> (64 - smaller(all->rows.rows - first, 64));
        for (int32_t at = 0; at < count && rows; at++)
            rows &= all->column_bits[columns[at]][first / 64];
        for (; extent && rows; rows &= rows - 1)
            extent[found++] = (int32_t)first + __builtin_ctzll(rows);
        found += __builtin_popcountll(rows);
    }
    return found;
}

int32_t crosses_extent(const crosses *all, const int32_t *columns, int32_t count, int32_t *extent)
{
    int32_t rarest = -1;
    for (int32_t at = 0; at < count; at++)
        if (rarest < 0 || all->supports[columns[at]] < all->supports[rarest])
            rarest = columns[at];
    if (rarest < 0 || all->column_bits[rarest])
        return extent_from_bits(all, columns, count, extent);
    int32_t found = 0;
    for (int32_t place = all->column_offsets[rarest]; place < all->column_offsets[rarest + 1]; place++) {
        int32_t row = all->column_rows[place];
        bool has = csr_row_length(&all->rows, row) >= count;
        for (int32_t at = 0; at < count && has; at++)
            has = all->column_bits[columns[at]]
                      ? has_bit(all->column_bits[columns[at]], row)
                      : columns[at] == rarest || csr_find(&all->rows, row, columns[at]) >= 0;
        if (has && extent)
            extent[found] = row;
        found += has;
    }
    return found;
}

static int compare_supports(const void *first, const void *second, void *counts)
{
    int32_t a = *(const int32_t *)first;
    int32_t b = *(const int32_t *)second;
    int32_t more = ((const int32_t *)counts)[a] - ((const int32_t *)counts)[b];
    return more ? more : a - b;
}

void sort_by_support(int32_t *columns, int32_t count, const int32_t *counts)
{
    qsort_r(columns, (size_t)count, sizeof *columns, compare_supports, (void *)counts);
}
