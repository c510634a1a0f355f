#include "concepts/runaway.h"

#include "concepts/cbo/search.h"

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
                    const void *options, const char *other_way)
{
    if (min_support >= 0 || !context_ok(context) || size_fits(measure(context, all, options, 0, MOST), MOST))
        return;
    int64_t too_low = 0;
    int64_t fitting = all->rows.rows + 1LL;
    while (fitting - too_low > 1 + too_low / 16 && context_ok(context)) {
        int32_t support = (int32_t)((too_low + fitting) / 2);
        *(size_fits(measure(context, all, options, support, HANDY), HANDY) ? &fitting : &too_low) = support;
    }
    error_set(context->error, SPARSUM_BAD_DATA, all->table->name, 0,
              "the whole result could pass 10 million rows or 1 GB; say " OPT_IS(min_support, "%lld") " for up to 100,000 rows%s, or " OPT_IS(min_support, "0") " for all",
                                                                               (long long)fitting, other_way);
}

/* Counting is several times faster, and mostly enough to tell. */
result_size size_of_concepts(sparsum_context *context, const crosses *all, concept_query query, bool extents,
                             result_size limit)
{
    double column_bytes = mean_id_bytes(all, SPARSUM_COLUMNS);
    double row_bytes = extents ? mean_id_bytes(all, SPARSUM_ROWS) : 0;
    query.on_cpu = true;
    query.enough = (int64_t)limit.rows + 1;
    result_size size = {(double)count_concepts(context, all, query), 0};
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
