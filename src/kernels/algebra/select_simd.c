/* A row's numbers are noted if they beat a limit. Whenever twice the wanted count are, the worse half is
 * dropped and the limit rises, so that soon few pass the comparison. */
#include "base/top_list.h"
#include "kernels/algebra/select.h"
#include "runtime/simd.h"

/* The key that has `place` greater ones, by Hoare's selection without branches. It reorders them. */
static uint64_t key_at(uint64_t *keys, int64_t count, int64_t place)
{
    for (uint64_t draw = 1;; draw = draw * 0x9e3779b97f4a7c15U + 1) {
        int64_t picked = (int64_t)((draw >> 32) * (uint64_t)count >> 32);
        uint64_t pivot = keys[picked];
        keys[picked] = keys[--count];
        int64_t greater = 0;
        for (int64_t at = 0; at < count; at++) {
            uint64_t key = keys[at];
            keys[at] = keys[greater];
            keys[greater] = key;
            greater += key > pivot;
        }
        if (greater == place)
            return pivot;
        if (greater > place) {
            count = greater;
        } else {
            keys += greater;
            count -= greater;
            place -= greater + 1;
        }
    }
}

/* Keeps the order. Returns the least score that stays. */
static float keep_best(uint64_t *keys, int64_t count, int64_t wanted)
{
    uint64_t least = key_at(memcpy(keys + count, keys, (size_t)count * sizeof *keys), count, wanted - 1);
    for (int64_t at = 0, kept = 0; at < count; at++) {
        keys[kept] = keys[at];
        kept += keys[at] >= least;
    }
    return top_score(least);
}

/* Beyond the end of the row it gives NaN. */
ALWAYS_INLINE floats transform(const selection *job, float *numbers, int64_t first)
{
    if (first + LANES <= job->numbers.columns) {
        floats values =
            simd_load(numbers + first) * simd_load(job->scales + first) + simd_load(job->shifts + first);
        simd_store(numbers + first, values);
        return values;
    }
    floats values = (floats){0} + NAN;
    for (int64_t at = first; at < job->numbers.columns; at++)
        values[at - first] = numbers[at] = numbers[at] * job->scales[at] + job->shifts[at];
    return values;
}

static void select_row(const selection *given, int32_t row, uint64_t *keys)
{
    const selection job = *given;
    float *numbers = view_at(&job.numbers, row, 0);
    for (int32_t at = job.hidden.offsets[row]; at < job.hidden.offsets[row + 1]; at++)
        numbers[job.hidden.indices[at]] = NAN;
    float limit = job.by_size ? 0 : -INFINITY;
    int32_t sign_mask = job.by_size ? INT32_MAX : -1;
    int64_t count = 0;
    for (int64_t first = 0; first < job.numbers.columns; first += LANES) {
        floats values = (floats)((integers)transform(&job, numbers, first) & sign_mask);
        for (uint32_t above = simd_above(values, limit); above; above &= above - 1) {
            int32_t column = (int32_t)first + __builtin_ctz(above);
            keys[count++] = top_key(job.by_size ? fabsf(numbers[column]) : numbers[column], column);
        }
        if (count >= 2LL * job.count) {
            limit = keep_best(keys, count, job.count);
            count = job.count;
        }
    }
    if (count > job.count)
        keep_best(keys, count, job.count);
    for (int64_t at = 0, place = (int64_t)row * job.count; at < job.count; at++, place++) {
        job.columns[place] = at < count ? top_index(keys[at]) : -1;
        job.values[place] = at < count ? numbers[top_index(keys[at])] : 0;
    }
}

const select_kernel SIMD_NAME(select_kernel) = {select_row};
