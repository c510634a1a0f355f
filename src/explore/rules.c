/* The section `rules`: the best of them, and a small lattice. Both searches keep to a support at which the
 * table has a bounded number of concepts, so that their time is bounded too. */
#include <math.h>

#include "concepts/cbo/collect.h"
#include "explore/explorer.h"

enum { RULES = 200, CONCEPTS = 15, SPARSE = 8, FEWEST_SEARCHED = 300, MOST_SEARCHED = 30000 };

/* Entries times concepts. */
static const double MOST_WORK = 2e10;

static int32_t choose_support(explorer *job)
{
    sparsum_context *context = job->context;
    crosses all = crosses_make(context, job->table);
    int64_t searched =
        (int64_t)fmin(fmax(MOST_WORK / (double)larger(all.rows.entries, 1), FEWEST_SEARCHED), MOST_SEARCHED);
    int32_t least = (int32_t)larger(smaller(FEWEST_HIDDEN_ROWS, all.rows.rows / 4), 1);
    concept_query query = {.min_support = least - 1, .enough = 2 * searched};
    int32_t support = context_ok(context) ? support_for(context, &all, query, searched) + 1 : 0;
    crosses_release(&all);
    return support;
}

void explore_rules(explorer *job, json_t *section)
{
    sparsum_context *context = job->context;
    page_data *page = &job->page;
    int32_t support = choose_support(job);
    /* The commands on concepts would take a log's invoices for its rows. */
    const table_preview *top = &job->table->preview;
    bool pins = *top->columns.text && !(job->options.source && strstr(job->options.source, " --columns"));
    const char *fields = pins ? top->columns.text : "";
    add_command(job, section, "rules",
                "%s%s--min-support %d --top %d --sort leverage --minimal --significant", fields,
                pins ? " " : "", support, RULES);
    /* In a sparse table, the most stable concepts are single columns. */
    bool by_area = job->cells.entries < (int64_t)job->cells.rows * job->cells.columns / SPARSE;
    add_command(job, section, "lattice", "%s%s--min-support %d --top %d%s -o lattice.svg", fields,
                pins ? " " : "", support, CONCEPTS, by_area ? " --sort area" : "");
    page_put(page, section, "byArea", json_boolean(by_area));
    page_put(page, section, "support", json_integer(support));
    page_put(page, section, "most", json_integer(RULES));
    sparsum_rules_options rules;
    sparsum_rules_options_init(&rules, sizeof rules);
    rules.min_support = support;
    rules.top = RULES;
    rules.sort = SPARSUM_RULES_BY_LEVERAGE;
    rules.minimal = rules.significant = true;
    sparsum_concepts_options concepts;
    sparsum_concepts_options_init(&concepts, sizeof concepts);
    sparsum_lattice_options lattice;
    sparsum_lattice_options_init(&lattice, sizeof lattice);
    concepts.min_support = lattice.min_support = support;
    concepts.top = lattice.top = CONCEPTS;
    concepts.sort = lattice.sort = by_area ? SPARSUM_CONCEPTS_BY_AREA : SPARSUM_CONCEPTS_BY_STABILITY;
    sparsum_result *result = NULL;
    if (context_ok(context) &&
        sparsum_rules(context, job->table, &rules, &result, context->error) == SPARSUM_OK)
        page_put(page, section, "table", page_table(page, &result, SPARSUM_COLUMNS, NULL));
    if (context_ok(context) &&
        sparsum_concepts(context, job->table, &concepts, &result, context->error) == SPARSUM_OK)
        page_put(page, section, "concepts", page_table(page, &result, SPARSUM_COLUMNS, NULL));
    if (context_ok(context) &&
        sparsum_lattice(context, job->table, &lattice, NULL, &result, context->error) == SPARSUM_OK)
        page_put(page, section, "pairs", page_table(page, &result, SPARSUM_COLUMNS, NULL));
}
