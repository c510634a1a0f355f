#include "base/key_sort.h"

#include "base/portable.h"

enum { INSERTION_UP_TO = 24, RADIX_BITS = 8 };

static void insertion_sort(uint64_t *keys, int64_t count)
{
    for (int64_t at = 1; at < count; at++) {
        uint64_t key = keys[at];
        int64_t to = at;
        for (; to > 0 && keys[to - 1] > key; to--)
            keys[to] = keys[to - 1];
        keys[to] = key;
    }
}

static uint64_t *radix_sort(uint64_t *keys, uint64_t *spare, int64_t count, int all_bits)
{
    int bits = (int)divide_up(all_bits, divide_up(all_bits, RADIX_BITS));
    uint32_t mask = (1U << bits) - 1;
    for (int shift = 32; shift < 32 + all_bits; shift += bits) {
        uint32_t starts[1 << RADIX_BITS] = {0};
        for (int64_t at = 0; at < count; at++)
            starts[keys[at] >> shift & mask]++;
        for (uint32_t digit = 0, total = 0; digit <= mask; digit++) {
            total += starts[digit];
            starts[digit] = total - starts[digit];
        }
        for (int64_t at = 0; at < count; at++)
            spare[starts[keys[at] >> shift & mask]++] = keys[at];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}

uint64_t *sort_keys(uint64_t *keys, uint64_t *spare, int64_t count, int64_t limit)
{
    if (count > INSERTION_UP_TO)
        return radix_sort(keys, spare, count, bits_for(limit));
    insertion_sort(keys, count);
    return keys;
}
