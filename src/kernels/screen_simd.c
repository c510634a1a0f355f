/* Every comparison is written so that a bound of NaN, as after an overflow, rules nothing out. */
#include "base/memory.h"
#include "base/top_list.h"
#include "kernels/screen.h"
#include "runtime/simd.h"

static void encode(const float *vector, int32_t item, const coded_vectors *to)
{
    int8_t *restrict codes = to->codes + (int64_t)item * to->stride;
    int32_t rank = to->rank;
    uint32_t most_bits = float_bits(FLT_MIN * MOST_CODE);
    for (int32_t at = 0; at < rank; at++) {
        uint32_t bits = float_bits(vector[at]) & INT32_MAX;
        most_bits = bits > most_bits ? bits : most_bits;
    }
    float step = float_from_bits(most_bits) / MOST_CODE;
    float rate = 1 / step;
    float squares = 0;
    float left = 0;
#pragma omp simd reduction(+ : squares, left)
    for (int32_t at = 0; at < rank; at++) {
        float scaled = vector[at] * rate;
        int32_t code = (int32_t)(scaled + (MOST_CODE + 1.5F)) - (MOST_CODE + 1);
        codes[at] = (int8_t)code;
        squares += scaled * scaled;
        left += (scaled - (float)code) * (scaled - (float)code);
    }
    to->steps[item] = step;
    to->norms[item] = step * sqrtf(squares);
    to->remainders[item] = step * sqrtf(left);
}

/* Each lane gets two of the next 2 x LANES products. */
ALWAYS_INLINE integers multiply_pairs(const int8_t *item, const int16_t *query)
{
#if LANES == 16
    return (integers)_mm512_madd_epi16(_mm512_cvtepi8_epi16(_mm256_load_si256((const __m256i *)item)),
                                       _mm512_loadu_si512(query));
#elif LANES == 8
    return (integers)_mm256_madd_epi16(_mm256_cvtepi8_epi16(_mm_load_si128((const __m128i *)item)),
                                       _mm256_loadu_si256((const __m256i *)query));
#else
    integers sums;
    for (int lane = 0; lane < LANES; lane++)
        sums[lane] = item[lane] * query[lane] + item[LANES + lane] * query[LANES + lane];
    return sums;
#endif
}

/* The products with the codes of LANES items, of which only the `wanted` mean anything. */
ALWAYS_INLINE floats multiply_codes(const int8_t *codes, int64_t stride, uint32_t wanted,
                                    const int16_t *query)
{
    union {
        floats whole;
        float_quad parts[LANES / QUAD_LANES];
    } products = {0};
    for (int64_t part = 0; part < LANES / QUAD_LANES;
         part++, wanted >>= QUAD_LANES, codes += QUAD_LANES * stride) {
        if (!(wanted & 15))
            continue;
        const int8_t *rows[QUAD_LANES];
        for (int at = 0; at < QUAD_LANES; at++)
            rows[at] =
                codes + stride * (stride <= CACHE_LINE || wanted >> at & 1 ? at : __builtin_ctz(wanted));
        integers sums[QUAD_LANES] = {0};
        for (int64_t first = 0; first < stride; first += 2LL * LANES)
            for (int at = 0; at < QUAD_LANES; at++)
                sums[at] += multiply_pairs(rows[at] + first, query + first);
        floats each[QUAD_LANES];
        for (int at = 0; at < QUAD_LANES; at++)
            each[at] = __builtin_convertvector(sums[at], floats);
        products.parts[part] = simd_sum_each(each);
    }
    return products.whole;
}

ALWAYS_INLINE floats load_some(const float *from, int64_t first, int64_t count, float otherwise)
{
    if (from && first + LANES <= count)
        return simd_load(from + first);
    floats values = (floats){0} + otherwise;
    for (int64_t at = first; from && at < count; at++)
        values[at - first] = from[at];
    return values;
}

ALWAYS_INLINE floats size_of(floats values)
{
    return (floats)((integers)values & INT32_MAX);
}

static void screen(const screening *given, const coded_query *query, score_bounds *found,
                   sparsum_error *error)
{
    const screening job = *given;
    const coded_vectors items = *job.items;
    const int32_t *hidden = job.hidden;
    float limit = -INFINITY;
    for (int64_t first = 0; first < items.count; first += LANES) {
        floats scales = load_some(job.scales, first, items.count, 1);
        floats bases = load_some(job.bases, first, items.count, 0);
        floats shifts = load_some(job.shifts, first, items.count, NAN);
        floats norms = simd_load(items.norms + first);
        floats most = norms * query->norm;
        floats known = scales * bases + shifts;
        floats slack = query->rounding * (scales * (most + size_of(bases)) + size_of(shifts)) + query->slack;
        uint32_t hopeful = simd_lanes((shifts > -INFINITY) & ~(known + scales * most + slack < limit));
        if (!hopeful)
            continue;
        for (uint32_t left = items.stride > CACHE_LINE ? hopeful : 0; left; left &= left - 1)
            for (int64_t at = 0; at < items.stride; at += CACHE_LINE)
                __builtin_prefetch(items.codes + (first + __builtin_ctz(left)) * items.stride + at);
        floats remainders = simd_load(items.remainders + first);
        floats estimates =
            multiply_codes(items.codes + first * items.stride, items.stride, hopeful, query->codes) *
            query->step;
        estimates = known + scales * (estimates * simd_load(items.steps + first));
        slack += scales * (query->norm * remainders + query->remainder * (norms + remainders));
        for (hopeful &= ~simd_lanes(estimates + slack < limit); hopeful; hopeful &= hopeful - 1) {
            int lane = __builtin_ctz(hopeful);
            int32_t item = (int32_t)first + lane;
            while (hidden < job.hidden + job.hidden_count && *hidden < item)
                hidden++;
            if ((hidden < job.hidden + job.hidden_count && *hidden == item) ||
                (job.allowed && !job.allowed[item]))
                continue;
            if (memory_reserve(&found->ceilings, found->count + 1LL, sizeof(uint64_t), error) != SPARSUM_OK)
                return;
            bool sound = isfinite(estimates[lane] - slack[lane]);
            found->ceilings[found->count++] = top_key(sound ? estimates[lane] + slack[lane] : INFINITY, item);
            if (sound)
                top_offer(found->floors, job.count, top_key(estimates[lane] - slack[lane], item));
            limit = top_score(found->floors[0]);
        }
    }
}

const screen_kernel SIMD_NAME(screen_kernel) = {screen, encode};
