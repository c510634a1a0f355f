/* Nodes whose rows are masks of bits. Rows that agree in the addable columns are merged into their common
 * part. One pass over the rest gives the support and closure of every child, and a child that fails there is
 * barred from the whole subtree. The commonest columns go to a cube (cube.h). */
#include "concepts/cbo/cube.h"
#include "concepts/cbo/handover.h"
#include "runtime/simd.h"

enum {
    LANE_BITS = LANES == 16  ? 4
                : LANES == 8 ? 3
                             : 2,
    MOST_CUBE_BITS = 10,
    FEWEST_CUBE_BITS = 5,
    CUBE_VECTORS = 1 << (MOST_CUBE_BITS - LANE_BITS),
    MERGED_FROM_ROWS = 8,
    KEY_BITS = 12, /* of a key that hold its bit, below its support */
    MOST_BITS = 1 << KEY_BITS
};
_Static_assert(MOST_BITS == 64 * MOST_WORDS, "a key must hold every bit");

typedef uint64_t word_pair __attribute__((vector_size(16), aligned(8), may_alias));

#define LANE_NUMBERS(at) (at), (at) + 1, (at) + 2, (at) + 3

ALWAYS_INLINE int32_t merge_rows(node *made, int32_t words, const uint64_t *addable, int32_t *slots, int bits)
{
    memset(slots, -1, sizeof *slots << bits);
    int32_t count = 0;
    for (int64_t row = 0; row < made->rows; row++) {
        const uint64_t *mask = made->masks + row * words;
        uint64_t hash = 0;
        for (int64_t word = 0; word < words; word++)
            hash = (hash + (hash >> 32) + (mask[word] & addable[word])) * 0x9e3779b97f4a7c15U;
        for (uint64_t slot = hash >> (64 - bits);; slot = (slot + 1) & ((1ULL << bits) - 1)) {
            if (slots[slot] < 0) {
                for (int64_t word = 0; word < words; word++)
                    made->masks[(int64_t)count * words + word] = mask[word];
                made->weights[count] = made->weights[row];
                slots[slot] = count++;
                break;
            }
            uint64_t *kept = made->masks + (int64_t)slots[slot] * words;
            uint64_t differs = 0;
            for (int64_t word = 0; word < words; word++)
                differs |= (kept[word] ^ mask[word]) & addable[word];
            if (!differs) {
                for (int64_t word = 0; word < words; word++)
                    kept[word] &= mask[word];
                made->weights[slots[slot]] += made->weights[row];
                break;
            }
        }
    }
    return count;
}

/* What the rows with a bit have: their number and weight, then the bits of all, then the bits of any. */
ALWAYS_INLINE uint64_t *tally_of(uint64_t *tallies, int32_t words, int64_t bit)
{
    return tallies + bit * (2 * words + 1);
}

ALWAYS_INLINE void tally_rows(const node *made, int32_t words, const uint64_t *addable,
                              uint64_t *restrict tallies)
{
    for (int64_t row = 0; row < made->rows; row++) {
        const uint64_t *restrict mask = made->masks + row * words;
        uint64_t weight = (uint64_t)made->weights[row] + ((uint64_t)1 << 32);
        for (int64_t part = 0; part < words; part++)
            for (uint64_t rest = mask[part] & addable[part]; rest; rest &= rest - 1) {
                uint64_t *tally = tally_of(tallies, words, 64 * part + __builtin_ctzll(rest));
                tally[0] += weight;
                int64_t word = 0;
                for (; word + 2 <= words; word += 2) {
                    *(word_pair *)(tally + 1 + word) &= *(const word_pair *)(mask + word);
                    *(word_pair *)(tally + 1 + words + word) |= *(const word_pair *)(mask + word);
                }
                if (word < words) {
                    tally[1 + word] &= mask[word];
                    tally[1 + words + word] |= mask[word];
                }
            }
    }
}

/* Each key's place is the number of smaller ones, which takes no branch. Reads a vector past the end. */
ALWAYS_INLINE void sort_keys(const int32_t *keys, int32_t count, int32_t *bits)
{
    for (int32_t first = 0; first < count; first += LANES) {
        integers own;
        integers places = {0};
        memcpy(&own, keys + first, sizeof own);
        for (int32_t at = 0; at < count; at++)
            places -= own > keys[at];
        for (int32_t lane = 0; lane < smaller(LANES, count - first); lane++)
            bits[places[lane]] = keys[first + lane] & (MOST_BITS - 1);
    }
}

typedef struct cube {
    const node *made;
    int32_t size;
    const int32_t *bits;
    const uint16_t *cells; /* of each row */
} cube;

/* A vector holds the cells that differ in the first few columns, so a row reaches all of those at once. */
ALWAYS_INLINE integers lanes_without(uint32_t cell)
{
    return ((integers){EACH_QUAD(LANE_NUMBERS)} & ~(int32_t)cell) != 0;
}

ALWAYS_INLINE void fold(integers *vectors, int32_t count, bool adding)
{
    for (int32_t step = 1; step < count; step *= 2)
        for (int32_t first = 0; first < count; first += 2 * step)
            for (int32_t at = first; at < first + step; at++)
                vectors[at] = adding ? vectors[at] + vectors[at + step] : vectors[at] & vectors[at + step];
}

/* `subsets` gets one 64-bit word of each subset of `count` bits, together with `start`. */
ALWAYS_INLINE void spread_subsets(const int32_t *bits, int32_t count, int64_t word, uint64_t start,
                                  uint64_t *subsets, int64_t stride)
{
    subsets[0] = start;
    for (int32_t at = 0; at < count; at++) {
        uint64_t own = (uint64_t)(bits[at] / 64 == word) << (bits[at] & 63);
        for (int32_t before = 0; before < 1 << at; before++)
            subsets[((1 << at) + before) * stride] = subsets[before * stride] | own;
    }
}

/* Adds to `beyond` what each cell's closure has beyond its subset and the intent, in one half of a word. */
ALWAYS_INLINE void close_cells(const cube *space, int32_t words, int64_t word, int shift, const uint64_t *low,
                               const uint64_t *high, integers *beyond)
{
    int32_t count = 1 << (space->size - LANE_BITS);
    integers closures[CUBE_VECTORS];
    integers subsets;
    for (int32_t at = 0; at < count; at++)
        closures[at] = ~(integers){0};
    for (int64_t row = 0; row < space->made->rows; row++)
        closures[space->cells[row] / LANES] &=
            lanes_without(space->cells[row]) | (int32_t)(space->made->masks[row * words + word] >> shift);
    fold(closures, count, false);
    for (int64_t lane = 0; lane < LANES; lane++)
        subsets[lane] = (int32_t)(low[lane * words + word] >> shift);
    for (int64_t at = 0; at < count; at++)
        beyond[at] |= closures[at] & ~(subsets | (int32_t)(high[at * words + word] >> shift));
}

ALWAYS_INLINE void emit_cells(walker *own, int32_t words, uint32_t lanes, const integers *supports,
                              const uint64_t *low, const uint64_t *high)
{
    set_list *intents = &own->found.intents;
    if (!own->job->min_size && !own->job->listing) {
        own->count += __builtin_popcount(lanes);
    } else if (!own->job->min_size && intents->words &&
               (intents->count + LANES <= own->found_room || walker_grow_found(own, LANES))) {
        uint64_t *bits = intents->bits + intents->count * words;
        int32_t *support = own->found.supports + intents->count;
        intents->count += __builtin_popcount(lanes);
        own->count += __builtin_popcount(lanes);
#if LANES == 16
        if (words == 1) {
            _mm512_storeu_si512(support, _mm512_maskz_compress_epi32((__mmask16)lanes, (__m512i)*supports));
            for (int half = 0; half < LANES; half += LANES / 2) {
                __m512i all =
                    _mm512_or_si512(_mm512_loadu_si512(low + half), _mm512_set1_epi64((int64_t)*high));
                _mm512_storeu_si512(bits, _mm512_maskz_compress_epi64((__mmask8)(lanes >> half), all));
                bits += __builtin_popcount(lanes >> half & 255);
            }
            return;
        }
#endif
        for (; lanes; lanes &= lanes - 1, bits += words) {
            for (int64_t word = 0; word < words; word++)
                bits[word] = high[word] | low[(int64_t)__builtin_ctz(lanes) * words + word];
            *support++ = (*supports)[__builtin_ctz(lanes)];
        }
    } else {
        for (uint64_t intent[MOST_WORDS]; lanes; lanes &= lanes - 1) {
            for (int64_t word = 0; word < words; word++)
                intent[word] = high[word] | low[(int64_t)__builtin_ctz(lanes) * words + word];
            walker_emit_mask(own, own->names.data, intent, words, (*supports)[__builtin_ctz(lanes)]);
        }
    }
}

static int64_t cube_words(int32_t words, int32_t rows)
{
    return (int64_t)(LANES + CUBE_VECTORS) * words + rows / 4 + 1;
}

ALWAYS_INLINE void search_cube(walker *own, cube space, int32_t words, const uint64_t *intent,
                               uint64_t *scratch)
{
    const node *made = space.made;
    int32_t count = 1 << (space.size - LANE_BITS);
    uint64_t *low = scratch;
    uint64_t *high = low + (int64_t)LANES * words;
    uint16_t *cells = (uint16_t *)(high + (int64_t)CUBE_VECTORS * words);
    integers supports[CUBE_VECTORS];
    integers beyond[CUBE_VECTORS];
    for (int32_t at = 0; at < count; at++)
        supports[at] = beyond[at] = (integers){0};
    for (int64_t row = 0; row < made->rows; row++) {
        uint32_t cell = 0;
        for (int32_t at = 0; at < space.size; at++)
            cell |= (uint32_t)has_bit(made->masks + row * words,
                                      words == 1 ? space.bits[at] & 63 : space.bits[at])
                    << at;
        cells[row] = (uint16_t)cell;
        supports[cell / LANES] += ~lanes_without(cell) & made->weights[row];
    }
    fold(supports, count, true);
    space.cells = cells;
    for (int64_t word = 0; word < words; word++) {
        uint64_t any = 0;
        for (int64_t row = 0; row < made->rows; row++)
            any |= made->masks[row * words + word] & ~intent[word];
        spread_subsets(space.bits, LANE_BITS, word, 0, low + word, words);
        spread_subsets(space.bits + LANE_BITS, space.size - LANE_BITS, word, intent[word], high + word,
                       words);
        for (int shift = 0; shift < 64; shift += 32)
            if ((uint32_t)(any >> shift))
                close_cells(&space, words, word, shift, low, high, beyond);
    }
    beyond[0][0] = 1; /* the node itself */
    for (int64_t at = 0; at < count; at++)
        emit_cells(own, words, simd_lanes((beyond[at] == 0) & (supports[at] >= own->job->min_support)),
                   &supports[at], low, high + at * words);
}

/* How many of the last bits are worth a cube. */
ALWAYS_INLINE int32_t cube_size(const walker *own, const node *made, int32_t words, uint64_t *tallies,
                                const int32_t *bits, int32_t count, int32_t support)
{
    float cover = cube_cover(made->rows, support, own->job->min_support);
    int32_t size = 0;
    for (; size < smaller(count, MOST_CUBE_BITS); size++) {
        cover = cube_cover_with(cover, (int32_t)*tally_of(tallies, words, bits[count - 1 - size]), support);
        if (cover < 0.5F * (float)words)
            break;
    }
    return size < FEWEST_CUBE_BITS ? 0 : size;
}

/* Emits the children with these bits in turn, and makes branches of those that may have children. */
ALWAYS_INLINE void branch_out(walker *own, node *made, int32_t words, uint64_t *tallies, const int32_t *bits,
                              int32_t count, uint64_t *allowed)
{
    const walk *job = own->job;
    bool counting = !job->listing && !job->min_size;
    int32_t missing = job->min_size - ((const legend *)own->names.data)->common;
    uint64_t *next = made->branches;
    int32_t children = 0;
    for (int32_t at = 0; at < count; at++) {
        const uint64_t *tally = tally_of(tallies, words, bits[at]);
        int32_t support = (int32_t)tally[0];
        uint64_t barred = 0;
        uint64_t addable = 0;
        *(branch *)next = (branch){bits[at], (int32_t)(tally[0] >> 32), support, 0};
        for (int64_t word = 0; word < words; word++) {
            barred |= tally[1 + word] & ~allowed[word];
            next[BRANCH_WORDS + word] = tally[1 + word];
            addable |= next[BRANCH_WORDS + words + word] =
                allowed[word] & tally[1 + words + word] & ~tally[1 + word];
            allowed[word] &= ~((uint64_t)(bits[at] / 64 == word) << (bits[at] & 63));
        }
        if (counting)
            own->count += !barred;
        else if (!barred)
            walker_emit_mask(own, own->names.data, tally + 1, words, support);
        bool fertile = !barred & (addable != 0) & (support > job->min_support) &
                       (missing <= 0 || count_bits(next + BRANCH_WORDS, 2LL * words) >= missing);
        next += fertile * (BRANCH_WORDS + 2LL * words);
        children += fertile;
    }
    made->next = 0;
    made->children = children;
    own->depth += children > 0;
}

ALWAYS_INLINE void open_node(walker *own, node *made, int32_t words, const uint64_t *intent,
                             const uint64_t *addable, int32_t support)
{
    int slot_bits = bits_for(2LL * made->rows);
    int64_t tally_words = 64LL * words * (2 * words + 1);
    int64_t list_words = 32LL * words + LANES;
    uint64_t *tallies =
        buffer_fit(own, &own->scratch,
                   8 * (tally_words + 2 * list_words + cube_words(words, made->rows)) + (4LL << slot_bits));
    if (!tallies)
        return;
    int32_t *keys = (int32_t *)(tallies + tally_words);
    int32_t *bits = keys + 2 * list_words;
    uint64_t *rest = tallies + tally_words + 2 * list_words;
    if (made->rows >= MERGED_FROM_ROWS)
        made->rows = merge_rows(made, words, addable, (int32_t *)rest, slot_bits);
    if (own->job->handover && handover_take(own, made, intent, addable, support))
        return;

    int32_t count = list_bits(addable, words, NULL, bits);
    for (int32_t at = 0; at < count; at++) {
        uint64_t *tally = tally_of(tallies, words, bits[at]);
        tally[0] = 0;
        for (int64_t word = 0; word < words; word++) {
            tally[1 + word] = UINT64_MAX;
            tally[1 + words + word] = 0;
        }
    }
    tally_rows(made, words, addable, tallies);
    uint64_t allowed[MOST_WORDS];
    for (int64_t word = 0; word < words; word++)
        allowed[word] = intent[word];
    int shift = (int)larger(bits_for(support + 1LL) + KEY_BITS - 31, 0);
    int32_t kept = 0;
    for (int32_t at = 0; at < count; at++) {
        const uint64_t *tally = tally_of(tallies, words, bits[at]);
        uint64_t barred = 0;
        for (int64_t word = 0; word < words; word++)
            barred |= tally[1 + word] & ~(intent[word] | addable[word]);
        bool good = !barred & ((int32_t)tally[0] >= own->job->min_support);
        keys[kept] = (int32_t)tally[0] >> shift << KEY_BITS | bits[at];
        kept += good;
        for (int64_t word = 0; word < words; word++)
            allowed[word] |= (uint64_t)(good & (bits[at] / 64 == word)) << (bits[at] & 63);
    }
    sort_keys(keys, kept, bits);
    int32_t size = cube_size(own, made, words, tallies, bits, kept, support);
    if (size)
        search_cube(own, (cube){made, size, bits + kept - size, NULL}, words, intent, rest);
    branch_out(own, made, words, tallies, bits, kept - size, allowed);
}

static void open_masks(walker *own, node *made, const uint64_t *intent, const uint64_t *addable,
                       int32_t support)
{
    if (made->words == 1)
        open_node(own, made, 1, intent, addable, support);
    else if (made->words == 2)
        open_node(own, made, 2, intent, addable, support);
    else if (made->words == 3)
        open_node(own, made, 3, intent, addable, support);
    else if (made->words == 4)
        open_node(own, made, 4, intent, addable, support);
    else
        open_node(own, made, made->words, intent, addable, support);
}

ALWAYS_INLINE void enter_child(walker *own, const node *parent, int32_t words, int32_t child)
{
    const uint64_t *start = parent->branches + child * (BRANCH_WORDS + 2LL * words);
    const branch chosen = *(const branch *)start;
    const uint64_t *addable = start + BRANCH_WORDS + words;
    node *made = walker_next_masks(own, words, chosen.rows, count_bits(addable, words));
    if (!made)
        return;
    const uint64_t *mask = parent->masks;
    int64_t rows = 0;
    for (int32_t row = 0, end = parent->rows; row < end; row++, mask += words) {
        bool has = has_bit(mask, chosen.bit);
        if (words > 2 && !has)
            continue;
        uint64_t any = 0;
        for (int64_t word = 0; word < words; word++)
            any |= (made->masks[rows * words + word] = mask[word]) & addable[word];
        made->weights[rows] = parent->weights[row];
        rows += has & (any != 0);
    }
    made->rows = (int32_t)rows;
    open_masks(own, made, start + BRANCH_WORDS, addable, chosen.support);
}

static void enter_masks(walker *own, const node *parent, int32_t child)
{
    if (parent->words == 1)
        enter_child(own, parent, 1, child);
    else if (parent->words == 2)
        enter_child(own, parent, 2, child);
    else
        enter_child(own, parent, parent->words, child);
}

const mask_steps SIMD_NAME(mask_steps) = {open_masks, enter_masks};
