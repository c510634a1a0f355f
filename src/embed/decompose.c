#include "embed/decompose.h"

#include <stdio.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "dist/thread_ranks.h"
#include "embed/scores.h"
#include "kernels/algebra/svd.h"
#include "kernels/eigen.h"
#include "table/passes.h"

enum {
    ROUGH_ROUNDS = 4,
    USUAL_ROUNDS = 12,
    MOST_ROUNDS = 100,
    SPARE_VECTORS = 10,
    WIDTH_STEP = 16,
    MOST_EXACT_COLUMNS = 512,
    THREAD_FLOATS = 1 << 16
};

/* Of a singular value. */
static const double TOLERANCE = 0.003;

/* Of the sum of squares: float32 knows nothing of a smaller component. */
static const double NOISE = 1e-11;

/* The same for float64; and the share under which float32 is no longer within the tolerance. */
static const double EXACT_NOISE = 1e-14;
static const double FAINT = 1e-8;

/* A matrix as a device multiplies it: (cells - the means of full columns) / scale. */
typedef struct prepared {
    sparsum_context *context;
    const char *name;
    csr cells;
    double *means; /* what is still to be subtracted from each column, on the matrix's own scale */
    double scale;
    double squares; /* of the cells less the means, on the new scale */
    int32_t rank, width;
    bool both_sides, center, rough;
    const embedding *found;

    /* Each rank has its own. */
    workspace work;
    sparse_table table;
} prepared;

/* Subtracting a large mean after a product would lose the digits that matter. A column without gaps loses it
 * before. */
static void center_full_columns(prepared *job)
{
    csr *cells = &job->cells;
    int32_t *counts = memory_new(cells->columns, sizeof *counts, job->context->error);
    double *shifts = memory_new(cells->columns, sizeof *shifts, job->context->error);
    bool any = false;
    csr_count(job->context, cells, SPARSUM_COLUMNS, counts);
    for (int32_t column = 0; context_ok(job->context) && column < cells->columns; column++) {
        shifts[column] = counts[column] == cells->rows ? job->means[column] : 0;
        job->means[column] -= shifts[column];
        any |= shifts[column] != 0;
    }
    if (IS_BORROWED(cells) && any)
        shift_values_cuda(cells, shifts, 1);
    float *values =
        any && !cells->on_gpu ? memory_new(cells->entries, sizeof *values, job->context->error) : NULL;
    if (values) {
        PARALLEL_FOR(context_threads(job->context, cells->entries, THREAD_FLOATS))
        for (int64_t at = 0; at < cells->entries; at++)
            values[at] = nearest_float(cells->values[at] - shifts[cells->indices[at]]);
        memory_free(cells->values);
        cells->values = values;
    }
    memory_free(shifts);
    memory_free(counts);
}

/* `means` may be NULL. Release the job in any case. */
static void prepare_cells(prepared *job, const csr *cells, const float *means)
{
    job->cells = csr_share(cells);
    job->means = memory_new(cells->columns, sizeof *job->means, job->context->error);
    for (int32_t column = 0; job->means && means && column < cells->columns; column++)
        job->means[column] = means[column];
    if (means)
        center_full_columns(job);
    if (!context_ok(job->context) || cells->entries == 0)
        return;
    value_statistics found;
    csr_all_statistics(job->context, &job->cells, &found);
    job->scale = ldexp(1, csr_scale(job->context, &job->cells, fmaxf(found.highest, -found.lowest)));
    job->squares = (double)cells->entries * (found.variance + found.mean * found.mean);
    for (int32_t column = 0; column < cells->columns; column++)
        job->squares -= cells->rows * job->means[column] * job->means[column];
    job->squares /= job->scale * job->scale;
}

embedding embedding_take(arena *host, int32_t rows, int32_t columns, int32_t rank)
{
    return (embedding){rank,
                       arena_take(host, (int64_t)rows * rank, sizeof(float)),
                       arena_take(host, (int64_t)columns * rank, sizeof(float)),
                       arena_take(host, columns, sizeof(float)),
                       arena_take(host, rank, sizeof(float)),
                       arena_take(host, rank, sizeof(float))};
}

static void open_device(sparsum_context *context, prepared *job)
{
    const csr *cells = &job->cells;
    int32_t widest = job->width + job->center;
    job->table = (sparse_table){0};
    share_rows(context, cells, &job->table.share);
    job->work = workspace_open(context, context->space, larger(job->table.share.own.rows, cells->columns),
                               dense_stride(context, context->space, widest));
    sparse_open(&job->work, widest, widest, job->both_sides, &job->table);
}

static void release(prepared *job)
{
    csr_release(&job->cells);
    memory_free(job->means);
}

static void fetch(prepared *job, arena *device, factor_rows rows, float *to)
{
    float *scratch =
        device->space == ON_GPU ? arena_take(device, (int64_t)rows.count * job->rank, sizeof *scratch) : NULL;
    dense_fetch(&job->work, rows, job->rank, scratch, to);
}

/* From V S to V, with the sign that makes each component's largest number positive. */
static void finish_axes(const prepared *job, const singular_vectors *vectors, const embedding *found)
{
    int64_t rank = found->rank;
    float largest[MOST_STRIDE] = {0};
    for (int64_t column = 0; column < job->cells.columns; column++)
        for (int64_t at = 0; at < vectors->count; at++)
            largest[at] = fabsf(found->axes[column * rank + at]) > fabsf(largest[at]) * 1.001F
                              ? found->axes[column * rank + at]
                              : largest[at];
    for (int64_t at = 0; at < vectors->count; at++) {
        found->singular_values[at] = nearest_float(sqrt(vectors->squares[at]) * job->scale);
        found->shares[at] = (float)fmin(vectors->squares[at] / job->squares, 1);
        largest[at] = copysignf((float)(1 / sqrt(vectors->squares[at])), largest[at]);
    }
    for (int64_t column = 0; column < job->cells.columns; column++)
        for (int64_t at = 0; at < rank; at++)
            found->axes[column * rank + at] =
                at < vectors->count ? found->axes[column * rank + at] * largest[at] + 0.0F : 0;
}

/* Columns of very different sizes leave components too faint for float32. This finds V S in float64, from the
 * Gram matrix. */
static void find_faint_axes(prepared *job, singular_vectors *vectors, float *found)
{
    arena host = arena_in(job->context, ON_HOST);
    csr on_host = job->cells;
    const csr *cells = &on_host;
    if (cells->on_gpu) {
        on_host.indices =
            arena_on_host(&host, cells->on_gpu, cells->indices, cells->entries, sizeof(int32_t));
        on_host.values = arena_on_host(&host, cells->on_gpu, cells->values, cells->entries, sizeof(float));
    }
    int64_t size = cells->columns;
    double *gram = arena_take(&host, size * size, sizeof *gram);
    double *axes = arena_take(&host, size * size, sizeof *axes);
    double *values = arena_take(&host, size, sizeof *values);
    for (int32_t row = 0; values && row < cells->rows && !context_cancelled(job->context); row++)
        for (int64_t at = cells->offsets[row]; at < cells->offsets[row + 1]; at++)
            for (int64_t other = cells->offsets[row]; other < cells->offsets[row + 1]; other++)
                gram[cells->indices[at] * size + cells->indices[other]] +=
                    (double)cells->values[at] * cells->values[other];
    /* Means that were rounded to float32 would leave a component of their own. */
    double *sums = arena_take(&host, size, sizeof *sums);
    for (int64_t at = 0; sums && job->center && at < cells->entries; at++)
        sums[cells->indices[at]] += cells->values[at];
    for (int64_t at = 0; sums && at < size * size; at++)
        gram[at] -= sums[at / size] * sums[at % size] / cells->rows;
    if (sums && context_check(job->context) == SPARSUM_OK)
        eigen_solve(&job->work, gram, (int32_t)size, size, values, axes);
    for (vectors->count = 0; values && sums && vectors->count < job->rank; vectors->count++) {
        int64_t best = 0;
        for (int64_t at = 1; at < size; at++)
            best = values[at] > values[best] ? at : best;
        if (values[best] <= EXACT_NOISE * job->squares)
            break;
        for (int64_t column = 0; column < size; column++)
            found[column * job->rank + vectors->count] =
                (float)(axes[best * size + column] * sqrt(values[best]));
        vectors->squares[vectors->count] = values[best];
        values[best] = 0;
    }
    arena_release(&host);
}

static void find_axes(prepared *job, const embedding *found)
{
    sparsum_context *context = job->work.context;
    arena device = arena_in(context, context->space);
    singular_vectors vectors;
    svd_find(&device, &job->table,
             &(svd_request){job->rank, job->width, job->rough ? ROUGH_ROUNDS : MOST_ROUNDS,
                            NOISE * job->squares, .center = job->center, .tolerance = TOLERANCE},
             &vectors);
    fetch(job, &device, vectors.sides[SPARSUM_COLUMNS], found->axes);
    if (context_ok(context) && !job->rough && job->cells.columns <= MOST_EXACT_COLUMNS &&
        (vectors.count < job->rank || vectors.squares[job->rank - 1] < FAINT * job->squares))
        find_faint_axes(job, &vectors, found->axes);
    if (context_ok(context))
        finish_axes(job, &vectors, found);
    arena_release(&device);
}

static void finish_scores(const prepared *job, const embedding *known)
{
    int64_t rank = known->rank;
    double shifts[MOST_STRIDE] = {0};
    for (int64_t column = 0; column < job->cells.columns; column++)
        for (int64_t at = 0; job->means[column] != 0 && at < rank; at++)
            shifts[at] += job->means[column] * known->axes[column * rank + at];
    int fits = 1;
    if (IS_BORROWED(&job->cells)) {
        fits = finish_scores_cuda(job->context, (factor_rows){known->scores, job->cells.rows, known->rank},
                                  job->scale, shifts);
    } else {
        PARALLEL_FOR(context_threads(job->context, job->cells.rows * rank, THREAD_FLOATS), reduction(& : fits))
        for (int64_t row = 0; row < job->cells.rows; row++)
            for (int64_t at = 0; at < rank; at++)
                fits &= finish_score(known->scores + row * rank + at, job->scale, shifts[at]);
    }
    if (!fits)
        error_set(job->context->error, SPARSUM_BAD_DATA, job->name, 0,
                  "the scores are more than float32 holds; scale the values down");
}

static void find_scores(prepared *job, const embedding *known)
{
    sparsum_context *context = job->work.context;
    arena device = arena_in(context, context->space);
    arena host = arena_in(context, ON_HOST);
    int64_t columns = job->cells.columns;
    int32_t stride = dense_stride(context, context->space, job->rank);
    float *padded = arena_take(&host, columns * stride, sizeof *padded);
    for (int64_t column = 0; padded && column < columns; column++)
        memcpy(padded + column * stride, known->axes + column * job->rank,
               (size_t)job->rank * sizeof *padded);
    const float *axes = arena_mirror(&device, padded, columns * stride, sizeof *padded);
    const row_share *share = &job->table.share;
    factor_rows scores = {arena_take(&device, (int64_t)share->own.rows * stride, sizeof(float)),
                          share->own.rows, stride};
    if (context_ok(context))
        sparse_multiply(&job->table, SPARSUM_ROWS, axes, stride, scores.values);
    fetch(job, &device, scores,
          context_ok(context) ? known->scores + (int64_t)share->first * job->rank : NULL);
    comm_allgatherv(context, ON_HOST, known->scores, &share->bounds, (size_t)job->rank * sizeof(float));
    if (context_ok(context))
        finish_scores(job, known);
    arena_release(&host);
    arena_release(&device);
}

/* One rank's work, on its own rows. A GPU's thread has its own copy of the results. */
static sparsum_status work_on_share(sparsum_context *member, void *data)
{
    prepared job = *(const prepared *)data;
    job.context = member;
    arena host = arena_in(member, ON_HOST);
    embedding found = *job.found;
    if (member->is_helper)
        found = embedding_take(&host, job.cells.rows, job.cells.columns, job.rank);
    open_device(member, &job);
    if (job.both_sides)
        find_axes(&job, &found);
    find_scores(&job, &found);
    sparse_release(&job.table);
    arena_release(&job.work.memory);
    arena_release(&host);
    return context_status(member);
}

static bool shares_work(const prepared *job)
{
    return job->both_sides && job->cells.rows >= job_ranks(job->context);
}

static void plan(sparsum_context *context, const void *data)
{
    prepared job = *(const prepared *)data;
    job.cells = (csr){.rows = job.cells.rows, .columns = job.cells.columns, .entries = job.cells.entries};
    job.found = &(embedding){0};
    context->ranks = shares_work(&job) ? context->ranks : 1;
    plan_bytes(context, ON_HOST,
               4.0 * job.rank * (context->comm ? 1 : context->ranks) *
                   ((double)job.cells.rows + job.cells.columns));
    work_on_share(context, &job);
}

static void run(prepared *job)
{
    sparsum_context *context = job->context;
    if (shares_work(job)) {
        run_on_ranks(context, work_on_share, job);
        return;
    }
    int32_t ranks = comm_leave(context);
    work_on_share(context, job);
    comm_rejoin(context, ranks);
    comm_broadcast(context, 0, ON_HOST, job->found->scores,
                   (size_t)job->cells.rows * (size_t)job->rank * sizeof(float));
}

static sparsum_status choose_device(prepared *job, int32_t products)
{
    const csr *cells = &job->cells;
    char what[512];
    snprintf(what, sizeof what, "embedding %s vectors at rank %d", phrase_count(cells->rows).text, job->rank);
    double work = (double)cells->entries + (double)job->width * ((double)cells->rows + cells->columns) / 2;
    return device_choose(job->context,
                         &(job_needs){what, "lower " OPT(rank), 2e-10 * products * job->width * work, plan,
                                                         job, !cells->on_gpu});
}

/* A fixed number of parts, so that the threads don't change the sums. */
static void find_means(sparsum_context *context, const csr *cells, float *means)
{
    enum { MOST_SUMS = 32 };
    int64_t columns = cells->columns;
    int64_t parts =
        cells->on_gpu ? 1 : larger(smaller(cells->entries / (4 * columns + THREAD_FLOATS), MOST_SUMS), 1);
    double *sums = memory_new(parts * columns, sizeof *sums, context->error);
    if (!sums)
        return;
    if (IS_BORROWED(cells)) {
        sum_columns_cuda(context, cells, sums);
    } else {
        PARALLEL_FOR(context_threads(context, parts, 1))
        for (int64_t part = 0; part < parts; part++)
            for (int64_t at = cells->entries * part / parts, end = cells->entries * (part + 1) / parts;
                 at < end; at++)
                sums[part * columns + cells->indices[at]] += cells->values[at];
    }
    for (int64_t at = parts * columns - 1; at >= columns; at--)
        sums[at - columns] += sums[at];
    for (int64_t column = 0; column < columns; column++)
        means[column] = nearest_float(sums[column] / cells->rows);
    memory_free(sums);
}

/* Spare vectors make the last components converge sooner, and those up to a whole step cost next to nothing.
 */
static int32_t width_for(const decomposition *asked, int32_t rank)
{
    int64_t wanted = rank + asked->center + larger(SPARE_VECTORS, asked->rough ? 0 : rank / 4);
    int64_t width = smaller(divide_up(wanted, WIDTH_STEP) * WIDTH_STEP, MOST_STRIDE) - asked->center;
    return (int32_t)smaller(width, smaller(asked->cells->rows, asked->cells->columns));
}

sparsum_status decompose(sparsum_context *context, const decomposition *asked, const embedding *found)
{
    prepared job = {context,
                    asked->name,
                    .scale = 1,
                    .rank = found->rank,
                    .width = width_for(asked, found->rank),
                    .both_sides = true,
                    .center = asked->center,
                    .rough = asked->rough,
                    .found = found};
    job.cells = *asked->cells;
    choose_device(&job, 2 * (asked->rough ? ROUGH_ROUNDS : USUAL_ROUNDS));
    if (asked->center)
        find_means(context, asked->cells, found->means);
    prepare_cells(&job, asked->cells, asked->center ? found->means : NULL);
    if (context_ok(context) && job.squares > 0)
        run(&job);
    release(&job);
    return context_status(context);
}

sparsum_status project_rows(sparsum_context *context, const char *name, const csr *cells,
                            const embedding *known)
{
    prepared job = {context, name, .scale = 1, .rank = known->rank, .width = known->rank, .found = known};
    prepare_cells(&job, cells, known->means);
    if (choose_device(&job, 1) == SPARSUM_OK)
        run(&job);
    release(&job);
    return context_status(context);
}
