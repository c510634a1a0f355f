/* The two kinds of rules. Both need crosses_index, but for the plain search. */
#pragma once

#include "concepts/pairs.h"
#include "concepts/ranking.h"

/* In basis.c. */
set_pairs basis_rules(sparsum_context *context, const crosses *all, const sparsum_rules_options *options);

/* In rule_search.c: the rules with one column as their conclusion, which is `target` unless that is -1. With
 * a limit of more than 0 rows it only counts. */
ranked_list search_rules(sparsum_context *context, const crosses *all, const sparsum_rules_options *options,
                         int32_t target, result_size limit);
