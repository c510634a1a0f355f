/* A merge sort. A key has an id's length and its first telling bytes, so few comparisons read ids. */
#include "communities/vertex_order.h"

#include "base/memory.h"
#include "base/portable.h"

enum { THREAD_IDS = 1 << 15, KEY_BYTES = 7, LONG_ID = 255 };

typedef struct keyed_id {
    uint64_t key;
    int32_t number;
} keyed_id;

static size_t common_prefix(const sparsum_ids *ids)
{
    sparsum_text first = ids_text(ids, 0);
    size_t common = first.length;
    for (int32_t number = 1; number < ids->count && common > 0; number++) {
        sparsum_text id = ids_text(ids, number);
        size_t same = 0;
        while (same < common && same < id.length && id.data[same] == first.data[same])
            same++;
        common = same;
    }
    return common;
}

static uint64_t key_of(sparsum_text id, size_t skipped)
{
    uint64_t key = id.length < LONG_ID ? id.length : LONG_ID;
    for (size_t at = skipped; at < skipped + KEY_BYTES; at++)
        key = key << 8 | (at < id.length && id.length < LONG_ID ? (uint8_t)id.data[at] : 0);
    return key;
}

static inline bool precedes(const sparsum_ids *ids, const keyed_id *a, const keyed_id *b)
{
    if (a->key != b->key)
        return a->key < b->key;
    sparsum_text one = ids_text(ids, a->number);
    sparsum_text other = ids_text(ids, b->number);
    return one.length != other.length ? one.length < other.length
                                      : memcmp(one.data, other.data, one.length) < 0;
}

/* Of the first `taken` of two merged runs, how many are from the first. */
static int64_t taken_from_left(const sparsum_ids *ids, const keyed_id *from, int64_t middle, int64_t count,
                               int64_t taken)
{
    int64_t least = larger(taken - (count - middle), 0);
    for (int64_t most = smaller(taken, middle); least < most;) {
        int64_t left = least + (most - least) / 2;
        if (precedes(ids, &from[middle + taken - left - 1], &from[left]))
            most = left;
        else
            least = left + 1;
    }
    return least;
}

/* Merges the sorted runs before and after `middle`, from place `begin` of the result to `end`. */
static void merge_runs(const sparsum_ids *ids, const keyed_id *from, int64_t middle, int64_t count,
                       int64_t begin, int64_t end, keyed_id *to)
{
    int64_t left = taken_from_left(ids, from, middle, count, begin);
    int64_t right = middle + begin - left;
    for (int64_t at = begin; at < end; at++) {
        bool takes_right = left == middle || (right < count && precedes(ids, &from[right], &from[left]));
        to[at] = from[takes_right ? right : left];
        right += takes_right;
        left += !takes_right;
    }
}

/* The places start at `first`. */
static void place_ids(sparsum_context *context, const sparsum_ids *ids, int32_t first, int32_t *places)
{
    int64_t count = ids->count;
    if (!ids->offsets || count == 0) {
        for (int32_t number = 0; number < count; number++)
            places[number] = first + number;
        return;
    }
    keyed_id *both = memory_new(2 * count, sizeof *both, context->error);
    if (!both)
        return;
    keyed_id *sorted = both;
    keyed_id *spare = both + count;
    int threads = context_threads(context, count, THREAD_IDS);
    size_t skipped = common_prefix(ids);
    PARALLEL_FOR(threads)
    for (int32_t number = 0; number < ids->count; number++)
        sorted[number] = (keyed_id){key_of(ids_text(ids, number), skipped), number};
    for (int64_t run = 1; run < count && context_ok(context); run *= 2) {
        int64_t piece = smaller(2 * run, THREAD_IDS);
        PARALLEL_FOR(threads)
        for (int64_t at = 0; at < count; at += piece) {
            int64_t pair = at & ~(2 * run - 1);
            merge_runs(ids, sorted + pair, smaller(run, count - pair), smaller(2 * run, count - pair),
                       at - pair, smaller(at + piece, count) - pair, spare + pair);
        }
        keyed_id *merged = spare;
        spare = sorted;
        sorted = merged;
        context_progress(context, "sorting", -1);
    }
    PARALLEL_FOR(threads)
    for (int32_t place = 0; place < ids->count; place++)
        places[sorted[place].number] = first + place;
    memory_free(both);
}

sparsum_status vertex_order(sparsum_context *context, const sparsum_ids *first, const sparsum_ids *second,
                            int32_t **places)
{
    *places = NULL;
    if (!first->offsets && !(second && second->offsets))
        return SPARSUM_OK;
    *places = memory_new((int64_t)first->count + sparsum_ids_count(second), sizeof **places, context->error);
    if (*places)
        place_ids(context, first, 0, *places);
    if (*places && second)
        place_ids(context, second, first->count, *places + first->count);
    return context_status(context);
}
