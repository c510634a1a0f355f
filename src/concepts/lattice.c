/* sparsum_lattice. */
#include "concepts/covers.h"
#include "concepts/pairs.h"
#include "concepts/selection.h"
#include "runtime/options.h"

#define OPTIONS_TYPE sparsum_lattice_options
DEFINE_OPTIONS(lattice, MIN_SUPPORT_OPTION,
               {OPTION(top), INTEGER_FROM(1), .help = "only the N best concepts"},
               {OPTION(sort), CONCEPT_ORDER_WORDS, .initial = SPARSUM_CONCEPTS_BY_STABILITY,
                .help = "what makes them the best (default stability)"})

enum { QUICK_SHARE = 20 };

/* Of few concepts the pairs are counted. Else they are bounded: a concept lies right below at most one for
 * each of its columns, and the concept without rows below at most one for each row. */
result_size size_of_lattice(sparsum_context *context, const crosses *all, const void *options,
                            int32_t min_support, result_size limit)
{
    (void)options;
    concept_query query = {.min_support = min_support, .on_cpu = true, .enough = (int64_t)limit.rows + 1};
    double count = (double)count_for_size(context, all, query, limit);
    double id_bytes = mean_id_bytes(all, SPARSUM_COLUMNS);
    result_size size = {count > limit.rows ? count : 0, 0};
    query.listing = true;
    concept_search *search = size_fits(size, limit) ? concept_search_new(context, all, query) : NULL;
    while (context_ok(context) && size_fits(size, limit)) {
        const concept_list *found = concept_search_next(search);
        for (int64_t at = 0; at < found->intents.count; at++) {
            int32_t columns = sets_size(&found->intents, at);
            double pairs = (double)smaller(columns, all->rows.rows - found->supports[at]);
            size.rows += pairs;
            size.bytes += pairs * (columns + (double)smaller(columns, all->longest_row)) * id_bytes;
        }
        if (found->intents.count == 0)
            break;
    }
    concept_search_free(search);
    if (size_fits(size, limit) || count > limit.rows / QUICK_SHARE)
        return size;
    lattice made;
    lattice_make(context, all, min_support, &made);
    size = (result_size){(double)made.count, 0};
    for (int64_t at = 0; at < made.count; at++)
        size.bytes += ((double)sets_size(&made.concepts.intents, made.lowers[at]) +
                       sets_size(&made.concepts.intents, made.uppers[at])) *
                      id_bytes;
    lattice_release(&made);
    return size;
}

static void list_pairs(sparsum_context *context, const sparsum_ids *ids, lattice *made,
                       sparsum_result **result)
{
    set_pairs pairs = {.count = made->count,
                       .lists = {made->concepts.intents},
                       .one_list = true,
                       .picks = {made->lowers, made->uppers}};
    *made = (lattice){.concepts.supports = made->concepts.supports};
    pairs_finish(context, &pairs, "lower", "upper", ids, result);
}

sparsum_status sparsum_lattice(sparsum_context *context, sparsum_table *table,
                               const sparsum_lattice_options *options, int64_t *concepts,
                               sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_lattice_options chosen;
    options_take(&lattice_options, options, &chosen, context->error);
    if (!chosen.top && chosen.sort != SPARSUM_CONCEPTS_BY_STABILITY)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(sort) " picks the concepts for " OPT(top) ", which is missing");
    crosses all = crosses_make(context, table);
    int32_t min_support = (int32_t)larger(chosen.min_support, 0);
    if (chosen.diagram)
        diagram_check(context, &all, min_support, chosen.top);
    crosses_index(&all);
    if (!chosen.diagram && !chosen.top)
        refuse_runaway(context, &all, chosen.min_support, size_of_lattice, NULL, "pairs",
                       ", " OPT_IS(top, "30") " for the most stable concepts");
    lattice made;
    if (chosen.top)
        lattice_of_best(context, &all, min_support, chosen.top, chosen.sort, &made);
    else
        lattice_make(context, &all, min_support, &made);
    if (concepts)
        *concepts = context_ok(context) ? made.concepts.intents.count : 0;
    if (chosen.diagram)
        diagram_draw(context, &all, &made, chosen.top > 0, chosen.names, result);
    else
        list_pairs(context, table->ids[SPARSUM_COLUMNS], &made, result);
    lattice_release(&made);
    crosses_release(&all);
    return result_finish(call_end(own), result);
}
