/* Vectors of the native width, for *_simd.c files. Arithmetic comes from the compiler's vector
 * extension; only what that can't say well is written for each instruction set. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/portable.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#if defined(SIMD_AVX512)
#define SIMD_NAME(name) name##_avx512
#define LANES 16
#define EACH_QUAD(pattern) pattern(0), pattern(4), pattern(8), pattern(12)
#elif defined(SIMD_AVX2)
#define SIMD_NAME(name) name##_avx2
#define LANES 8
#define EACH_QUAD(pattern) pattern(0), pattern(4)
#else
#define SIMD_NAME(name) name##_baseline
#define LANES 4
#define EACH_QUAD(pattern) pattern(0)
#endif

enum { DOUBLE_LANES = LANES / 2, QUAD_LANES = 4 };

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef double doubles __attribute__((vector_size(4 * LANES), may_alias));
typedef int32_t integers __attribute__((vector_size(4 * LANES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (integers){__VA_ARGS__})
#endif

ALWAYS_INLINE floats simd_load(const float *from)
{
    floats loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

ALWAYS_INLINE void simd_store(float *to, floats stored)
{
    memcpy(to, &stored, sizeof stored);
}

ALWAYS_INLINE float simd_sum(floats value)
{
#if LANES == 16
    return _mm512_reduce_add_ps(value);
#elif LANES == 8
    __m128 half = _mm256_castps256_ps128(value) + _mm256_extractf128_ps(value, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
#else
    return (value[0] + value[2]) + (value[1] + value[3]);
#endif
}

ALWAYS_INLINE doubles simd_load_as_doubles(const float *from)
{
#if LANES == 16
    return _mm512_cvtps_pd(_mm256_loadu_ps(from));
#elif LANES == 8
    return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
    return (doubles){from[0], from[1]};
#endif
}

/* Floats from their upper 16 bits. */
ALWAYS_INLINE floats simd_load_halves(const uint16_t *from)
{
#if LANES == 16
    return (floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)from)), 16);
#elif LANES == 8
    return (floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)from)), 16);
#else
    uint16_t halves __attribute__((vector_size(2 * LANES)));
    memcpy(&halves, from, sizeof halves);
    return (floats)(__builtin_convertvector(halves, integers) << 16);
#endif
}

/* Zeroes the lanes where a comparison was false. */
ALWAYS_INLINE floats simd_where(integers mask, floats value)
{
    return (floats)(mask & (integers)value);
}

/* Bit l is set where lane l is greater than `limit`. */
ALWAYS_INLINE uint32_t simd_above(floats value, float limit)
{
#if defined(SIMD_AVX512)
    return _mm512_cmp_ps_mask(value, _mm512_set1_ps(limit), _CMP_GT_OQ);
#elif defined(SIMD_AVX2)
    return (uint32_t)_mm256_movemask_ps((floats)(value > limit));
#elif defined(__x86_64__)
    return (uint32_t)_mm_movemask_ps((floats)(value > limit));
#else
    integers bits = (value > limit) & (integers){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
#endif
}

/* Bit l is set where a comparison was true in lane l. */
ALWAYS_INLINE uint32_t simd_lanes(integers mask)
{
    return simd_above(simd_where(mask, (floats){0} + 1), 0);
}

/* The address of row indices[lane] in a table with `row_floats` floats a row. Indices have 32 bits if they
 * are wide. Otherwise they have 16, and are doubled: x86 can scale an index by 8 for free, but not by 16. */
ALWAYS_INLINE const float *simd_row(const float *table, size_t row_floats, const void *indices, int lane,
                                    bool wide)
{
    if (wide)
        return table + row_floats * ((const uint32_t *)indices)[lane];
    return (const float *)((const char *)table +
                           row_floats * sizeof(float) / 2 * ((const uint16_t *)indices)[lane]);
}

/* The four floats at each row that lanes `lane`, `lane` + 4, ... name, side by side. */
ALWAYS_INLINE floats simd_load_quads(const float *table, size_t row_floats, const void *indices, int lane,
                                     bool wide)
{
#if LANES == 4
    return simd_load(simd_row(table, row_floats, indices, lane, wide));
#else
    __m256 low = _mm256_loadu2_m128(simd_row(table, row_floats, indices, lane + 4, wide),
                                    simd_row(table, row_floats, indices, lane, wide));
#if LANES == 8
    return low;
#else
    __m256 high = _mm256_loadu2_m128(simd_row(table, row_floats, indices, lane + 12, wide),
                                     simd_row(table, row_floats, indices, lane + 8, wide));
    return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1);
#endif
#endif
}

#define LOW_SINGLES(at) (at), LANES + (at), (at) + 1, LANES + (at) + 1
#define HIGH_SINGLES(at) (at) + 2, LANES + (at) + 2, (at) + 3, LANES + (at) + 3
#define LOW_PAIRS(at) (at), (at) + 1, LANES + (at), LANES + (at) + 1
#define HIGH_PAIRS(at) (at) + 2, (at) + 3, LANES + (at) + 2, LANES + (at) + 3

/* Turns what simd_load_quads gave for lanes 0 to 3 into quads[k][lane] = float k of the lane's row. One load
 * a lane and this transposition take a quarter of the loads of four gather instructions. */
ALWAYS_INLINE void simd_transpose_quads(floats quads[4])
{
    floats low_ab = SHUFFLE(quads[0], quads[1], EACH_QUAD(LOW_SINGLES));
    floats low_cd = SHUFFLE(quads[2], quads[3], EACH_QUAD(LOW_SINGLES));
    floats high_ab = SHUFFLE(quads[0], quads[1], EACH_QUAD(HIGH_SINGLES));
    floats high_cd = SHUFFLE(quads[2], quads[3], EACH_QUAD(HIGH_SINGLES));
    quads[0] = SHUFFLE(low_ab, low_cd, EACH_QUAD(LOW_PAIRS));
    quads[1] = SHUFFLE(low_ab, low_cd, EACH_QUAD(HIGH_PAIRS));
    quads[2] = SHUFFLE(high_ab, high_cd, EACH_QUAD(LOW_PAIRS));
    quads[3] = SHUFFLE(high_ab, high_cd, EACH_QUAD(HIGH_PAIRS));
}

/* out[k][lane] = table[lane * row_floats + k], or that of the last of `rows`. */
ALWAYS_INLINE void simd_load_columns(const float *table, int64_t row_floats, int64_t rows, floats out[4])
{
    uint32_t indices[LANES];
    for (int lane = 0; lane < LANES; lane++)
        indices[lane] = (uint32_t)smaller(lane, rows - 1);
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; lane++)
        out[lane] = simd_load_quads(table, (size_t)row_floats, indices, lane, true);
    simd_transpose_quads(out);
}

typedef float float_quad __attribute__((vector_size(4 * QUAD_LANES)));

/* The sum of each vector's lanes. */
ALWAYS_INLINE float_quad simd_sum_each(const floats each[QUAD_LANES])
{
    floats ab = SHUFFLE(each[0], each[1], EACH_QUAD(LOW_SINGLES)) +
                SHUFFLE(each[0], each[1], EACH_QUAD(HIGH_SINGLES));
    floats cd = SHUFFLE(each[2], each[3], EACH_QUAD(LOW_SINGLES)) +
                SHUFFLE(each[2], each[3], EACH_QUAD(HIGH_SINGLES));
    union {
        floats whole;
        float_quad parts[LANES / QUAD_LANES];
    } sums = {SHUFFLE(ab, cd, EACH_QUAD(LOW_PAIRS)) + SHUFFLE(ab, cd, EACH_QUAD(HIGH_PAIRS))};
    for (int part = 1; part < LANES / QUAD_LANES; part++)
        sums.parts[0] += sums.parts[part];
    return sums.parts[0];
}

/* out[k][lane] = table[4 * indices[lane] + k]. */
ALWAYS_INLINE void simd_gather_quads(const float *table, const void *indices, bool wide, floats out[4])
{
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; lane++)
        out[lane] = simd_load_quads(table, 4, indices, lane, wide);
    simd_transpose_quads(out);
}

/* Treats denormal numbers as zero on this thread until simd_restore_mode: a factor that the penalty
 * is shrinking away passes through them, and each costs some x86 processors a hundred cycles. */
static inline unsigned simd_flush_denormals(void)
{
#ifdef __x86_64__
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
    return mode;
#else
    return 0;
#endif
}

static inline void simd_restore_mode(unsigned mode)
{
#ifdef __x86_64__
    _mm_setcsr(mode);
#else
    (void)mode;
#endif
}
