/* Itemsets other than all closed ones by support. Each function's list must be released in any case. */
#pragma once

#include "concepts/ranking.h"

/* By area or stability, or frequent or maximal ones. With a limit of more than 0 rows it only counts. */
ranked_list select_itemsets(sparsum_context *context, const crosses *all,
                            const sparsum_concepts_options *options, result_size limit);

/* In greedy_cover.c, which needs crosses_index. The key is the share of the crosses that is covered so far.
 */
ranked_list cover_crosses(sparsum_context *context, const crosses *all,
                          const sparsum_concepts_options *options);

concept_list concepts_of_ranked(sparsum_context *context, const ranked_list *ranked);

#define CONCEPT_ORDER_WORDS                                                                                  \
    WORDS({"support", SPARSUM_CONCEPTS_BY_SUPPORT}, {"area", SPARSUM_CONCEPTS_BY_AREA},                      \
          {"stability", SPARSUM_CONCEPTS_BY_STABILITY})
