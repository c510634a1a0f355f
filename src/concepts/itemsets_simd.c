#include "concepts/itemsets.h"
#include "runtime/simd.h"

static void count(const uint64_t *bits, int64_t words, const row_word *rows, int64_t row_words, itemset *set)
{
    for (counted_column *each = set->columns; each < set->columns + set->count; each++) {
        const uint64_t *own = bits + each->slot * words;
        int64_t sum = 0;
        for (int64_t at = 0; at < row_words; at++)
            sum += __builtin_popcountll(rows[at].bits & own[rows[at].place]);
        each->count = (int32_t)sum;
    }
}

const column_counter SIMD_NAME(column_counter) = {count};
