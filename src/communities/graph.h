/* A graph at one level of contraction, and the state of a search on it. For C and CUDA alike.
 *
 * Weights are integers, so no sum depends on its order, and neither does any result. Every edge is stored in
 * both directions. Loops and the edges inside a contracted vertex are not stored, as no move changes them.
 * Each objective is
 *
 *   the weight inside communities, in both directions  -  rate x sum over communities of cross(total, total)
 *
 * where a total adds up the vertices' masses: a degree; or an out-degree and an in-degree; or counts. */
#pragma once

#include <stdbool.h>

#include "base/atomics.h"
#include "base/random.h"

/* The 32-bit words of a stored edge: its target, and then its weight unless that is 1. */
enum { UNWEIGHTED = 1, NARROW = 2, WIDE = 3 };

enum { ACTIVE_SLACK = 32 }; /* the bytes that can be read after the flags `active` */

typedef struct __attribute__((aligned(16))) span {
    int64_t begin, end;
} span;

typedef struct graph_level {
    int32_t vertices;
    int32_t first, end;  /* the vertices whose rows this rank has; the others' are empty */
    int64_t entries;     /* in those */
    int64_t all_entries; /* of all ranks */
    int32_t words;
    span *rows; /* in any order within `edges` */
    int32_t *edges;
    int64_t *masses;    /* `sides` for each vertex */
    int64_t *strengths; /* the masses of modularity; often the same array */
    int32_t *labels;    /* each below `vertices` */
    int32_t *parents;   /* in the next level */
} graph_level;

/* Each edge once, as it comes from a table. A weight of 0 is no edge. */
typedef struct edge_list {
    int64_t count;
    const int32_t *from, *to;
    const float *weights;  /* or NULL */
    int32_t first_target;  /* added to `to` */
    double scale;          /* from weights to integers */
    uint64_t perturbation; /* if not 0, a seed: each weight is taken times a random factor */
} edge_list;

/* A graph as it comes from a table. */
typedef struct graph_source {
    edge_list edges;
    bool partial; /* the edges are one rank's share; the rest is of all */
    int32_t vertices;
    int32_t sides;
    int32_t words;
    int64_t entries; /* at most */
    int64_t total;   /* of the integer weights, in both directions */
    int64_t loops;   /* their part of that */
} graph_source;

/* A move that a vertex would make, for the other ranks. */
typedef struct proposal {
    int32_t vertex, group, claim;
} proposal;

/* Passes take it by value. Arrays have a place for each vertex of the finest level. */
typedef struct graph_work {
    graph_level level, coarse;
    edge_list input;
    int32_t sides;
    double rate;

    int32_t *groups;       /* the partition at hand: the level's labels, or their refinement */
    const int32_t *within; /* while refining or splitting: a partition whose borders hold; else NULL */
    int64_t *totals;       /* by group */
    const int64_t *summed; /* the masses that a pass adds up, and */
    int64_t *sums;         /* where */
    uint8_t *active;       /* may move in this sweep; while refining, is still alone */
    int32_t *before;       /* the groups when the sweep began */
    int32_t *numbers, *starts, *members, *claims;
    proposal *proposals; /* of a batch; NULL for a rank by itself */
    int32_t *proposal_count;

    uint32_t salt; /* of the sweep */
    int32_t batches;
    bool cautious; /* a group admits only the vertices of a batch that gain most; `starts` has their claims */
    bool by_lot;   /* it admits one at random instead, as equal claims still crowd */
    bool from_singles; /* every vertex was alone when the sweep began; it then wakes nobody itself */
    bool pairing;      /* single vertices only name their choice in `groups` */
} graph_work;

SHARED_INLINE bool is_own(const graph_level *level, int64_t vertex)
{
    return vertex >= level->first && vertex < level->end;
}

SHARED_INLINE int32_t edge_target(const int32_t *edges, int32_t words, int64_t at)
{
    return edges[at * words];
}

SHARED_INLINE int64_t edge_weight(const int32_t *edges, int32_t words, int64_t at)
{
    if (words == WIDE)
        return (int64_t)((uint64_t)edges[at * WIDE + 2] << 32 | (uint32_t)edges[at * WIDE + 1]);
    return words == NARROW ? edges[at * NARROW + 1] : 1;
}

SHARED_INLINE void edge_set(int32_t *edges, int32_t words, int64_t at, int32_t target, int64_t weight)
{
#ifdef __CUDA_ARCH__
    if (words == NARROW) { /* one store, as each may cross the bus */
        ((int2 *)edges)[at] = {target, (int32_t)weight};
        return;
    }
#endif
    edges[at * words] = target;
    if (words >= NARROW)
        edges[at * words + 1] = (int32_t)weight;
    if (words == WIDE)
        edges[at * words + 2] = (int32_t)(weight >> 32);
}

/* The mean of the random factors. */
static const double PERTURBED_WEIGHT = 0.625;

/* Of a list that has weights. */
SHARED_INLINE float input_value(const edge_list *input, int64_t at)
{
    if (!input->perturbation)
        return input->weights[at];
    uint64_t ends = (uint64_t)smaller(input->from[at], input->to[at]) << 32 |
                    (uint64_t)larger(input->from[at], input->to[at]);
    return input->weights[at] * (0.25F * (float)(int32_t)(1 + random_mix(input->perturbation + ends) % 4));
}

/* A positive weight is at least 1. */
SHARED_INLINE int64_t input_weight(const edge_list *input, int64_t at)
{
    if (!input->weights)
        return 1;
    float value = input_value(input, at);
    return value > 0 ? larger((int64_t)(TIMES(value, input->scale) + 0.5), 1) : 0;
}

typedef struct mass {
    int64_t out, in; /* with one side, `in` is 0 */
} mass;

SHARED_INLINE mass mass_at(const int64_t *masses, int32_t sides, int64_t at)
{
    mass found = {masses[at * sides], sides == 2 ? masses[at * sides + 1] : 0};
    return found;
}

SHARED_INLINE double cross(int32_t sides, mass a, mass b)
{
    if (sides == 1)
        return TIMES((double)a.out, (double)b.out);
    return TIMES((double)a.out, (double)b.in) + TIMES((double)a.in, (double)b.out);
}

/* A bijection (the finaliser of MurmurHash3, by Austin Appleby). */
SHARED_INLINE uint32_t scramble(uint32_t bits)
{
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

SHARED_INLINE int32_t batch_of(const graph_work *work, int32_t vertex)
{
    return (int32_t)((uint64_t)scramble((uint32_t)vertex + work->salt) * (uint32_t)work->batches >> 32);
}

/* Where a vertex would go. Of equal gains the lower `order` wins, which is 0 for staying. */
typedef struct choice {
    double gain;
    uint32_t order;
    int32_t group;
} choice;

SHARED_INLINE bool choice_beats(choice a, choice b)
{
    return a.gain != b.gain ? a.gain > b.gain : a.order != b.order ? a.order < b.order : a.group < b.group;
}

/* Staying; or, if that is worse than being alone, the group with the vertex's own number while it is empty.
 */
SHARED_INLINE choice choice_start(const graph_work *work, int32_t vertex, mass own, int32_t group,
                                  int64_t weight)
{
    mass rest = mass_at(work->totals, work->sides, group);
    rest.out -= own.out;
    rest.in -= own.in;
    choice stay = {(double)weight - TIMES(work->rate, cross(work->sides, own, rest)), 0, group};
    if (stay.gain >= 0)
        return stay;
    mass vacant = mass_at(work->totals, work->sides, vertex);
    choice leave = {0, 0, vertex};
    return vacant.out == 0 && vacant.in == 0 ? leave : stay;
}

/* While refining, a vertex that is alone can't be joined in the batch in which it may move itself. That keeps
 * every refined group connected. */
SHARED_INLINE bool is_closed(const graph_work *work, int32_t batch, int32_t group)
{
    return work->within && ((batch_of(work, group) == batch) & work->active[group]);
}

/* For a pair, any gain counts as the weight, so that a lattice's border ties with its inside. A hub is no
 * partner. */
SHARED_INLINE double gain_of(const graph_work *work, mass own, int32_t group, int64_t weight)
{
    mass total = mass_at(work->totals, work->sides, group);
    double gain = (double)weight - TIMES(work->rate, cross(work->sides, own, total));
    if (!work->pairing)
        return gain;
    return gain > 0 && (total.out + total.in) / 8 <= own.out + own.in ? (double)weight : -1;
}

/* A lattice that is numbered line by line has edges of a few strides. Every other edge of the longest stride
 * comes first, so both of its ends choose it. */
SHARED_INLINE uint32_t order_of(const graph_work *work, int32_t vertex, int32_t group)
{
    if (!work->pairing)
        return scramble((uint32_t)group ^ work->salt);
    uint32_t first = (uint32_t)smaller(vertex, group);
    uint32_t stride = (uint32_t)larger(vertex, group) - first;
    return first / stride << 31 | (~stride & INT32_MAX);
}

SHARED_INLINE void choice_offer(const graph_work *work, int32_t vertex, int32_t batch, mass own,
                                int32_t group, int64_t weight, choice *best)
{
    if ((double)weight < best->gain || is_closed(work, batch, group))
        return;
    double gain = gain_of(work, own, group, weight);
    if (gain < best->gain)
        return;
    choice offer = {gain, order_of(work, vertex, group), group};
    if (choice_beats(offer, *best))
        *best = offer;
}

/* Later batches and greater gains make greater claims, so those of a sweep need no clearing in between. */
SHARED_INLINE int32_t claim_of(const graph_work *work, int32_t batch, int32_t vertex, double gain)
{
    uint32_t priority = float_bits(gain > 0 ? (float)gain : 0);
    return batch << 26 |
           (int32_t)(work->by_lot ? scramble((uint32_t)vertex - work->salt) >> 6 : priority >> 5);
}

SHARED_INLINE void choice_claim(const graph_work *work, int32_t batch, int32_t vertex, choice best,
                                double stay_gain)
{
    if ((!work->cautious && !work->proposals) || best.group == work->groups[vertex])
        return;
    proposal made = {vertex, best.group, claim_of(work, batch, vertex, best.gain - stay_gain)};
    if (work->cautious) {
        work->claims[vertex] = made.claim;
        atomic_raise_32(&work->starts[best.group], made.claim);
    }
    if (work->proposals)
        work->proposals[atomic_add_32(work->proposal_count, 1)] = made;
}

SHARED_INLINE bool is_admitted(const graph_work *work, int32_t vertex, int32_t group)
{
    return !work->cautious || work->starts[group] == work->claims[vertex];
}

SHARED_INLINE bool settles(const graph_work *work)
{
    return !work->within && !work->pairing;
}

/* After a sweep, for an edge of a vertex that moved: wakes the neighbour if they are now apart, and returns
 * the change in the weight inside groups. A neighbour that moved too counts its own direction. */
SHARED_INLINE int64_t edge_settle(const graph_work *work, int32_t was, int32_t is, int32_t neighbor,
                                  int64_t weight)
{
    int32_t now = work->groups[neighbor];
    int32_t then = work->from_singles ? neighbor : work->before[neighbor];
    if (now != is && !work->from_singles)
        work->active[neighbor] = 1;
    return ((now == is) - (then == was)) * (now == then ? 2 : 1) * weight;
}
