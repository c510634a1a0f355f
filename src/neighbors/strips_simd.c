/* A sparse query times a dense strip of candidates, and the screen over their sums. */
#include "neighbors/index_cpu.h"
#include "runtime/simd.h"

typedef uint16_t shorts __attribute__((vector_size(4 * LANES)));
typedef uint16_t half_shorts __attribute__((vector_size(2 * LANES)));

enum { BYTE_VECTORS = 4, FLOAT_VECTORS = 8 };

ALWAYS_INLINE void add_shorts(int32_t *sums, shorts more)
{
    for (int half = 0; half < 2; half++, sums += LANES) {
        half_shorts part;
        integers total;
        memcpy(&part, (const char *)&more + half * sizeof part, sizeof part);
        memcpy(&total, sums, sizeof total);
        total += __builtin_convertvector(part, integers);
        memcpy(sums, &total, sizeof total);
    }
}

/* A 16-bit multiplication does two bytes at once as long as neither overflows. So sums gather in bytes
 * for a few entries, then in 16 bits for many, and then in memory. */
ALWAYS_INLINE void add_byte_columns(const uint8_t *lines, entry_run entries, int32_t byte_entries,
                                    int32_t *sums)
{
    shorts even[BYTE_VECTORS] = {0};
    shorts odd[BYTE_VECTORS] = {0};
    for (int32_t at = 0; at < entries.count;) {
        shorts bytes[BYTE_VECTORS] = {0};
        for (int32_t end = (int32_t)smaller(at + byte_entries, entries.count); at < end; at++) {
            const shorts *line = (const shorts *)(lines + (size_t)entries.ranks[at] * STRIP);
            uint16_t value = (uint16_t)entries.values[at];
#pragma GCC unroll 4
            for (int vector = 0; vector < BYTE_VECTORS; vector++)
                bytes[vector] += line[vector] * value;
        }
#pragma GCC unroll 4
        for (int vector = 0; vector < BYTE_VECTORS; vector++) {
            even[vector] += bytes[vector] & 255;
            odd[vector] += bytes[vector] >> 8;
        }
    }
#pragma GCC unroll 4
    for (size_t vector = 0; vector < BYTE_VECTORS; vector++) {
        add_shorts(sums + vector * 2 * LANES, even[vector]);
        add_shorts(sums + vector * 2 * LANES + STRIP / 2, odd[vector]);
    }
}

static void add_exact(const void *strip, entry_run entries, int32_t largest, void *sums)
{
    int32_t byte_entries = UINT8_MAX / (largest * largest);
    int32_t short_entries = byte_entries * (UINT16_MAX / UINT8_MAX);
    for (int32_t at = 0; at < entries.count; at += short_entries) {
        entry_run part = {entries.ranks + at, entries.values + at,
                          (int32_t)smaller(short_entries, entries.count - at)};
        for (size_t column = 0; column < STRIP; column += BYTE_VECTORS * sizeof(shorts))
            add_byte_columns((const uint8_t *)strip + column, part, byte_entries,
                             (int32_t *)sums + column / 2);
    }
}

/* Runs are short, so float32 is enough within one. */
static void add_general(const void *strip, entry_run entries, int32_t largest, void *sums)
{
    (void)largest;
    for (size_t column = 0; column < STRIP; column += (size_t)FLOAT_VECTORS * LANES) {
        floats totals[FLOAT_VECTORS] = {0};
        for (int32_t at = 0; at < entries.count; at++) {
            const floats *line =
                (const floats *)((const float *)strip + (size_t)entries.ranks[at] * STRIP + column);
#pragma GCC unroll 8
            for (int vector = 0; vector < FLOAT_VECTORS; vector++)
                totals[vector] += line[vector] * entries.values[at];
        }
        doubles *wide = (doubles *)((double *)sums + column);
#pragma GCC unroll 16
        for (size_t half = 0; half < (size_t)2 * FLOAT_VECTORS; half++)
            wide[half] += simd_load_as_doubles((const float *)totals + half * DOUBLE_LANES);
    }
}

/* screen_passes for each lane, as bits. */
ALWAYS_INLINE uint32_t passing_lanes(screen line, bool exact, floats sum, floats size)
{
    floats scaled = exact ? sum : sum * (floats)((integers)size & FLOAT_EXPONENT_BITS);
    return simd_above(sum, 0) & ~simd_above(line.slope * size + line.offset - scaled, 0);
}

static int32_t sift_exact(void *sums, const float *sizes, screen line, int32_t *places, double *passed)
{
    int32_t count = 0;
    for (int first = 0; first < STRIP; first += LANES) {
        int32_t *some = (int32_t *)sums + first;
        floats sum = __builtin_convertvector(*(const integers *)some, floats);
        for (uint32_t lanes = passing_lanes(line, true, sum, simd_load(sizes + first)); lanes;
             lanes &= lanes - 1) {
            places[count] = first + __builtin_ctz(lanes);
            passed[count++] = some[__builtin_ctz(lanes)];
        }
        *(integers *)some = (integers){0};
    }
    return count;
}

static int32_t sift_general(void *sums, const float *sizes, screen line, int32_t *places, double *passed)
{
    typedef double two_doubles __attribute__((vector_size(8 * LANES), aligned(4 * LANES)));
    int32_t count = 0;
    for (int first = 0; first < STRIP; first += LANES) {
        double *some = (double *)sums + first;
        floats sum = __builtin_convertvector(*(const two_doubles *)some, floats);
        for (uint32_t lanes = passing_lanes(line, false, sum, simd_load(sizes + first)); lanes;
             lanes &= lanes - 1) {
            places[count] = first + __builtin_ctz(lanes);
            passed[count++] = some[__builtin_ctz(lanes)];
        }
        *(doubles *)some = *(doubles *)(some + DOUBLE_LANES) = (doubles){0};
    }
    return count;
}

const strip_kernels SIMD_NAME(strip_kernels) = {{add_exact, sift_exact}, {add_general, sift_general}};
