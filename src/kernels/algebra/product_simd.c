/* A dense product on the CPU. A thread takes a tile of the result. It copies DEPTH lines of both operands
 * into strips that lie across the lanes, and runs a block of registers over those. Multiply-adds bound its
 * speed. */
#include "kernels/algebra/product.h"
#include "runtime/simd.h"

enum {
    BLOCK_ROWS = LANES == 4 ? 4 : 6,
    BLOCK_VECTORS = LANES == 16 ? 4 : 2,
    LEFT_STRIP = 48,
    RIGHT_STRIP = BLOCK_VECTORS * LANES,
    TILE_ROWS = 4 * LEFT_STRIP,
    TILE_COLUMNS = 192,
    DEPTH = 128,
    THREAD_WORK = 1 << 22
};

static const uint32_t IN_ORDER[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Writes LANES rows from `row` on, as `depth` vectors that lie `width` floats apart. */
static void pack_lanes(const dense_view *from, int64_t row, int64_t column, int64_t depth, int64_t width,
                       float *to)
{
    bool whole = row + LANES <= from->rows && column - (row + LANES - 1) >= from->lowest &&
                 column + depth - 1 - row <= from->highest;
    int64_t done = 0;
    for (; whole && from->row_step == 1 && done < depth; done++)
        simd_store(to + done * width, simd_load(view_at(from, row, column + done)));
    for (; whole && from->column_step == 1 && done + 4 <= depth; done += 4) {
        floats quads[4];
        for (int lane = 0; lane < 4; lane++)
            quads[lane] = simd_load_quads(view_at(from, row, column + done), (size_t)from->row_step, IN_ORDER,
                                          lane, true);
        simd_transpose_quads(quads);
        for (int at = 0; at < 4; at++)
            simd_store(to + (done + at) * width, quads[at]);
    }
    for (; done < depth; done++) {
        simd_store(to + done * width, (floats){0});
        for (int lane = 0; lane < smaller(LANES, from->rows - row); lane++)
            to[done * width + lane] = view_get(from, row + lane, column + done);
    }
}

static void pack(const dense_view *from, int64_t row, int64_t rows, int64_t column, int64_t depth,
                 int64_t width, float *to)
{
    for (int64_t at = 0; at < rows; at += LANES)
        pack_lanes(from, row + at, column, depth, width, to + at / width * width * DEPTH + at % width);
}

static void add_block(const dense_view *to, int64_t row, int64_t column, const float *left,
                      const float *right, int64_t depth, float factor)
{
    floats sums[BLOCK_ROWS][BLOCK_VECTORS] = {0};
    for (int64_t at = 0; at < depth; at++, left += LEFT_STRIP, right += RIGHT_STRIP)
#pragma GCC unroll 8
        for (int line = 0; line < BLOCK_ROWS; line++)
#pragma GCC unroll 4
            for (int part = 0; part < BLOCK_VECTORS; part++)
                sums[line][part] += left[line] * simd_load(right + part * LANES);
    int64_t columns = smaller(RIGHT_STRIP, to->columns - column);
#pragma GCC unroll 8
    for (int line = 0; line < BLOCK_ROWS; line++) {
        if (row + line >= to->rows)
            break;
        float edge[RIGHT_STRIP];
        float *own = view_at(to, row + line, column);
        float *whole = columns == RIGHT_STRIP
                           ? own
                           : memcpy(memset(edge, 0, sizeof edge), own, (size_t)columns * sizeof *own);
#pragma GCC unroll 4
        for (int part = 0; part < BLOCK_VECTORS; part++)
            simd_store(whole + part * LANES, simd_load(whole + part * LANES) + factor * sums[line][part]);
        if (whole != own)
            memcpy(own, edge, (size_t)columns * sizeof *own);
    }
}

static void multiply_tile(const dense_product *job, int64_t row, int64_t column)
{
    _Alignas(64) float left[TILE_ROWS * DEPTH];
    _Alignas(64) float right[TILE_COLUMNS * DEPTH];
    int64_t rows = smaller(TILE_ROWS, job->to.rows - row);
    int64_t columns = smaller(TILE_COLUMNS, job->to.columns - column);
    dense_view turned = view_transposed(job->right);
    for (int64_t line = 0; line < rows && !job->adds; line++)
        memset(view_at(&job->to, row + line, column), 0, (size_t)columns * sizeof(float));
    depth_range range = product_depth(job, row, column, rows, columns, DEPTH);
    for (int64_t first = range.begin; first < range.end; first += DEPTH) {
        int64_t depth = smaller(DEPTH, range.end - first);
        pack(&job->left, row, divide_up(rows, BLOCK_ROWS) * BLOCK_ROWS, first, depth, LEFT_STRIP, left);
        pack(&turned, column, divide_up(columns, RIGHT_STRIP) * RIGHT_STRIP, first, depth, RIGHT_STRIP,
             right);
        for (int64_t place = 0; place < columns; place += RIGHT_STRIP)
            for (int64_t line = 0; line < rows; line += BLOCK_ROWS)
                add_block(&job->to, row + line, column + place,
                          left + line / LEFT_STRIP * LEFT_STRIP * DEPTH + line % LEFT_STRIP,
                          right + place * DEPTH, depth, job->factor);
    }
}

static void multiply(const sparsum_context *context, const dense_product *job)
{
    int64_t down = divide_up(job->to.rows, TILE_ROWS);
    int64_t tiles = down * divide_up(job->to.columns, TILE_COLUMNS);
    PARALLEL_FOR(
        context_threads(context, (int64_t)job->to.rows * job->to.columns * job->left.columns, THREAD_WORK),
        schedule(dynamic))
    for (int64_t tile = 0; tile < tiles; tile++) {
        int64_t row = tile % down * TILE_ROWS;
        int64_t column = tile / down * TILE_COLUMNS;
        unsigned mode = simd_flush_denormals();
        if (column - (row + TILE_ROWS - 1) <= job->to.highest && !context_cancelled(context))
            multiply_tile(job, row, column);
        simd_restore_mode(mode);
    }
}

const product_kernel SIMD_NAME(product_kernel) = {multiply};
