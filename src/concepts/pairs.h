/* A result whose rows are a pair of sets of columns, and maybe a support or all the measures of a rule. */
#pragma once

#include "base/sets.h"
#include "runtime/result.h"

typedef struct set_pairs {
    int64_t count;
    set_list lists[2];         /* the second may stay unused */
    bool one_list;             /* both sides pick from the first */
    int32_t *picks[2];         /* each row's set; NULL: the row's number */
    int32_t *supports;         /* or NULL */
    int32_t *side_supports[2]; /* of rules; or NULL */
    int32_t rows;              /* of their table */
} set_pairs;

/* Takes the arrays of `count` rules. Returns whether it has them. */
bool pairs_take_rules(sparsum_context *context, set_pairs *pairs, int64_t count, int32_t rows);

/* Hands the pairs to a new result; or after a failure frees them, and leaves it NULL. */
void pairs_finish(sparsum_context *context, set_pairs *pairs, const char *first, const char *second,
                  const sparsum_ids *ids, sparsum_result **result);
