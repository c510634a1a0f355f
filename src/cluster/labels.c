#include "cluster/labels.h"

#include <math.h>

#include "communities/membership.h"
#include "table/grouping.h"

int32_t *group_sizes(arena *host, labelling of)
{
    int32_t *sizes = arena_take(host, of.groups, sizeof *sizes);
    count_numbers(host->context, of.labels, of.rows, of.groups, sizes);
    return context_ok(host->context) ? sizes : NULL;
}

group_members members_of(arena *host, labelling of)
{
    group_members found = {arena_take(host, of.groups + 2LL, sizeof(int32_t)),
                           arena_take(host, of.rows, sizeof(int32_t))};
    if (!found.rows)
        return found;
    for (int32_t row = 0; row < of.rows; row++)
        found.starts[of.labels[row] + 2LL]++;
    for (int64_t group = 0; group < of.groups; group++)
        found.starts[group + 2] += found.starts[group + 1];
    for (int32_t row = 0; row < of.rows; row++)
        found.rows[found.starts[of.labels[row] + 1]++] = row;
    return found;
}

/* With few groups, a count for each pair of them stays in the cache. */
static int32_t *shared_by_table(arena *host, labelling first, labelling second)
{
    int32_t *counts = arena_take(host, (int64_t)first.groups * second.groups, sizeof *counts);
    int32_t *shared = arena_take(host, first.rows, sizeof *shared);
    for (int32_t row = 0; shared && row < first.rows; row++)
        counts[shared[row] = first.labels[row] * second.groups + second.labels[row]]++;
    for (int32_t row = 0; shared && row < first.rows; row++)
        shared[row] = counts[shared[row]];
    return shared;
}

int32_t *shared_rows(arena *host, labelling first, labelling second)
{
    if ((int64_t)first.groups * second.groups <= first.rows)
        return shared_by_table(host, first, second);
    group_members members = members_of(host, first);
    int32_t *counts = arena_take(host, second.groups, sizeof *counts);
    int32_t *shared = arena_take(host, first.rows, sizeof *shared);
    for (int32_t group = 0; shared && group < first.groups; group++) {
        const int32_t *begin = members.rows + members.starts[group];
        const int32_t *end = members.rows + members.starts[group + 1];
        for (const int32_t *row = begin; row < end; row++)
            counts[second.labels[*row]]++;
        for (const int32_t *row = begin; row < end; row++)
            shared[*row] = counts[second.labels[*row]];
        for (const int32_t *row = begin; row < end; row++)
            counts[second.labels[*row]] = 0;
    }
    return shared;
}

agreement agreement_of(sparsum_context *context, labelling first, labelling second)
{
    enum { FIRST, SECOND, BOTH, KINDS };
    arena host = arena_in(context, ON_HOST);
    const int32_t *sizes[] = {group_sizes(&host, first), group_sizes(&host, second)};
    const int32_t *shared = shared_rows(&host, first, second);
    double rows = first.rows;
    double pairs[KINDS] = {0}; /* ordered ones, within a group */
    double entropies[KINDS] = {0};
    int32_t *having =
        arena_take(&host, KINDS * (first.rows + 1LL), sizeof *having); /* rows, by how many are with them */
    for (int32_t row = 0; sizes[FIRST] && sizes[SECOND] && having && row < first.rows; row++) {
        const int32_t with[KINDS] = {sizes[FIRST][first.labels[row]], sizes[SECOND][second.labels[row]],
                                     shared[row]};
        for (int kind = 0; kind < KINDS; kind++)
            having[(int64_t)KINDS * with[kind] + kind]++;
    }
    for (int64_t with = 1; having && with <= first.rows; with++)
        for (int kind = 0; kind < KINDS; kind++) {
            double count = having[KINDS * with + kind];
            pairs[kind] += count * (double)(with - 1);
            entropies[kind] -= count > 0 ? count * log((double)with / rows) : 0;
        }
    arena_release(&host);
    if (pairs[BOTH] == pairs[FIRST] && pairs[BOTH] == pairs[SECOND])
        return (agreement){1, 1};
    double by_chance = pairs[FIRST] * pairs[SECOND] / (rows * (rows - 1));
    return (agreement){(pairs[BOTH] - by_chance) / ((pairs[FIRST] + pairs[SECOND]) / 2 - by_chance),
                       fmax(2 - 2 * entropies[BOTH] / (entropies[FIRST] + entropies[SECOND]), 0)};
}

void number_by_size(sparsum_context *context, labelling of)
{
    arena host = arena_in(context, ON_HOST);
    int32_t *numbers = group_sizes(&host, of);
    if (numbers)
        rank_by_size(context, numbers, of.groups);
    for (int32_t row = 0; numbers && context_ok(context) && row < of.rows; row++)
        of.labels[row] = numbers[of.labels[row]];
    arena_release(&host);
}
