/* How two ranks' elements are merged, on either device. */
#pragma once

#include "base/portable.h"

typedef enum reduction {
    OR_BYTES, /* or */
    SUM_INT32,
    SUM_INT64,
    MIN_INT64,
    SUM_FLOAT,
    SUM_DOUBLE
} reduction;

SHARED_INLINE size_t rule_bytes(reduction rule)
{
    return rule == OR_BYTES ? 1 : rule == SUM_INT32 || rule == SUM_FLOAT ? 4 : 8;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them
#define MERGE_EACH(Number, merged)                                                                           \
    for (size_t at = first; at < end; at++) {                                                                \
        Number a = ((Number *)to)[at];                                                                       \
        Number b = ((const Number *)from)[at];                                                               \
        ((Number *)to)[at] = (Number)(merged);                                                               \
    }                                                                                                        \
    return
// NOLINTEND(bugprone-macro-parentheses)

/* Integers add without a sign, as a link that has failed leaves any bytes behind. */
SHARED_INLINE void merge_elements(reduction rule, void *to, const void *from, size_t first, size_t end)
{
    switch (rule) {
    case OR_BYTES:
        MERGE_EACH(uint8_t, a | b);
    case SUM_INT32:
        MERGE_EACH(uint32_t, a + b);
    case SUM_INT64:
        MERGE_EACH(uint64_t, a + b);
    case MIN_INT64:
        MERGE_EACH(int64_t, smaller(a, b));
    case SUM_FLOAT:
        MERGE_EACH(float, a + b);
    case SUM_DOUBLE:
        MERGE_EACH(double, a + b);
    }
}
