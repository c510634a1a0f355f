/* One warp's steps through the search.
 *
 * Tables are only read, and stay in the caches. A node's rows are a prefix of the warp's one list of row
 * numbers, which each child partitions in place. Lanes take rows to select and to close, addable columns to
 * test all children in one pass, and cells in a cube (cube.h). Latency bounds it, so it wants many warps. */
#pragma once

#include "runtime/launch.cuh"

extern "C" {
#include "concepts/cbo/cube.h"
#include "concepts/cbo/mask_table.h"
}

enum {
    CUBE_BITS = 8,
    FEWEST_CUBE_BITS = 4,
    CUBE_CELLS = 1 << CUBE_BITS,
    LANE_CELLS = CUBE_CELLS / WARP,
    TASK_HEAD_WORDS = 4,
    KEY_BITS = 12
};

struct counters {
    unsigned long long found;
    int32_t listed, taken, given, idle, busy;
};

struct search_work {
    const mask_table *tables;
    const uint32_t *masks;
    const int32_t *weights;
    int32_t min_support;
    int32_t most_words; /* of a mask */

    /* A task is a table, the columns that a concept has, and those that it may have. Without any, each
     * table's top is one. */
    const uint32_t *tasks;
    int32_t first_task, task_count;
    uint32_t *gifts;
    int32_t gift_room;

    int2 *saved; /* each warp's table and depth */
    uint32_t *arrays;
    int64_t warp_words;
    int32_t row_words, key_words;

    int32_t *supports, *owners; /* NULL when counting */
    uint32_t *intents;
    int32_t enough_listed; /* after which each warp can still end its step */
    counters *counted;
};

/* Its intent, the columns that its next child may have, and its children's bits follow it. */
struct frame {
    int32_t rows, next, children, unused;
};

static __device__ uint32_t warp_and(uint32_t bits)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_and_sync(ALL_LANES, bits);
#else
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        bits &= __shfl_xor_sync(ALL_LANES, bits, distance);
    return bits;
#endif
}

static __device__ uint4 operator&(uint4 a, uint4 b)
{
    return {a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w};
}

static __device__ bool exceeds(uint4 a, uint4 b)
{
    return (a.x & ~b.x) | (a.y & ~b.y) | (a.z & ~b.z) | (a.w & ~b.w);
}

/* All lanes call each step, with the same arguments. */
struct searcher {
    const search_work &work;
    const int lane;
    uint32_t *const cells; /* in shared memory */
    uint32_t *const arrays;
    int32_t table, depth;
    int32_t words, frame_size, min_size;
    const uint32_t *masks;
    const int32_t *weights;
    uint32_t found; /* in this launch */
    bool full;

    __device__ uint16_t *order() const
    {
        return (uint16_t *)arrays;
    }

    __device__ uint16_t *spare() const
    {
        return (uint16_t *)(arrays + work.row_words);
    }

    __device__ uint32_t *keys() const
    {
        return arrays + 2 * work.row_words;
    }

    __device__ frame *frame_at(int32_t level) const
    {
        return (frame *)(keys() + work.key_words + level * frame_size);
    }

    __device__ uint32_t *intent_of(frame *at) const
    {
        return (uint32_t *)(at + 1);
    }

    __device__ uint32_t *allowed_of(frame *at) const
    {
        return intent_of(at) + words;
    }

    __device__ uint16_t *bits_of(frame *at) const
    {
        return (uint16_t *)(intent_of(at) + 2 * words);
    }

    __device__ const uint32_t *mask_at(int32_t place) const
    {
        return masks + order()[place] * words;
    }

    __device__ int before_me(unsigned lanes) const
    {
        return __popc(lanes & ((1U << lane) - 1));
    }

    __device__ void take_table(int32_t number)
    {
        const mask_table *chosen = work.tables + number;
        table = number;
        words = 4 * chosen->quads;
        frame_size = frame_words(chosen);
        min_size = chosen->min_size;
        masks = work.masks + 4LL * chosen->first_quad + 2 * words;
        weights = work.weights + chosen->first_weight;
    }

    __device__ int32_t size_of(const uint32_t *mask) const
    {
        int32_t size = 0;
        for (int32_t word = lane; word < words; word += WARP)
            size += __popc(mask[word]);
        return warp_sum(size);
    }

    /* Moves those of the first rows that have the bit to the front, and returns how many do. */
    __device__ int32_t select_rows(int32_t rows, int32_t bit)
    {
        int32_t kept = 0;
        for (int32_t first = 0; first < rows; first += WARP) {
            bool there = first + lane < rows;
            uint16_t row = there ? order()[first + lane] : 0;
            bool has = there && __ldg(masks + row * words + bit / 32) >> bit % 32 & 1;
            unsigned having = __ballot_sync(ALL_LANES, has);
            __syncwarp();
            if (has)
                order()[kept + before_me(having)] = row;
            else if (there && rows <= WARP)
                order()[__popc(having) + before_me(~having)] = row;
            else if (there)
                spare()[first - kept + before_me(~having)] = row;
            kept += __popc(having);
        }
        __syncwarp();
        for (int32_t at = kept + lane; rows > WARP && at < rows; at += WARP)
            order()[at] = spare()[at - kept];
        __syncwarp();
        return kept;
    }

    /* Starts the list with the table's rows that have all the columns, and returns how many do. */
    __device__ int32_t find_rows(const uint32_t *columns)
    {
        int32_t kept = 0;
        for (int32_t first = 0, rows = work.tables[table].rows; first < rows; first += WARP) {
            bool has = first + lane < rows;
            for (int32_t word = 0; word < words && has; word += 4)
                has = !exceeds(*(const uint4 *)(columns + word),
                               __ldg((const uint4 *)(masks + (first + lane) * words + word)));
            unsigned having = __ballot_sync(ALL_LANES, has);
            if (has)
                order()[kept + before_me(having)] = (uint16_t)(first + lane);
            kept += __popc(having);
        }
        __syncwarp();
        return kept;
    }

    /* Gives a node the closure of its rows. Returns their support, or 0 if the closure is not allowed. */
    __device__ int32_t close(frame *made, int32_t rows, const uint32_t *allowed)
    {
        int32_t support = 0;
        for (int32_t word = 0; word < words; word += 4) {
            uint4 common = {~0U, ~0U, ~0U, ~0U};
            for (int32_t at = lane; at < rows; at += WARP) {
                common = common & __ldg((const uint4 *)(mask_at(at) + word));
                support += word == 0 ? __ldg(weights + order()[at]) : 0;
            }
            uint4 may = *(const uint4 *)(allowed + word);
            common = {warp_and(common.x), warp_and(common.y), warp_and(common.z), warp_and(common.w)};
            if (exceeds(common, may))
                return 0;
            if (lane == 0) {
                *(uint4 *)(intent_of(made) + word) = common;
                *(uint4 *)(allowed_of(made) + word) = may;
            }
        }
        __syncwarp();
        return warp_sum(support);
    }

    /* Counts concepts, and returns the first of their places in the output. */
    __device__ int32_t reserve(int32_t count)
    {
        found += count;
        if (!work.supports)
            return 0;
        int32_t first = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(&work.counted->listed, count) : 0, 0);
        full |= first + count >= work.enough_listed;
        return first;
    }

    __device__ void emit(frame *made, int32_t support)
    {
        if (min_size > 0 && size_of(intent_of(made)) < min_size)
            return;
        int64_t place = reserve(1);
        if (!work.supports)
            return;
        work.supports[place] = support;
        work.owners[place] = table;
        for (int32_t word = lane; word < words; word += WARP)
            work.intents[place * work.most_words + word] = intent_of(made)[word];
    }

    __device__ int32_t list_addable(frame *made)
    {
        int32_t count = 0;
        for (int32_t word = 0; word < words; word++) {
            uint32_t addable = allowed_of(made)[word] & ~intent_of(made)[word];
            if (addable >> lane & 1)
                bits_of(made)[count + before_me(addable)] = (uint16_t)(32 * word + lane);
            count += __popc(addable);
        }
        __syncwarp();
        return count;
    }

    /* The support of one lane's child, or 0 if its closure is not allowed. */
    __device__ int32_t try_child(frame *made, int32_t rows, int32_t bit)
    {
        int32_t support = 0;
        bool barred = false;
        for (int32_t word = 0; word < words; word += 4) {
            uint4 common = {~0U, ~0U, ~0U, ~0U};
            support = 0;
#pragma unroll 4
            for (int32_t at = 0; at < rows; at++) {
                int32_t row = order()[at];
                uint4 mask = __ldg((const uint4 *)(masks + row * words + word));
                int32_t weight = __ldg(weights + row);
                if (__ldg(masks + row * words + bit / 32) >> bit % 32 & 1) {
                    common = common & mask;
                    support += weight;
                }
            }
            barred |= exceeds(common, *(const uint4 *)(allowed_of(made) + word));
        }
        return barred ? 0 : support;
    }

    /* Leaves keys for the children that pass, and bars the others. Returns how many pass. */
    __device__ int32_t try_children(frame *made, int32_t rows, int32_t count, int shift)
    {
        int32_t kept = 0;
        for (int32_t first = 0; first < count; first += WARP) {
            int32_t bit = bits_of(made)[min(first + lane, count - 1)];
            int32_t support = try_child(made, rows, bit);
            bool good = first + lane < count && support >= work.min_support;
            unsigned passing = __ballot_sync(ALL_LANES, good);
            __syncwarp();
            if (good)
                keys()[kept + before_me(passing)] = (uint32_t)(support >> shift) << KEY_BITS | bit;
            /* Lanes that share a word take turns, as an atomic operation would bypass the cache. */
            for (unsigned failing = __ballot_sync(ALL_LANES, first + lane < count && !good); failing;) {
                int32_t word = __shfl_sync(ALL_LANES, bit / 32, __ffs(failing) - 1);
                bool mine = failing >> lane & 1 && bit / 32 == word;
                uint32_t staying = warp_and(mine ? ~(1U << bit % 32) : ~0U);
                if (lane == 0)
                    allowed_of(made)[word] &= staying;
                failing &= ~__ballot_sync(ALL_LANES, mine);
            }
            kept += __popc(passing);
            __syncwarp();
        }
        return kept;
    }

    /* Rarest first. `cells` gets the last keys, from the commonest. */
    __device__ void sort_children(frame *made, int32_t count)
    {
        for (int32_t own = lane; own < count; own += WARP) {
            uint32_t key = keys()[own];
            int32_t place = 0;
            for (int32_t at = 0; at < count; at++)
                place += keys()[at] < key;
            bits_of(made)[place] = key & ((1 << KEY_BITS) - 1);
            if (count - 1 - place < CUBE_BITS)
                cells[count - 1 - place] = key;
        }
        __syncwarp();
    }

    __device__ int32_t cube_size(int32_t rows, int32_t count, int32_t support, int shift) const
    {
        float cover = cube_cover(rows, support, work.min_support);
        int32_t size = 0;
        for (; size < min(count, (int32_t)CUBE_BITS); size++) {
            cover = cube_cover_with(cover, (int32_t)(cells[size] >> KEY_BITS << shift), support);
            if (cover < 0.06F * (float)words)
                break;
        }
        __syncwarp();
        return size < FEWEST_CUBE_BITS ? 0 : size;
    }

    /* Merges into the cells each row's weight, or a word of its mask, and folds. A lane has the cells whose
     * low bits are its number. */
    template <bool ADDING> __device__ void fold(int32_t rows, int32_t word, uint32_t (&own)[LANE_CELLS])
    {
#pragma unroll
        for (int at = 0; at < LANE_CELLS; at++)
            cells[at * WARP + lane] = ADDING ? 0 : ~0U;
        __syncwarp();
        for (int32_t at = lane; at < rows; at += WARP) {
            if (ADDING)
                atomicAdd(cells + spare()[at], (uint32_t)__ldg(weights + order()[at]));
            else
                atomicAnd(cells + spare()[at], __ldg(mask_at(at) + word));
        }
        __syncwarp();
#pragma unroll
        for (int at = 0; at < LANE_CELLS; at++) {
            own[at] = cells[at * WARP + lane];
#pragma unroll
            for (int step = 1; step < WARP; step *= 2) {
                uint32_t other = __shfl_xor_sync(ALL_LANES, own[at], step);
                if (!(lane & step))
                    own[at] = ADDING ? own[at] + other : own[at] & other;
            }
        }
#pragma unroll
        for (int step = 1; step < LANE_CELLS; step *= 2)
#pragma unroll
            for (int at = 0; at < LANE_CELLS; at++)
                if (!(at & step))
                    own[at] = ADDING ? own[at] + own[at + step] : own[at] & own[at + step];
        __syncwarp();
    }

    /* One word of the intent together with the subset of each of the lane's cells. */
    __device__ void spread_subsets(frame *made, const uint16_t *bits, int32_t size, int32_t word,
                                   uint32_t (&own)[LANE_CELLS]) const
    {
        own[0] = intent_of(made)[word];
#pragma unroll
        for (int at = 0; at < CUBE_BITS; at++) {
            uint32_t bit = at < size && bits[at] / 32 == word ? 1U << bits[at] % 32 : 0;
            own[0] |= lane >> at & 1 ? bit : 0;
#pragma unroll
            for (int before = 0; before < (1 << at) / WARP; before++)
                own[(1 << at) / WARP + before] = own[before] | bit;
        }
    }

    __device__ void list_cells(frame *made, const uint16_t *bits, int32_t size, uint32_t good, int32_t place,
                               uint32_t (&own)[LANE_CELLS])
    {
        int32_t through = lanes_sum_through(__popc(good));
        for (int32_t word = -1; word < words; word++) {
            if (word >= 0)
                spread_subsets(made, bits, size, word, own);
            int64_t to = place + through - __popc(good);
#pragma unroll
            for (int at = 0; at < LANE_CELLS; at++) {
                if (!(good >> at & 1))
                    continue;
                if (word < 0) {
                    work.supports[to] = (int32_t)own[at];
                    work.owners[to++] = table;
                } else {
                    work.intents[to++ * work.most_words + word] = own[at];
                }
            }
        }
    }

    __device__ void search_cube(frame *made, int32_t rows, const uint16_t *bits, int32_t size)
    {
        for (int32_t at = lane; at < rows; at += WARP) {
            const uint32_t *mask = mask_at(at);
            uint32_t cell = 0;
            for (int32_t place = 0; place < size; place++)
                cell |= (__ldg(mask + bits[place] / 32) >> bits[place] % 32 & 1) << place;
            spare()[at] = (uint16_t)cell;
        }
        uint32_t good =
            lane == 0 ? ~1U : ~0U; /* for each of the lane's cells; the first is the node itself */
        uint32_t own[LANE_CELLS];
        for (int32_t word = 0; word < work.tables[table].used_words; word++) {
            uint32_t subsets[LANE_CELLS];
            fold<false>(rows, word, own);
            spread_subsets(made, bits, size, word, subsets);
#pragma unroll
            for (int at = 0; at < LANE_CELLS; at++)
                good &= ~((uint32_t)((own[at] & ~subsets[at]) != 0) << at);
        }
        fold<true>(rows, 0, own);
        int32_t missing = min_size > 0 ? min_size - size_of(intent_of(made)) : 0;
#pragma unroll
        for (int at = 0; at < LANE_CELLS; at++)
            good &= ~((uint32_t)((int32_t)own[at] < work.min_support || __popc(at * WARP + lane) < missing)
                      << at);
        good &= (1 << LANE_CELLS) - 1;
        int32_t place = reserve(warp_sum(__popc(good)));
        if (work.supports)
            list_cells(made, bits, size, good, place, own);
    }

    /* For a node that has its intent: finds its children, and keeps it if it has any outside its cube. */
    __device__ void open(frame *made, int32_t rows, int32_t support)
    {
        if (support <= work.min_support || (min_size > 0 && size_of(allowed_of(made)) < min_size))
            return;
        int shift = max(KEY_BITS - __clz(support), 0);
        int32_t count = try_children(made, rows, list_addable(made), shift);
        if (count == 0)
            return;
        sort_children(made, count);
        int32_t size = cube_size(rows, count, support, shift);
        if (size > 0)
            search_cube(made, rows, bits_of(made) + count - size, size);
        if (lane == 0)
            *made = {rows, 0, count - size, 0};
        depth += count > size;
        __syncwarp();
    }

    __device__ void bar(frame *parent, int32_t bit)
    {
        __syncwarp();
        if (lane == 0) {
            allowed_of(parent)[bit / 32] &= ~(1U << bit % 32);
            parent->next++;
        }
        __syncwarp();
    }

    /* Enters the next child, or with an empty stack the next task. Returns false if there is none. */
    __device__ bool step()
    {
        while (depth > 0 && frame_at(depth - 1)->next == frame_at(depth - 1)->children)
            depth--;
        int32_t rows, support;
        if (depth > 0) {
            frame *parent = frame_at(depth - 1);
            int32_t bit = bits_of(parent)[parent->next];
            rows = select_rows(parent->rows, bit);
            support = close(frame_at(depth), rows, allowed_of(parent));
            bar(parent, bit);
        } else {
            int32_t task = work.first_task +
                           __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(&work.counted->taken, 1) : 0, 0);
            if (task >= work.task_count)
                return false;
            const uint32_t *given = work.tasks ? work.tasks + (int64_t)task * task_words(work) : nullptr;
            take_table(given ? (int32_t)given[0] : task);
            const uint32_t *columns = given ? given + TASK_HEAD_WORDS : masks - 2 * words;
            rows = find_rows(columns);
            support = given ? close(frame_at(0), rows, columns + words) : work.tables[table].support;
            for (int32_t word = lane; !given && word < 2 * words; word += WARP)
                intent_of(frame_at(0))[word] = columns[word];
            __syncwarp();
        }
        if (support > 0 && (depth > 0 || work.tasks))
            emit(frame_at(depth), support);
        open(frame_at(depth), rows, support);
        return true;
    }

    static __host__ __device__ int32_t task_words(const search_work &work)
    {
        return TASK_HEAD_WORDS + 2 * work.most_words;
    }

    __device__ void give_tasks()
    {
        int32_t level = 0;
        while (level < depth && frame_at(level)->next == frame_at(level)->children)
            level++;
        if (level == depth)
            return;
        frame *parent = frame_at(level);
        int32_t left = parent->children - parent->next;
        int32_t first = __shfl_sync(ALL_LANES, lane == 0 ? atomicAdd(&work.counted->given, left) : 0, 0);
        for (int64_t task = first; task < min(first + left, work.gift_room); task++) {
            uint32_t *gift = work.gifts + task * task_words(work);
            int32_t bit = bits_of(parent)[parent->next];
            gift[0] = table;
            for (int32_t word = lane; word < words; word += WARP) {
                gift[TASK_HEAD_WORDS + word] = intent_of(parent)[word] | (uint32_t)(bit / 32 == word)
                                                                             << bit % 32;
                gift[TASK_HEAD_WORDS + words + word] = allowed_of(parent)[word];
            }
            bar(parent, bit);
        }
    }
};
