/* sparsum_rules. */
#include "concepts/rules.h"

#include "base/text.h"
#include "concepts/covers.h"
#include "io/names/nearest_ids.h"
#include "runtime/options.h"

enum { ROWS_A_RULE = 1000, FEWEST_ROWS = 5, SMALL_SHARE = 10 };

#define OPTIONS_TYPE sparsum_rules_options
DEFINE_OPTIONS(rules, MIN_SUPPORT_OPTION,
               {OPTION(min_confidence), OPTION_SHARE, 0, 1, .help = "such as 0.8 or 80% (default 0)"},
               {OPTION(top), INTEGER_FROM(1), .help = "only the first N"},
               {OPTION(sort),
                WORDS({"confidence", SPARSUM_RULES_BY_CONFIDENCE}, {"support", SPARSUM_RULES_BY_SUPPORT},
                      {"lift", SPARSUM_RULES_BY_LIFT}, {"leverage", SPARSUM_RULES_BY_LEVERAGE},
                      {"conviction", SPARSUM_RULES_BY_CONVICTION}),
                .help = "the highest first (default confidence)"},
               {OPTION(target), OPTION_TEXT, .value = "ITEM", .help = "only the rules that conclude it"},
               {OPTION(minimal), OPTION_FLAG, .help = "drop a rule if a part of its premise is as confident"},
               {OPTION(significant), OPTION_FLAG,
                .help = "only those that independent items would not give, even in a search of this size"},
               {OPTION(basis), OPTION_FLAG, .help = "a rule for each pair of the lattice instead"})

typedef struct rule_query {
    sparsum_rules_options options;
    int32_t target;
    int32_t asked_support;
} rule_query;

static result_size measure(sparsum_context *context, const crosses *all, const void *data,
                           int32_t min_support, result_size limit)
{
    rule_query query = *(const rule_query *)data;
    query.options.min_support = (int32_t)larger(query.options.min_support, min_support);
    if (query.options.basis)
        return size_of_lattice(context, all, NULL, (int32_t)larger(query.options.min_support, 1), limit);
    return search_rules(context, all, &query.options, query.target, limit).size;
}

static int32_t find_target(sparsum_context *context, const sparsum_table *table,
                           const sparsum_rules_options *options)
{
    if (options->basis && (options->target || options->minimal || options->significant))
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(target) ", " OPT(minimal) " and " OPT(significant) " are for rules that conclude one item; drop them or " OPT(basis));
    if (!context_ok(context) || !options->target)
        return -1;
    const sparsum_ids *ids = table->ids[SPARSUM_COLUMNS];
    int32_t target = sparsum_ids_find(ids, text_of(options->target));
    const char *symbol = ids->symbols;
    for (int32_t at = 0; target < 0 && ids->symbol_bytes > 0 && at < ids->count;
         at++, symbol += strlen(symbol) + 1)
        target = strcmp(symbol, options->target) == 0 ? at : target;
    if (target < 0)
        error_set(context->error, SPARSUM_BAD_DATA, table->name, 0,
                  "there is no item %s for " OPT(target) "; the nearest are %s",
                                                 phrase_quoted(text_of(options->target)).text,
                                                 nearest_ids(ids, text_of(options->target)).text);
    return target;
}

/* The best by confidence, lift or conviction would else be chance meetings in one row. */
static int32_t choose_support(const crosses *all, const rule_query *query)
{
    const sparsum_rules_options *options = &query->options;
    if (options->min_support >= 0 || !options->top)
        return options->min_support;
    if (options->sort == SPARSUM_RULES_BY_SUPPORT || options->sort == SPARSUM_RULES_BY_LEVERAGE)
        return 0;
    int64_t rows = query->target < 0 ? all->rows.rows : all->supports[query->target];
    return (int32_t)larger(
        smaller(larger(divide_up(all->rows.rows, ROWS_A_RULE), FEWEST_ROWS), rows / SMALL_SHARE), 1);
}

static set_pairs list_rules(sparsum_context *context, const crosses *all, const rule_query *query)
{
    ranked_list found = search_rules(context, all, &query->options, query->target, (result_size){0});
    set_pairs pairs = {0};
    for (int32_t column = 0; column < all->rows.columns; column++)
        sets_add(&pairs.lists[1], &column, 1, context->error);
    pairs_take_rules(context, &pairs, found.count, all->rows.rows);
    for (int64_t at = 0; at < pairs.count; at++) {
        const ranked_set *rule = &found.sets[at];
        sets_add(&pairs.lists[0], found.members + rule->first, rule->size, context->error);
        pairs.picks[0][at] = (int32_t)at;
        pairs.picks[1][at] = rule->conclusion;
        pairs.supports[at] = rule->support;
        pairs.side_supports[0][at] = rule->premise_support;
        pairs.side_supports[1][at] = all->supports[rule->conclusion];
    }
    ranked_release(&found);
    return pairs;
}

static rule_query make_query(sparsum_context *context, sparsum_table *table,
                             const sparsum_rules_options *options, crosses *all)
{
    rule_query query;
    options_take(&rules_options, options, &query.options, context->error);
    query.asked_support = query.options.min_support;
    query.target = find_target(context, table, &query.options);
    *all = crosses_make(context, table);
    if (context_ok(context))
        query.options.min_support = choose_support(all, &query);
    return query;
}

sparsum_status sparsum_rules_support(sparsum_context *context, sparsum_table *table,
                                     const sparsum_rules_options *options, int32_t *min_support,
                                     sparsum_error *error)
{
    if (!context || !table || !min_support)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    crosses all;
    *min_support = (int32_t)larger(make_query(context, table, options, &all).options.min_support, 0);
    crosses_release(&all);
    return call_end(own);
}

sparsum_status sparsum_rules(sparsum_context *context, sparsum_table *table,
                             const sparsum_rules_options *options, sparsum_result **result,
                             sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    crosses all;
    rule_query query = make_query(context, table, options, &all);
    if (query.options.basis || query.options.minimal)
        crosses_index(&all);
    /* The basis needs the whole lattice, however few of its rules are wanted. */
    if (query.options.basis || !query.options.top)
        refuse_runaway(context, &all, query.asked_support, measure, &query, "rules",
                       query.options.basis ? "" : ", " OPT_IS(top, "100") " for the best");
    set_pairs pairs =
        query.options.basis ? basis_rules(context, &all, &query.options) : list_rules(context, &all, &query);
    crosses_release(&all);
    pairs_finish(context, &pairs, "premise", "conclusion", table->ids[SPARSUM_COLUMNS], result);
    return result_finish(call_end(own), result);
}
