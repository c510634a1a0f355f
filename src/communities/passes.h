/* The simple passes over vertices or edges, written once for both devices. Each is called for every number
 * below a count, in any order and at the same time, and what they return is added up. */
#pragma once

#include "base/atomics.h"
#include "communities/graph.h"

// clang-format off
#define EACH_PASS(X)                                                                                         \
    X(count_disorder) X(count_vertex) X(make_single) X(wake) X(undo_sweep) X(add_mass) X(weigh_group)        \
    X(mark_group) X(find_parent) X(count_member) X(place_member) X(elect_label) X(take_label)                \
    X(inherit_label) X(climb) X(find_root) X(join_root) X(raise_claim) X(accept_proposal)  \
    X(pair_up) X(weigh_edge)
// clang-format on

#define PASS_NUMBER(name) PASS_##name,
typedef enum pass_number { EACH_PASS(PASS_NUMBER) } pass_number;

enum { DISORDER_SHIFT = 31, LONGEST_PAIRED_ROW = 64 };

/* Whether the edges lie in the lower triangle and rise strictly: by row in the low bits, and by column in the
 * high ones. Either shows that none comes twice. */
SHARED_INLINE int64_t pass_count_disorder(const graph_work *work, int64_t at)
{
    const int32_t *rows = work->input.from;
    const int32_t *columns = work->input.to;
    bool above = columns[at] > rows[at];
    bool by_row =
        at == 0 || (rows[at] != rows[at - 1] ? rows[at] > rows[at - 1] : columns[at] > columns[at - 1]);
    bool by_column =
        at == 0 || (columns[at] != columns[at - 1] ? columns[at] > columns[at - 1] : rows[at] > rows[at - 1]);
    return (above || !by_row) + ((int64_t)(above || !by_column) << DISORDER_SHIFT);
}

/* The masses of the constant Potts model. In a bipartite graph, only pairs across count. */
SHARED_INLINE int64_t pass_count_vertex(const graph_work *work, int64_t vertex)
{
    int32_t first_target = work->input.first_target;
    work->level.masses[vertex * work->sides] = first_target == 0 || vertex < first_target;
    if (work->sides == 2)
        work->level.masses[vertex * 2 + 1] = vertex >= first_target;
    return 0;
}

SHARED_INLINE int64_t pass_make_single(const graph_work *work, int64_t vertex)
{
    work->groups[vertex] = (int32_t)vertex;
    for (int side = 0; work->totals && side < work->sides; side++)
        work->totals[vertex * work->sides + side] = work->level.masses[vertex * work->sides + side];
    return 0;
}

SHARED_INLINE int64_t pass_wake(const graph_work *work, int64_t vertex)
{
    span row = work->level.rows[vertex];
    bool too_long = work->pairing && row.end - row.begin > LONGEST_PAIRED_ROW;
    work->active[vertex] = (row.end > row.begin && !too_long) || !is_own(&work->level, vertex);
    return 0;
}

SHARED_INLINE void move_vertex(const graph_work *work, int64_t vertex, int64_t from, int64_t to)
{
    for (int side = 0; side < work->sides && !work->pairing; side++) {
        int64_t own = work->level.masses[vertex * work->sides + side];
        atomic_add_64(&work->totals[from * work->sides + side], -own);
        atomic_add_64(&work->totals[to * work->sides + side], own);
    }
    work->groups[vertex] = (int32_t)to;
    if (work->within)
        work->active[to] = 0;
}

SHARED_INLINE int64_t pass_raise_claim(const graph_work *work, int64_t at)
{
    atomic_raise_32(&work->starts[work->proposals[at].group], work->proposals[at].claim);
    return 0;
}

SHARED_INLINE int64_t pass_accept_proposal(const graph_work *work, int64_t at)
{
    proposal made = work->proposals[at];
    if (!is_own(&work->level, made.vertex) && (!work->cautious || work->starts[made.group] == made.claim))
        move_vertex(work, made.vertex, work->groups[made.vertex], made.group);
    return 0;
}

/* Two vertices that have chosen each other get one label. Counts them. */
SHARED_INLINE int64_t pass_pair_up(const graph_work *work, int64_t vertex)
{
    int32_t chosen = work->groups[vertex];
    bool paired = chosen != vertex && work->groups[chosen] == vertex;
    work->level.labels[vertex] = (int32_t)(paired ? smaller(vertex, chosen) : vertex);
    return paired;
}

SHARED_INLINE int64_t pass_weigh_edge(const graph_work *work, int64_t at)
{
    return edge_weight(work->level.edges, work->level.words, at);
}

SHARED_INLINE int64_t pass_undo_sweep(const graph_work *work, int64_t vertex)
{
    if (work->groups[vertex] != work->before[vertex]) {
        move_vertex(work, vertex, work->groups[vertex], work->before[vertex]);
        work->active[vertex] = 1;
    }
    return 0;
}

SHARED_INLINE int64_t pass_add_mass(const graph_work *work, int64_t vertex)
{
    for (int side = 0; side < work->sides; side++)
        atomic_add_64(&work->sums[(int64_t)work->groups[vertex] * work->sides + side],
                      work->summed[vertex * work->sides + side]);
    return 0;
}

/* A group's part of the penalty, at a rate that keeps the sum of all within 64 bits. */
SHARED_INLINE int64_t pass_weigh_group(const graph_work *work, int64_t group)
{
    mass total = mass_at(work->sums, work->sides, group);
    return (int64_t)TIMES(work->rate, cross(work->sides, total, total));
}

/* `numbers` marks the groups in use, and after a scan it has their numbers in the next level. */
SHARED_INLINE int64_t pass_mark_group(const graph_work *work, int64_t vertex)
{
    if (!load_32(&work->numbers[work->groups[vertex]]))
        store_32(&work->numbers[work->groups[vertex]], 1);
    return 0;
}

SHARED_INLINE int64_t pass_find_parent(const graph_work *work, int64_t vertex)
{
    work->level.parents[vertex] = work->numbers[work->groups[vertex]];
    return 0;
}

/* `numbers` gets the vertex's place among its parent's members. */
SHARED_INLINE int64_t pass_count_member(const graph_work *work, int64_t vertex)
{
    work->numbers[vertex] = atomic_add_32(&work->starts[work->level.parents[vertex]], 1);
    return 0;
}

SHARED_INLINE int64_t pass_place_member(const graph_work *work, int64_t vertex)
{
    work->members[work->starts[work->level.parents[vertex]] + work->numbers[vertex]] = (int32_t)vertex;
    return 0;
}

/* In the next level, a community takes the number of its last vertex. */
SHARED_INLINE int64_t pass_elect_label(const graph_work *work, int64_t parent)
{
    int32_t label = work->level.labels[work->members[work->starts[parent]]];
    work->coarse.labels[parent] = label;
    atomic_raise_32(&work->numbers[label], (int32_t)parent);
    return 0;
}

SHARED_INLINE int64_t pass_take_label(const graph_work *work, int64_t parent)
{
    work->coarse.labels[parent] = work->numbers[work->coarse.labels[parent]];
    return 0;
}

SHARED_INLINE int64_t pass_inherit_label(const graph_work *work, int64_t vertex)
{
    work->level.labels[vertex] = work->coarse.labels[work->level.parents[vertex]];
    return 0;
}

SHARED_INLINE int64_t pass_climb(const graph_work *work, int64_t vertex)
{
    work->groups[vertex] = work->level.parents[work->groups[vertex]];
    return 0;
}

/* `groups` as a forest in which every vertex points to an earlier one, so each piece ends as its first. */
SHARED_INLINE int32_t root_of(int32_t *forest, int32_t vertex)
{
    for (int32_t above = load_32(&forest[vertex]); above != vertex;) {
        int32_t higher = load_32(&forest[above]);
        if (higher == above)
            return above;
        store_32(&forest[vertex], higher);
        vertex = above;
        above = higher;
    }
    return vertex;
}

/* Returns the root of both. */
SHARED_INLINE int32_t join_pieces(int32_t *forest, int32_t a, int32_t b)
{
    for (;;) {
        a = root_of(forest, a);
        b = root_of(forest, b);
        int32_t first = (int32_t)smaller(a, b);
        int32_t last = (int32_t)larger(a, b);
        if (a == b || atomic_replace_32(&forest[last], last, first))
            return first;
    }
}

/* Writes elsewhere, as other vertices are still shortening their paths. */
SHARED_INLINE int64_t pass_find_root(const graph_work *work, int64_t vertex)
{
    work->before[vertex] = root_of(work->groups, (int32_t)vertex);
    return 0;
}

SHARED_INLINE int64_t pass_join_root(const graph_work *work, int64_t vertex)
{
    join_pieces(work->groups, (int32_t)vertex, work->before[vertex]);
    return 0;
}
