/* A matrix product that keeps only what beats each user's worst listed score. A panel of items stays in
 * L1 while a group of users passes it, a few at a time, with their scores in registers. Multiply-adds
 * bound its speed: after the first panels, few scores pass the comparison. */
#include "base/top_list.h"
#include "kernels/top_scores.h"
#include "runtime/simd.h"

/* The tile of scores fills three quarters of the vector registers. */
enum {
    TILE_USERS = LANES == 4 ? 4 : 6,
    TILE_VECTORS = LANES == 16 ? 4 : 2,
    PANEL_ITEMS = TILE_VECTORS * LANES,
    GROUP_USERS = 96
};

typedef struct user_state {
    const float *vector;
    float offset; /* mean + bias */
    float limit;  /* items come in order, so a score must be above it, not equal */
    const int32_t *seen, *seen_end;
    uint64_t *list;
} user_state;

static void offer_scores(user_state *user, int32_t count, int32_t first_item, const float *scores,
                         uint64_t above)
{
    for (; above; above &= above - 1) {
        int place = __builtin_ctzll(above);
        int32_t item = first_item + place;
        while (user->seen < user->seen_end && *user->seen < item)
            user->seen++;
        if (user->seen == user->seen_end || *user->seen != item)
            top_offer(user->list, count, top_key(scores[place], item));
    }
    user->limit = top_score(user->list[0]);
}

ALWAYS_INLINE void score_tile(const top_search *search, const float *panel, int32_t first_item,
                              user_state *users)
{
    floats scores[TILE_USERS][TILE_VECTORS];
#pragma GCC unroll 8
    for (int user = 0; user < TILE_USERS; user++)
#pragma GCC unroll 4
        for (int part = 0; part < TILE_VECTORS; part++)
            scores[user][part] = users[user].offset + simd_load(panel + part * LANES);
    for (int32_t factor = 0; factor < search->rank; factor++) {
        panel += PANEL_ITEMS;
#pragma GCC unroll 8
        for (int user = 0; user < TILE_USERS; user++)
#pragma GCC unroll 4
            for (int part = 0; part < TILE_VECTORS; part++)
                scores[user][part] += users[user].vector[factor] * simd_load(panel + part * LANES);
    }
    uint64_t above[TILE_USERS] = {0};
    float stored[TILE_USERS][PANEL_ITEMS];
#pragma GCC unroll 8
    for (int user = 0; user < TILE_USERS; user++)
#pragma GCC unroll 4
        for (int part = 0; part < TILE_VECTORS; part++) {
            above[user] |= (uint64_t)simd_above(scores[user][part], users[user].limit) << part * LANES;
            simd_store(stored[user] + part * LANES, scores[user][part]);
        }
    for (int user = 0; user < TILE_USERS; user++)
        if (above[user])
            offer_scores(&users[user], search->count, first_item, stored[user], above[user]);
}

static void offer_items(const top_search *search, const factor_side *users, const block *seen, int32_t begin,
                        int32_t end, uint64_t *lists)
{
    user_state group[GROUP_USERS];
    for (int32_t place = 0; place < GROUP_USERS; place++) {
        int64_t row =
            smaller((int64_t)begin + place, end - 1); /* spare places repeat a user, and list nothing */
        group[place] = (user_state){.vector = users->vectors + (seen->first_row + row) * search->rank,
                                    .offset = search->mean + users->biases[seen->first_row + row],
                                    .limit = place < end - begin ? -INFINITY : INFINITY,
                                    .seen = seen->indices + seen->offsets[row],
                                    .seen_end = seen->indices + seen->offsets[row + 1],
                                    .list = lists + row * search->count};
    }
    unsigned mode = simd_flush_denormals();
    for (int64_t item = 0; item < search->items && !context_cancelled(search->memory.context);
         item += PANEL_ITEMS)
        for (int32_t place = 0; place < end - begin; place += TILE_USERS)
            score_tile(search, search->packed_items + item * (search->rank + 1), (int32_t)item,
                       group + place);
    simd_restore_mode(mode);
}

const top_kernel SIMD_NAME(top_kernel) = {PANEL_ITEMS, GROUP_USERS, offer_items};
