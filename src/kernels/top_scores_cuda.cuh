/* The GPU's two ways to the top scores, which give the same lists. */
#pragma once

#include "runtime/launch.cuh"

extern "C" {
#include "base/top_list.h"
#include "kernels/top_scores.h"
}

/* Users with their lists, all on the GPU. */
typedef struct top_batch {
    factor_side users;
    block seen;
    uint64_t *lists;
} top_batch;

/* The steps of top_scores.h for arrays that are on the GPU. The items must last as long as the search.
 * Selecting returns whether the lists are sorted, or still heaps. */
void top_pack_on_gpu(top_search *search, factor_side items);
bool top_select_on_gpu(const top_search *search, const top_batch *batch);

/* top_panels_cuda.cu: all scores in float32. */
void panels_pack(top_search *search);
int64_t panels_wave(const top_search *search);
int64_t panels_batch(const top_search *search);
bool panels_select(const top_search *search, const top_batch *batch);

/* top_halves_cuda.cu: most scores in float16 only. Packing leaves `halves` empty where that would not pay or
 * fit, and selecting returns false where it has given up. */
void halves_pack(top_search *search);
bool halves_select(const top_search *search, const top_batch *batch);

/* A pass over some items, which notes each user's candidates. Items are taken in a scattered order, so that
 * those so far are a fair sample whatever their own order is. */
typedef struct top_round {
    top_batch batch;
    factor_side items;
    int32_t rank, count;
    float mean;
    int32_t step;       /* place p has the item p x step, modulo their number */
    int32_t begin, end; /* places */

    int32_t room;    /* for a user's candidates, beside that for all that the user has seen */
    int32_t *places; /* the candidates */
    int32_t *counts; /* of each user's; more than fit if some were lost */

    /* The least scaled product that could enter each user's list; infinity for a crowded user, who has too
     * many scores near the worst of the list, and so is served in float32 alone. */
    float *limits;
    double scale, rounding;
    int32_t *crowded; /* their number, and then those users */
} top_round;

static inline __device__ int32_t round_item(const top_round &round, int64_t place)
{
    return (int32_t)(place * round.step % round.items.count);
}

static inline __device__ int64_t round_room(const top_round &round, int64_t user)
{
    return (int64_t)round.room + round.batch.seen.offsets[user + 1] - round.batch.seen.offsets[user];
}

static inline __device__ int32_t *round_places(const top_round &round, int64_t user)
{
    return round.places + user * round.room + round.batch.seen.offsets[user];
}

/* Returns whether this is the first that does not fit. */
static inline __device__ bool round_note(const top_round &round, int32_t user, int32_t place)
{
    int32_t at = atomicAdd(round.counts + user, 1);
    if (at < round_room(round, user))
        round_places(round, user)[at] = place;
    return at == round_room(round, user);
}

/* top_merge_cuda.cu. The first notes the candidates of the crowded users anew. The second scores all
 * candidates, or all the round's items if it is the first, and updates the lists and limits. */
void round_note_exactly(sparsum_context *context, const top_round *round, int32_t crowded);
void round_merge(sparsum_context *context, const top_round *round);
