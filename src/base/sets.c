#include "base/sets.h"

#include <stdlib.h>

#include "base/memory.h"

int32_t sets_get(const set_list *sets, int64_t at, int32_t *members)
{
    if (sets->words)
        return list_bits(sets->bits + at * sets->words, sets->words, sets->legend, members);
    int32_t count = sets_size(sets, at);
    memcpy(members, sets->members + sets->offsets[at], (size_t)count * sizeof *members);
    return count;
}

sparsum_status sets_reserve(set_list *sets, int64_t more, int64_t members, sparsum_error *error)
{
    if (sets->words)
        return memory_reserve(&sets->bits, (sets->count + more) * sets->words, sizeof *sets->bits, error);
    return UNTIL_FAILURE(
        memory_reserve(&sets->offsets, sets->count + more + 1, sizeof *sets->offsets, error),
        memory_reserve(&sets->members, sets_members(sets) + members, sizeof *sets->members, error));
}

sparsum_status sets_add(set_list *sets, const int32_t *members, int32_t count, sparsum_error *error)
{
    sparsum_status status = sets_reserve(sets, 1, count, error);
    if (status != SPARSUM_OK)
        return status;
    if (sets->words) {
        uint64_t *bits =
            memset(sets->bits + sets->count * sets->words, 0, (size_t)sets->words * sizeof *bits);
        for (int32_t at = 0; at < count; at++)
            set_bit(bits, lower_bound(sets->legend, 0, sets->bit_count, members[at]));
    } else {
        memcpy(sets->members + sets_members(sets), members, (size_t)count * sizeof *members);
        sets->offsets[sets->count + 1] = sets_members(sets) + count;
    }
    sets->count++;
    return SPARSUM_OK;
}

void sets_copy(set_list *sets, const set_list *from)
{
    int64_t count = from->count;
    if (count == 0)
        return;
    if (sets->words) {
        memcpy(sets->bits + sets->count * sets->words, from->bits,
               (size_t)(count * sets->words) * sizeof *sets->bits);
    } else {
        int64_t used = sets_members(sets);
        memcpy(sets->members + used, from->members, (size_t)sets_members(from) * sizeof *sets->members);
        for (int64_t at = 1; at <= count; at++)
            sets->offsets[sets->count + at] = used + from->offsets[at];
    }
    sets->count += count;
}

void sets_release(set_list *sets)
{
    memory_free(sets->bits);
    memory_free(sets->offsets);
    memory_free(sets->members);
    *sets = sets_like(sets);
}

static int compare_members(const void *first, const void *second)
{
    return (*(const int32_t *)first > *(const int32_t *)second) -
           (*(const int32_t *)first < *(const int32_t *)second);
}

void sort_members(int32_t *members, int32_t count)
{
    enum { FEW = 48 };
    if (count > FEW) {
        qsort(members, (size_t)count, sizeof *members, compare_members);
        return;
    }
    for (int32_t next = 1; next < count; next++) {
        int32_t member = members[next];
        int32_t at = next;
        for (; at > 0 && members[at - 1] > member; at--)
            members[at] = members[at - 1];
        members[at] = member;
    }
}

int32_t sparsum_column_set(const sparsum_column *column, int64_t row, int32_t *numbers)
{
    if (!column || column->type != SPARSUM_SET)
        return -1;
    const set_column *values = column->values;
    return numbers ? sets_get(values->sets, set_of_row(values, row), numbers)
                   : sets_size(values->sets, set_of_row(values, row));
}
