#include "kernels/sides.h"

#include <math.h>

#include "base/memory.h"
#include "runtime/gpu.h"
#include "table/redistribute.h"

enum {
    ENTRY_BYTES = sizeof(int32_t) + sizeof(float),
    /* A streamed part: the larger one keeps the bus busy, and the first copy of a side is still short. */
    FEWEST_STREAMED = 1 << 16,
    MOST_STREAMED = 1 << 22
};

/* Two buffers, and the method's own. */
static double streamed_entry_bytes(const sides_use *use)
{
    return 2 * ENTRY_BYTES + use->entry_bytes + (double)PIECE_SCRATCH_BYTES / use->rule.least;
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
    if (IS_GPU(work->memory.space))
        part.pieces = pieces_make(&work->memory, &part.cells, job->use->rule);
    if (memory_reserve(&sides->parts[axis], sides->counts[axis] + 1, sizeof part, work->context->error) ==
        SPARSUM_OK)
        sides->parts[axis][sides->counts[axis]++] = part;
    sides->resident_entries += axis == SPARSUM_ROWS && !part.streamed ? part.cells.entries : 0;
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
    int32_t *offsets = arena_take(&work->memory, cells.rows + 1LL, sizeof *offsets);
    arena_put(&work->memory, offsets, cells.offsets, ((size_t)cells.rows + 1) * sizeof *offsets);
    part.cells.offsets = offsets;
    if (!part.streamed) {
        part.cells.indices = arena_mirror(&work->memory, cells.indices, cells.entries, sizeof(int32_t));
        part.cells.values = arena_mirror(&work->memory, cells.values, cells.entries, sizeof(float));
    } else {
        int32_t *both = arena_take(&job->sides->pinned, cells.entries, ENTRY_BYTES);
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

/* The costliest way that a shape can be cut: each part as large as it may be, and the first with all rows. */
static void plan_parts(opening *job, sparsum_axis axis, const csr *shape)
{
    int64_t most = larger(smaller(job->part_entries, job->work->context->block_entries), shape->columns);
    for (int64_t done = 0; done == 0 || done < shape->entries; done += most)
        add_part(job, axis,
                 place_block(job, (block){.rows = done ? 1 : shape->rows,
                                          .columns = shape->columns,
                                          .entries = (int32_t)smaller(most, shape->entries - done)}));
}

/* Of a matrix whose rows count from `first_row`. */
static void add_parts(opening *job, sparsum_axis axis, const csr *matrix, int32_t first_row)
{
    sparsum_context *context = job->work->context;
    if (context->planning)
        plan_parts(job, axis, matrix);
    block_iterator blocks = blocks_of(context, matrix, INT32_MAX, job->part_entries);
    for (block next; blocks.next_row < matrix->rows && context_goes_on(context, "preparing", -1) &&
                     blocks_next(&blocks, &next, context->error) == SPARSUM_OK;) {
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
    const csr *own = &share->own;
    csr *turned = &sides->transposed;
    bool whole = job->use->whole_columns;
    bool exchanges = whole && context->ranks > 1;
    if (IS_GPU(work->memory.space) && !context->streaming && own->entries <= context->block_entries &&
        !exchanges) {
        block rows = {.rows = own->rows, .columns = own->columns, .entries = (int32_t)own->entries};
        side_part part = {0};
        block_transpose_cuda(&work->memory, context_ok(context) ? &sides->parts[SPARSUM_ROWS]->cells : &rows,
                             &part.cells);
        add_part(job, SPARSUM_COLUMNS, part);
        return;
    }
    if (context->planning) {
        plan_bytes(context, ON_HOST,
                   (double)own->entries * ENTRY_BYTES * (1 + exchanges) + 12.0 * own->columns);
        plan_parts(job, SPARSUM_COLUMNS,
                   &(csr){.rows = own->columns, .columns = own->rows, .entries = own->entries});
    }
    csr_transpose(context, own, whole ? share->first : 0, turned);
    turned->columns = whole ? share->all_rows : own->rows;
    if (!context_goes_on(context, "preparing", -1) ||
        (whole && csr_redistribute(context, turned, NULL, &sides->bounds[SPARSUM_COLUMNS]) != SPARSUM_OK))
        return;
    const int64_t *bounds = sides->bounds[SPARSUM_COLUMNS].at + (whole ? context->rank : 0);
    csr kept = *turned;
    kept.offsets += bounds[0];
    kept.rows = (int32_t)(bounds[1] - bounds[0]);
    add_parts(job, SPARSUM_COLUMNS, &kept, (int32_t)bounds[0]);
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
    if (use->least_parts > 1)
        job.part_entries = smaller(job.part_entries, share->own.entries / use->least_parts + 1);
    add_parts(&job, SPARSUM_ROWS, &share->own, use->whole_columns ? share->first : 0);
    if (use->by_column)
        add_columns(&job, share);
    for (int turn = 0; turn < 2 && streaming; turn++)
        sides->buffers[turn] = arena_take(&work->memory, sides->most_entries, ENTRY_BYTES);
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
    gpu_copy_beside(work->context, sides->buffers[sides->turn], part->cells.indices,
                    (size_t)part->cells.entries * ENTRY_BYTES);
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
    gpu_await_copies(work->context);
    send(work, sides, next_streamed(sides, axis, index));
    return part;
}
