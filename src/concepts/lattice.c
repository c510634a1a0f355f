/* sparsum_lattice. */
#include "base/error.h"
#include "concepts/covers.h"
#include "concepts/pairs.h"
#include "runtime/options.h"

static const sparsum_lattice_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_lattice_options_init(sparsum_lattice_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status list_pairs(sparsum_context *context, const sparsum_ids *ids, lattice *made,
                                 sparsum_result **result, sparsum_error *error)
{
    set_pairs pairs = {.count = made->count,
                       .lists = {made->concepts.intents},
                       .one_list = true,
                       .picks = {made->lowers, made->uppers}};
    *made = (lattice){.concepts.supports = made->concepts.supports};
    return pairs_finish(SPARSUM_OK, context, &pairs, "lower", "upper", ids, result, error);
}

sparsum_status sparsum_lattice(sparsum_context *context, sparsum_table *table,
                               const sparsum_lattice_options *options, int64_t *concepts,
                               sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_lattice_options chosen = DEFAULTS;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status != SPARSUM_OK)
        return status;
    if (chosen.min_support < 0)
        return fail(error, SPARSUM_BAD_ARGUMENT, "min_support can't be negative");
    phase before = context_enter(context, PHASE_COMPUTE);
    crosses all;
    lattice made = {0};
    status = crosses_make(context, table, &all, error);
    if (status == SPARSUM_OK && chosen.diagram)
        status = diagram_check(context, &all, chosen.min_support, error);
    if (status == SPARSUM_OK)
        status = crosses_index(&all, error);
    if (status == SPARSUM_OK)
        status = lattice_make(context, &all, chosen.min_support, &made, error);
    if (concepts)
        *concepts = status == SPARSUM_OK ? made.concepts.intents.count : 0;
    if (status == SPARSUM_OK)
        status = chosen.diagram ? diagram_draw(context, &all, &made, chosen.names, result, error)
                                : list_pairs(context, table->ids[SPARSUM_COLUMNS], &made, result, error);
    lattice_release(&made);
    crosses_release(&all);
    context_enter(context, before);
    return status;
}
