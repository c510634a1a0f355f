#include "linear/weights.h"

#include "base/memory.h"

enum { THREAD_ENTRIES = 1 << 16 };

void weights_release(item_weights *weights)
{
    csr_release(&weights->sparse);
    memory_free(weights->vectors);
    memory_free(weights->inputs);
    memory_free(weights->strengths);
    *weights = (item_weights){0};
}

void weights_project(const item_weights *weights, const block *histories, int32_t user, float *projection)
{
    const int32_t bounds[] = {0, weights->split, weights->rank};
    memset(projection, 0, (size_t)weights->rank * sizeof *projection);
    for (int32_t at = histories->offsets[user]; weights->rank && at < histories->offsets[user + 1]; at++)
        for (int64_t group = 0, item = histories->indices[at]; group < GROUPS; group++) {
            const float *vector = weights->vectors + item * weights->rank;
            float share = histories->values[at] * weights->inputs[item * GROUPS + group];
#pragma omp simd
            for (int32_t component = bounds[group]; component < bounds[group + 1]; component++)
                projection[component] += share * vector[component];
        }
    for (int32_t component = 0; component < weights->rank; component++)
        projection[component] *= weights->strengths[component];
}

float weights_dot(const float *first, const float *second, int32_t count)
{
    enum { SUMS = 16 };
    float sums[SUMS] = {0};
    int32_t at = 0;
    for (; at + SUMS <= count; at += SUMS)
        for (int own = 0; own < SUMS; own++)
            sums[own] += first[at + own] * second[at + own];
    float sum = 0;
    for (; at < count; at++)
        sum += first[at] * second[at];
    for (int own = 0; own < SUMS; own++)
        sum += sums[own];
    return sum;
}

float weights_between(const item_weights *weights, int32_t from, int32_t to)
{
    const int32_t bounds[] = {0, weights->split, weights->rank};
    int64_t place = weights->sparse.offsets ? csr_find(&weights->sparse, from, to) : -1;
    float weight = place < 0 ? 0 : weights->sparse.values[place];
    for (int group = 0; weights->rank && group < GROUPS; group++) {
        const float *first = weights->vectors + (int64_t)from * weights->rank;
        const float *second = weights->vectors + (int64_t)to * weights->rank;
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int32_t component = bounds[group]; component < bounds[group + 1]; component++)
            sum += weights->strengths[component] * first[component] * second[component];
        weight += sum * weights->inputs[(int64_t)from * GROUPS + group];
    }
    return weight;
}

/* Returns the row's length, and writes it if `to` has indices. */
static int64_t add_rows(const csr *old, const csr *added, scaling scales, int32_t row, const csr *to)
{
    int64_t at = old->offsets ? old->offsets[row] : 0;
    int64_t end = old->offsets ? old->offsets[row + 1] : 0;
    float factor = scales.factor * (scales.rows ? scales.rows[row] : 1);
    int64_t length = 0;
    for (int64_t next = added->offsets[row], last = added->offsets[row + 1]; at < end || next < last;) {
        int32_t column = (int32_t)smaller(at < end ? old->indices[at] : INT32_MAX,
                                          next < last ? added->indices[next] : INT32_MAX);
        float value = at < end && old->indices[at] == column ? old->values[at++] : 0;
        if (next < last && added->indices[next] == column)
            value += added->values[next++] * factor * (scales.columns ? scales.columns[column] : 1);
        if (value != 0 && to->indices) {
            to->indices[to->offsets[row] + length] = column;
            to->values[to->offsets[row] + length] = value;
        }
        length += value != 0;
    }
    return length;
}

void sparse_add(sparsum_context *context, csr *sum, const csr *added, scaling scales)
{
    csr made = {.rows = added->rows,
                .columns = added->columns,
                .offsets = memory_new(added->rows + 1LL, sizeof *made.offsets, context->error)};
    if (!made.offsets)
        return;
    int threads = context_threads(context, sum->entries + added->entries, THREAD_ENTRIES);
    PARALLEL_FOR(threads, schedule(dynamic, 64))
    for (int32_t row = 0; row < made.rows; row++)
        made.offsets[row + 1] = add_rows(sum, added, scales, row, &made);
    for (int32_t row = 0; row < made.rows; row++)
        made.offsets[row + 1] = made.entries += made.offsets[row + 1];
    made.indices = memory_new(made.entries, sizeof *made.indices, context->error);
    made.values = memory_new(made.entries, sizeof *made.values, context->error);
    PARALLEL_FOR(threads, schedule(dynamic, 64))
    for (int32_t row = 0; row < (made.values ? made.rows : 0); row++)
        add_rows(sum, added, scales, row, &made);
    csr_release(sum);
    *sum = made;
}

/* With zeros for its numbers. */
static item_weights new_low_rank(const sparsum_context *context, int64_t items, int32_t rank, int32_t split)
{
    return (item_weights){.rank = rank,
                          .split = split,
                          .vectors = memory_new(items * rank, sizeof(float), context->error),
                          .inputs = memory_new(items * GROUPS, sizeof(float), context->error),
                          .strengths = memory_new(rank, sizeof(float), context->error)};
}

void weights_add(sparsum_context *context, item_weights *sum, const item_weights *added, int32_t items,
                 float factor, int32_t rank, const float *strengths, const float *scales)
{
    if (added->sparse.offsets)
        sparse_add(context, &sum->sparse, &added->sparse, (scaling){factor, NULL, scales});
    if (rank == 0)
        return;
    int64_t old = sum->rank;
    item_weights made = new_low_rank(context, items, sum->rank + rank, old ? sum->rank : rank);
    for (int32_t component = 0; context_ok(context) && component < made.rank; component++)
        made.strengths[component] =
            component < old ? sum->strengths[component] : factor * strengths[component - old];
    int64_t count = context_ok(context) ? items : 0;
    PARALLEL_FOR(context_threads(context, count * made.rank, THREAD_ENTRIES))
    for (int64_t item = 0; item < count; item++) {
        float *vector = made.vectors + item * made.rank;
        if (old) {
            memcpy(vector, sum->vectors + item * old, (size_t)old * sizeof *vector);
            made.inputs[item * GROUPS] = sum->inputs[item * GROUPS];
        }
        for (int32_t component = 0; component < rank; component++)
            vector[old + component] = added->vectors[item * added->rank + component] * scales[item];
        made.inputs[item * GROUPS + (old > 0)] =
            scales[item] > 0 ? added->inputs[item * GROUPS] / scales[item] : 0;
    }
    made.sparse = csr_share(&sum->sparse);
    weights_release(sum);
    *sum = made;
}

item_weights weights_widened(sparsum_context *context, const item_weights *weights, int32_t items,
                             int32_t more)
{
    int64_t all = (int64_t)items + more;
    item_weights made = new_low_rank(context, weights->rank ? all : 0, weights->rank, weights->split);
    if (context_ok(context) && weights->rank) {
        context_copy(context, made.vectors, weights->vectors, (int64_t)sizeof(float) * items * weights->rank);
        memcpy(made.inputs, weights->inputs, sizeof(float) * GROUPS * (size_t)items);
        memcpy(made.strengths, weights->strengths, sizeof(float) * (size_t)weights->rank);
    }
    if (!weights->sparse.offsets)
        return made;
    made.sparse = csr_share(&weights->sparse);
    made.sparse.rows = made.sparse.columns = (int32_t)all;
    memory_free(made.sparse.offsets);
    made.sparse.offsets = memory_new(all + 1, sizeof(int64_t), context->error);
    for (int64_t row = 0; made.sparse.offsets && row <= all; row++)
        made.sparse.offsets[row] = weights->sparse.offsets[smaller(row, items)];
    return made;
}
