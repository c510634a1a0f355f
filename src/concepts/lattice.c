/* sparsum_lattice. */
#include "concepts/covers.h"
#include "concepts/pairs.h"
#include "runtime/options.h"

#define OPTIONS_TYPE sparsum_lattice_options
DEFINE_OPTIONS(lattice, MIN_SUPPORT_OPTION)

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
    crosses all = crosses_make(context, table);
    if (chosen.diagram)
        diagram_check(context, &all, chosen.min_support);
    crosses_index(&all);
    lattice made;
    lattice_make(context, &all, chosen.min_support, &made);
    if (concepts)
        *concepts = context_ok(context) ? made.concepts.intents.count : 0;
    if (chosen.diagram)
        diagram_draw(context, &all, &made, chosen.names, result);
    else
        list_pairs(context, table->ids[SPARSUM_COLUMNS], &made, result);
    lattice_release(&made);
    crosses_release(&all);
    return result_finish(call_end(own), result);
}
