/* A sparse product on the CPU: a row's components lie across the lanes. */
#include "kernels/algebra/sparse.h"
#include "runtime/simd.h"

enum { TILE_BYTES = 384 << 10, RUN_ROWS = 1024, THREAD_WORK = 1 << 18, GROUP = 4 };

ALWAYS_INLINE void add_entries(const block *side, int32_t begin, int32_t end, const float *other,
                               int64_t stride, int vectors, float *to)
{
    floats sums[2][GROUP] = {0};
    for (int64_t at = begin; at < end; at += 2) {
        int64_t second = at + (at + 1 < end);
        const floats *rows[2] = {(const floats *)(other + side->indices[at] * stride),
                                 (const floats *)(other + side->indices[second] * stride)};
        float value = second > at ? side->values[second] : 0;
        for (int vector = 0; vector < vectors; vector++) {
            sums[0][vector] += rows[0][vector] * side->values[at];
            sums[1][vector] += rows[1][vector] * value;
        }
    }
    for (int vector = 0; vector < vectors; vector++)
        ((floats *)to)[vector] += sums[0][vector] + sums[1][vector];
}

static void add_run(const block *side, int32_t begin, int32_t end, const float *other, int32_t stride,
                    float *to)
{
    for (int32_t first = 0; first < stride; first += GROUP * LANES)
        switch (smaller((stride - first) / LANES, GROUP)) {
        case 1:
            add_entries(side, begin, end, other + first, stride, 1, to + first);
            break;
        case 2:
            add_entries(side, begin, end, other + first, stride, 2, to + first);
            break;
        case 3:
            add_entries(side, begin, end, other + first, stride, 3, to + first);
            break;
        default:
            add_entries(side, begin, end, other + first, stride, GROUP, to + first);
        }
}

/* A run of rows takes the other side a tile at a time, so that the tile stays in the cache. Indices that
 * don't rise only lose that gain. */
static void multiply(const sparse_table *table, const side_part *taken, const float *other, int32_t stride,
                     float *to)
{
    enum { LEAST_ENTRIES = 32 };
    const sparsum_context *context = table->work->context;
    const block *side = &taken->cells;
    int64_t tiles = larger(1, smaller(divide_up(4LL * side->columns * stride, TILE_BYTES),
                                      side->entries / larger(side->rows, 1) / LEAST_ENTRIES));
    int threads = context_threads(context, (int64_t)side->entries * stride, THREAD_WORK);
    int64_t run = larger(smaller(side->rows / (8 * threads), RUN_ROWS), 1);
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int64_t first = 0; first < side->rows; first += run) {
        unsigned mode = simd_flush_denormals();
        int32_t cursors[RUN_ROWS];
        int64_t count = smaller(run, side->rows - first);
        memcpy(cursors, side->offsets + first, (size_t)count * sizeof *cursors);
        memset(to + first * stride, 0, (size_t)(count * stride) * sizeof *to);
        for (int64_t tile = 1; tile <= tiles && !context_cancelled(context); tile++)
            for (int64_t row = 0; row < count; row++) {
                int32_t end = side->offsets[first + row + 1];
                if (tile < tiles)
                    end = lower_bound(side->indices, cursors[row], end, side->columns * tile / tiles);
                add_run(side, cursors[row], end, other, stride, to + (first + row) * stride);
                cursors[row] = end;
            }
        simd_restore_mode(mode);
    }
}

const sparse_kernel SIMD_NAME(sparse_kernel) = {multiply};
