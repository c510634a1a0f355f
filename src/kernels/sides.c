#include "kernels/sides.h"

#include <math.h>

#include "base/memory.h"
#include "runtime/gpu.h"
#include "table/redistribute.h"

enum {
    ENTRY_BYTES = sizeof(int32_t) + sizeof(float),
    /* On a GPU the transpose keeps 12 bytes an entry, and its sort needs a little over 8 more. */
    TRANSPOSING_BYTES = 21,
    /* A streamed part: the larger one keeps the bus busy, and the first copy of a side is still short. */
    FEWEST_STREAMED = 1 << 16,
    MOST_STREAMED = 1 << 22,
    PART_BYTES = 2 << 20 /* for the scratch of sorts and scans, however small */
};

/* Two buffers, and the method's own. */
static double streamed_entry_bytes(const sides_use *use)
{
    return 2 * ENTRY_BYTES + use->entry_bytes + (double)PIECE_SCRATCH_BYTES / use->rule.least;
}

static bool transposes_on_gpu(const sparsum_context *context, int32_t ranks, const sides_use *use,
                              double entries)
{
    return use->by_column && entries <= context->block_entries && (ranks == 1 || !use->whole_columns);
}

void sides_estimate(int32_t ranks, double rows, double columns, double entries, const sides_use *use,
                    const sparsum_context *context, job_needs *needs)
{
    double longest = fmin(entries, fmax(rows, columns));
    double own = fmin(entries / ranks + longest, entries);
    double part = fmin(own, fmax(context->block_entries, longest));
    double sides = 1 + use->by_column;
    double owners = rows + (use->by_column ? columns : 0);
    double on_gpu = needs->bytes[ON_GPU] + owners * (sizeof(int32_t) + PIECE_BYTES) +
                    sides * own / use->rule.least * PIECE_BYTES + fmax(rows, columns) * PIECE_SCRATCH_BYTES +
                    PART_BYTES;
    double host_copy = use->by_column ? own * ENTRY_BYTES * (ranks > 1 && use->whole_columns ? 2 : 1) : 0;
    bool turned_there = transposes_on_gpu(context, ranks, use, own);
    needs->bytes[ON_HOST] += host_copy + 12 * owners;
    needs->bytes[ON_GPU] = on_gpu +
                           own * (turned_there ? ENTRY_BYTES + TRANSPOSING_BYTES : sides * ENTRY_BYTES) +
                           part * (streamed_entry_bytes(use) - 2 * ENTRY_BYTES);
    needs->host_bytes_beside_gpu += turned_there ? 0 : host_copy;
    needs->streaming_bytes[ON_GPU] =
        on_gpu + fmin(own, fmax(longest, FEWEST_STREAMED)) * streamed_entry_bytes(use);
    needs->streaming_bytes[ON_HOST] = sides * own * ENTRY_BYTES;
}

typedef struct opening {
    workspace *work;
    const sides_use *use;
    table_sides *sides;
    bool streaming;
    int64_t part_entries;
    double spare_bytes; /* on the GPU, for parts that need not stream */
} opening;

static void add_part(const opening *job, sparsum_axis axis, side_part part)
{
    workspace *work = job->work;
    table_sides *sides = job->sides;
#if SPARSUM_CUDA
    if (workspace_is_well(work) && work->memory.space == ON_GPU)
        work->memory.status =
            pieces_make(&work->memory, &part.cells, job->use->rule, &part.pieces, work->error);
#endif
    if (workspace_is_well(work))
        work->memory.status =
            memory_reserve(&sides->parts[axis], sides->counts[axis] + 1, sizeof part, work->error);
    if (!workspace_is_well(work))
        return;
    sides->parts[axis][sides->counts[axis]++] = part;
    sides->most_entries = (int32_t)larger(sides->most_entries, part.cells.entries);
    sides->most_pieces = (int32_t)larger(sides->most_pieces, part.pieces.count);
    sides->most_slots = (int32_t)larger(sides->most_slots, part.pieces.slots);
}

/* The iterator's offsets don't last, so they are copied on either device. */
static side_part place_block(opening *job, block cells)
{
    workspace *work = job->work;
    /* Implicit ALS keeps a second array of values. */
    double bytes = (double)cells.entries * (ENTRY_BYTES + sizeof(float));
    side_part part = {.cells = cells, .streamed = job->streaming && bytes > job->spare_bytes};
    job->spare_bytes -= part.streamed ? 0 : bytes;
    int32_t *offsets = workspace_take(work, cells.rows + 1LL, sizeof *offsets);
    workspace_put(work, offsets, cells.offsets, ((size_t)cells.rows + 1) * sizeof *offsets);
    part.cells.offsets = offsets;
    if (!part.streamed) {
        part.cells.indices =
            arena_mirror(&work->memory, cells.indices, cells.entries, sizeof(int32_t), work->error);
        part.cells.values =
            arena_mirror(&work->memory, cells.values, cells.entries, sizeof(float), work->error);
    } else if (workspace_is_well(work)) {
        int32_t *both = arena_take(&job->sides->pinned, cells.entries, ENTRY_BYTES, work->error);
        work->memory.status = job->sides->pinned.status;
        if (!both)
            return part;
        context_copy(work->context, both, cells.indices, cells.entries * (int64_t)sizeof(int32_t));
        context_copy(work->context, both + cells.entries, cells.values,
                     cells.entries * (int64_t)sizeof(float));
        part.cells.indices = both;
        part.cells.values = (const float *)(both + cells.entries);
    }
    return part;
}

/* Of a matrix whose rows count from `first_row`. */
static void add_parts(opening *job, sparsum_axis axis, const csr *matrix, int32_t first_row)
{
    workspace *work = job->work;
    block_iterator blocks = blocks_of(work->context, matrix, INT32_MAX, job->part_entries);
    for (block next; blocks.next_row < matrix->rows && workspace_goes_on(work, "preparing", -1);) {
        work->memory.status = blocks_next(&blocks, &next, work->error);
        if (!workspace_is_well(work))
            break;
        next.first_row += first_row;
        add_part(job, axis, place_block(job, next));
    }
    blocks_release(&blocks);
}

static void add_columns(opening *job, const row_share *share)
{
    workspace *work = job->work;
    sparsum_context *context = work->context;
    table_sides *sides = job->sides;
    csr *turned = &sides->transposed;
    bool whole = job->use->whole_columns;
    int64_t *bounds = sides->bounds[SPARSUM_COLUMNS].at;
#if SPARSUM_CUDA
    if (work->memory.space == ON_GPU && !context->streaming && sides->counts[SPARSUM_ROWS] == 1 &&
        transposes_on_gpu(context, context->ranks, job->use, (double)share->own.entries)) {
        side_part part = {0};
        work->memory.status =
            block_transpose_cuda(&work->memory, &sides->parts[SPARSUM_ROWS]->cells, &part.cells, work->error);
        add_part(job, SPARSUM_COLUMNS, part);
        return;
    }
#endif
    work->memory.status = csr_transpose(context, &share->own, whole ? share->first : 0, turned, work->error);
    turned->columns = whole ? share->all_rows : share->own.rows;
    if (workspace_is_well(work) && whole)
        work->memory.status = csr_redistribute(context, turned, &sides->bounds[SPARSUM_COLUMNS], work->error);
    if (!workspace_is_well(work))
        return;
    int32_t first = whole ? (int32_t)bounds[context->rank] : 0;
    csr own = *turned;
    own.offsets += first;
    own.rows = whole ? (int32_t)bounds[context->rank + 1] - first : own.rows;
    add_parts(job, SPARSUM_COLUMNS, &own, first);
    if (work->memory.space == ON_GPU)
        csr_release(turned);
}

void sides_open(workspace *work, const row_share *share, const sides_use *use, table_sides *sides)
{
    sparsum_context *context = work->context;
    bool streaming = work->memory.space == ON_GPU && context->streaming;
    opening job = {work, use, sides, streaming, INT32_MAX, 0};
    sides->pinned = arena_pinned(context);
    sides->bounds[SPARSUM_ROWS] = share->bounds;
    sides->bounds[SPARSUM_COLUMNS].at[1] = share->own.columns;
    if (streaming) {
        /* The driver rounds allocations up, so some of the spare stays unused. */
        double spare = 0.75 * context->spare_bytes;
        double more = fmin(spare / streamed_entry_bytes(use), MOST_STREAMED - FEWEST_STREAMED);
        job.part_entries = FEWEST_STREAMED + (int64_t)more;
        job.spare_bytes = spare - more * streamed_entry_bytes(use);
    }
    add_parts(&job, SPARSUM_ROWS, &share->own, use->whole_columns ? share->first : 0);
    if (use->by_column && workspace_goes_on(work, "preparing", -1))
        add_columns(&job, share);
    for (int turn = 0; turn < 2 && streaming; turn++)
        sides->buffers[turn] = workspace_take(work, sides->most_entries, ENTRY_BYTES);
}

void sides_release(table_sides *sides)
{
    arena_release(&sides->pinned);
    csr_release(&sides->transposed);
    memory_free(sides->parts[SPARSUM_ROWS]);
    memory_free(sides->parts[SPARSUM_COLUMNS]);
}

/* Into the buffer that is not at work. */
static void send(workspace *work, table_sides *sides, const side_part *part)
{
    sides->turn = !sides->turn;
    sides->coming = part;
    if (workspace_is_well(work))
        work->memory.status =
            gpu_upload_beside(work->context, sides->buffers[sides->turn], part->cells.indices,
                              (size_t)part->cells.entries * ENTRY_BYTES, work->error);
}

/* The part at hand is one, so there is one. */
static const side_part *next_streamed(const table_sides *sides, int axis, int32_t index)
{
    do {
        for (index++; index >= sides->counts[axis]; index = 0)
            axis = !axis;
    } while (!sides->parts[axis][index].streamed);
    return &sides->parts[axis][index];
}

side_part sides_take(workspace *work, table_sides *sides, sparsum_axis axis, int32_t index)
{
    side_part part = sides->parts[axis][index];
    if (!part.streamed)
        return part;
    if (sides->coming != &sides->parts[axis][index])
        send(work, sides, &sides->parts[axis][index]);
    part.cells.indices = (const int32_t *)sides->buffers[sides->turn];
    part.cells.values = (const float *)(part.cells.indices + part.cells.entries);
    if (workspace_is_well(work))
        work->memory.status = gpu_await_uploads(work->context, work->error);
    send(work, sides, next_streamed(sides, axis, index));
    return part;
}
