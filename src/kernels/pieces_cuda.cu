#include "runtime/launch.cuh"

extern "C" {
#include "kernels/pieces.h"
#include "runtime/primitives.h"
}

enum { PLACES = 1 << 15 };

typedef struct piece_counts {
    int32_t pieces, cut_rows, slots;
} piece_counts;

/* Of all but the row's last piece, which is no longer. A row never has more pieces than length / least. */
static __device__ int64_t piece_length(const block &rows, const cutting &rule, int64_t length)
{
    int64_t spanned = length * rule.span / rows.columns;
    int64_t count = larger(length / smaller(larger(spanned, rule.least), rule.most), 1);
    return larger(divide_up(divide_up(length, count), WARP), 1) * WARP;
}

static __global__ void count_pieces(block rows, cutting rule, int32_t *firsts, piece_counts *counts)
{
    int64_t row = thread_number();
    if (row >= rows.rows)
        return;
    int64_t length = rows.offsets[row + 1] - rows.offsets[row];
    int32_t count = firsts[row] = (int32_t)larger(divide_up(length, piece_length(rows, rule, length)), 1);
    if (count > 1) {
        atomicAdd(&counts->pieces, count - 1);
        atomicAdd(&counts->cut_rows, 1);
    }
}

typedef struct piece_lists {
    row_piece *pieces;
    int32_t *keys, *numbers;
    cut_row *cut_rows;
} piece_lists;

/* A warp a row. */
static __global__ void list_pieces(block rows, cutting rule, const int32_t *firsts, piece_lists lists,
                                   piece_counts *counts)
{
    int64_t row = thread_number() / WARP;
    if (row >= rows.rows)
        return;
    int64_t start = rows.offsets[row];
    int64_t length = rows.offsets[row + 1] - start;
    int64_t each = piece_length(rows, rule, length);
    int32_t count = (int32_t)larger(divide_up(length, each), 1);
    int32_t slot = -1;
    if (count > 1 && threadIdx.x % WARP == 0) {
        slot = atomicAdd(&counts->slots, count);
        lists.cut_rows[atomicSub(&counts->cut_rows, 1) - 1] = {(int32_t)row, slot, count};
    }
    slot = __shfl_sync(ALL_LANES, slot, 0);
    for (int32_t own = threadIdx.x % WARP; own < count; own += WARP) {
        int64_t begin = start + own * each;
        int64_t end = smaller(begin + each, start + length);
        int32_t at = firsts[row] + own;
        int64_t place = count > 1 ? (int64_t)rows.indices[(begin + end) / 2] * PLACES / rows.columns : 0;
        lists.pieces[at] = {(int32_t)row, (int32_t)begin, (int32_t)end, count > 1 ? slot + own : -1};
        /* Whole rows go last, and the longest of them first, so that the multiprocessors end together. */
        lists.keys[at] = (int32_t)(count > 1 ? place : 2 * PLACES - 1 - smaller(length / WARP, PLACES - 1));
        lists.numbers[at] = at;
    }
}

static __global__ void order_pieces(const row_piece *pieces, const int32_t *order, int32_t count,
                                    row_piece *to)
{
    if (thread_number() < count)
        to[thread_number()] = pieces[order[thread_number()]];
}

static void list_in_order(arena *memory, arena *scratch, const block *rows, cutting rule,
                          const int32_t *firsts, piece_counts *counts, row_pieces *made)
{
    sparsum_context *context = memory->context;
    int64_t count = made->count;
    row_piece *ordered = take<row_piece>(memory, count + made->cut_count);
    row_piece *listed = take<row_piece>(scratch, 2 * count);
    int32_t *numbers = (int32_t *)(listed + count);
    piece_lists lists = {listed, numbers, numbers + count, (cut_row *)(ordered + count)};
    sort_pairs by_place = {made->count,   2 * PLACES,          lists.keys,
                           lists.numbers, numbers + 2 * count, numbers + 3 * count};
    made->pieces = ordered;
    made->cut_rows = lists.cut_rows;
    launch(context, thread_each((int64_t)rows->rows * WARP), list_pieces, *rows, rule, firsts, lists, counts);
    gpu_sort(context, &by_place);
    launch(context, thread_each(count), order_pieces, listed, numbers + 3 * count, made->count, ordered);
}

row_pieces pieces_make(arena *memory, const block *rows, cutting rule)
{
    sparsum_context *context = memory->context;
    arena scratch = arena_in(context, ON_GPU);
    piece_counts found = {rows->entries / rule.least, 0, 0}; /* at most */
    int32_t *firsts = take<int32_t>(&scratch, rows->rows + 3LL);
    piece_counts *counts = (piece_counts *)(firsts + rows->rows);
    gpu_clear(context, counts, sizeof found);
    launch(context, thread_each(rows->rows), count_pieces, *rows, rule, firsts, counts);
    gpu_scan(context, firsts, rows->rows);
    gpu_download(context, &found, counts, sizeof found);
    int64_t count = (int64_t)rows->rows + found.pieces;
    if (count > INT32_MAX)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0,
                  "the table has too many rows for a GPU; try " OPT_IS(device, "cpu"));
    row_pieces made = {nullptr, nullptr, (int32_t)smaller(count, INT32_MAX), found.cut_rows,
                       found.pieces + found.cut_rows};
    list_in_order(memory, &scratch, rows, rule, firsts, counts, &made);
    arena_release(&scratch);
    return made;
}
