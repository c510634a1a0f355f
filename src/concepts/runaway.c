#include "concepts/runaway.h"

#include "base/memory.h"
#include "concepts/cbo/search.h"

enum { SAMPLED_ROWS = 64, WIDE = 256 };

static const result_size MOST = {1e7, 1e9};

/* What the advice leaves. */
static const result_size HANDY = {1e5, 1e8};

double mean_id_bytes(const crosses *all, sparsum_axis axis)
{
    double bytes = 0;
    for (int32_t at = 0; at < csr_size(&all->rows, axis); at++) {
        sparsum_id_buffer buffer;
        bytes += ((double)sparsum_ids_get(all->table->ids[axis], at, &buffer).length + 1) *
                 (axis == SPARSUM_ROWS ? csr_row_length(&all->rows, at) : all->supports[at]);
    }
    return bytes / (double)larger(all->rows.entries, 1);
}

void refuse_runaway(sparsum_context *context, const crosses *all, int32_t min_support, size_at *measure,
                    const void *options, const char *things, const char *other_way)
{
    if (min_support >= 0 || !context_ok(context) || size_fits(measure(context, all, options, 0, MOST), MOST))
        return;
    int64_t too_low = 0;
    int64_t fitting = all->rows.rows + 1LL;
    while (fitting - too_low > 1 + smaller(too_low, all->rows.rows - too_low) / 16 && context_ok(context)) {
        int32_t support = (int32_t)((too_low + fitting) / 2);
        *(size_fits(measure(context, all, options, support, HANDY), HANDY) ? &fitting : &too_low) = support;
    }
    error_set(context->error, SPARSUM_BAD_DATA, all->table->name, 0,
              "the whole result could pass 10 million rows or 1 GB; say " OPT_IS(min_support, "%lld") " for at most 100,000 %s%s, or " OPT_IS(min_support, "0") " for all",
                                                                               (long long)fitting, things,
                                                                               other_way);
}

/* A context with a row for each column, and a column for each of the longest rows. */
static crosses transpose_longest(sparsum_context *context, const crosses *all)
{
    crosses made = {all->table,
                    {.rows = all->rows.columns, .columns = SAMPLED_ROWS},
                    .longest_row = SAMPLED_ROWS,
                    .memory = arena_in(context, ON_HOST)};
    int32_t *lengths = arena_take(&made.memory, all->rows.rows, sizeof *lengths);
    int32_t *order = arena_take(&made.memory, all->rows.rows, sizeof *order);
    uint64_t *masks = arena_take(&made.memory, all->rows.columns, sizeof *masks);
    made.supports = arena_take(&made.memory, SAMPLED_ROWS, sizeof *made.supports);
    if (!made.supports)
        return made;
    for (int32_t row = 0; row < all->rows.rows; row++) {
        lengths[row] = -csr_row_length(&all->rows, row);
        order[row] = row;
    }
    sort_by_support(order, all->rows.rows, lengths);
    for (int32_t at = 0; at < smaller(SAMPLED_ROWS, all->rows.rows); at++) {
        made.rows.entries += made.supports[at] = -lengths[order[at]];
        for (int64_t entry = all->rows.offsets[order[at]]; entry < all->rows.offsets[order[at] + 1]; entry++)
            set_bit(&masks[all->rows.indices[entry]], at);
    }
    int64_t *offsets = made.rows.offsets = memory_new(made.rows.rows + 1LL, sizeof *offsets, context->error);
    int32_t *indices = made.rows.indices = memory_new(made.rows.entries, sizeof *indices, context->error);
    for (int32_t column = 0; indices && column < made.rows.rows; column++)
        offsets[column + 1] = offsets[column] + list_bits(&masks[column], 1, NULL, indices + offsets[column]);
    return made;
}

/* The concepts of a wide table are slow to count. Those of its longest rows are quick, and never more. */
int64_t count_for_size(sparsum_context *context, const crosses *all, concept_query query, result_size limit)
{
    query.on_cpu = true;
    query.enough = (int64_t)limit.rows + 1;
    int64_t count = 0;
    if (all->longest_row > WIDE) {
        crosses few = transpose_longest(context, all);
        concept_query turned = query;
        turned.min_support = query.min_size;
        turned.min_size = query.min_support;
        count = query.min_support < SAMPLED_ROWS / 4 ? count_concepts(context, &few, turned) : 0;
        crosses_release(&few);
    }
    return count >= query.enough ? count : count_concepts(context, all, query);
}

/* Counting is several times faster, and mostly enough to tell. */
result_size size_of_concepts(sparsum_context *context, const crosses *all, concept_query query, bool extents,
                             result_size limit)
{
    double column_bytes = mean_id_bytes(all, SPARSUM_COLUMNS);
    double row_bytes = extents ? mean_id_bytes(all, SPARSUM_ROWS) : 0;
    query.on_cpu = true;
    query.enough = (int64_t)limit.rows + 1;
    result_size size = {(double)count_for_size(context, all, query, limit), 0};
    size.bytes = size.rows * (all->longest_row * column_bytes + all->rows.rows * row_bytes);
    if (size.rows > limit.rows || size.bytes <= limit.bytes)
        return size;
    query.listing = true;
    concept_search *search = concept_search_new(context, all, query);
    for (size.bytes = 0; context_ok(context) && size.bytes <= limit.bytes;) {
        const concept_list *found = concept_search_next(search);
        for (int64_t at = 0; at < found->intents.count; at++)
            size.bytes += sets_size(&found->intents, at) * column_bytes + found->supports[at] * row_bytes;
        if (found->intents.count == 0)
            break;
    }
    concept_search_free(search);
    return size;
}
