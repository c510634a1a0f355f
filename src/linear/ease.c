#include "linear/ease.h"

#include "base/memory.h"
#include "base/sets.h"
#include "base/top_list.h"
#include "dist/placement.h"
#include "kernels/algebra/cholesky.h"
#include "kernels/algebra/product.h"
#include "kernels/algebra/select.h"
#include "linear/weights.h"

enum { THREAD_ENTRIES = 1 << 16, STRIPES = 8 };

/* The usual penalty is this many times |Z|^2 / sqrt(users x items), where the items are damped as the
 * penalties grow. It was within 2% of the best on four sets. */
static const double USUAL_PENALTY = 4;

typedef struct regression {
    sparsum_context *context;
    const interactions *data;
    const ease_request *request;
    arena host;
    csr damped;
    float *squares, *penalties; /* of each item: the diagonals of Z'Z and of the penalty */
    int32_t head;
    int32_t *members; /* the head's items, rising */
    int32_t *places;  /* of each item among those, from 1; or 0 */
    float middle;     /* degree in the head */
} regression;

static void find_penalties(regression *job)
{
    const csr *cells = &job->damped;
    job->squares = column_sums(job->context, cells, true);
    job->penalties = degree_powers(job->context, job->data, job->request->penalty_power);
    if (!job->penalties)
        return;
    double norm = 0;
    double filled[2] = {0, 0};
    for (int32_t user = 0; user < cells->rows; user++)
        filled[SPARSUM_ROWS] += csr_row_length(cells, user) > 0;
    for (int32_t item = 0; item < cells->columns; item++) {
        filled[SPARSUM_COLUMNS] += job->penalties[item] > 0;
        norm += job->penalties[item] > 0 ? job->squares[item] / job->penalties[item] : 0;
    }
    for (int32_t item = 0; item < cells->columns; item++)
        job->penalties[item] *=
            (float)(job->request->penalty * USUAL_PENALTY * norm / sqrt(filled[0] * filled[1]));
}

static void choose_head(regression *job)
{
    int32_t items = job->damped.columns;
    int32_t most = (int32_t)smaller(job->request->head, items);
    uint64_t *best = arena_take(&job->host, most, sizeof *best);
    job->members = arena_take(&job->host, most, sizeof *job->members);
    job->places = arena_take(&job->host, items, sizeof *job->places);
    if (!job->places)
        return;
    for (int32_t item = 0; item < items; item++)
        if (job->data->degrees[item] > 0)
            top_offer(best, most, top_key(job->data->degrees[item], item));
    top_sort(best, most);
    for (; job->head < most && best[job->head]; job->head++)
        job->members[job->head] = top_index(best[job->head]);
    job->middle = top_score(best[job->head / 2]);
    sort_members(job->members, job->head);
    for (int32_t place = 0; place < job->head; place++)
        job->places[job->members[place]] = place + 1;
}

/* The head's columns of Z, above a row for each of them that adds its penalty to the Gram matrix. */
static block gather_head(const regression *job, arena *host)
{
    const csr *cells = &job->damped;
    int32_t *offsets = arena_take(host, (int64_t)cells->rows + job->head + 1, sizeof *offsets);
    if (!offsets)
        return (block){0};
    int threads = context_threads(job->context, cells->entries, THREAD_ENTRIES);
    PARALLEL_FOR(threads, schedule(dynamic, 1024))
    for (int32_t user = 0; user < cells->rows; user++)
        for (int64_t at = cells->offsets[user]; at < cells->offsets[user + 1]; at++)
            offsets[user + 1] += job->places[cells->indices[at]] > 0;
    int32_t rows = cells->rows + job->head;
    for (int32_t row = 0; row < rows; row++)
        offsets[row + 1] += offsets[row] + (row >= cells->rows);
    int32_t *indices = arena_take(host, offsets[rows], sizeof *indices);
    float *values = arena_take(host, offsets[rows], sizeof *values);
    PARALLEL_FOR(threads, schedule(dynamic, 1024))
    for (int32_t user = 0; user < (values ? cells->rows : 0); user++)
        for (int64_t at = cells->offsets[user], to = offsets[user]; at < cells->offsets[user + 1]; at++)
            if (job->places[cells->indices[at]]) {
                indices[to] = job->places[cells->indices[at]] - 1;
                values[to++] = cells->values[at];
            }
    for (int32_t place = 0; values && place < job->head; place++) {
        indices[offsets[cells->rows + place]] = place;
        values[offsets[cells->rows + place]] = sqrtf(job->penalties[job->members[place]]);
    }
    return (block){0, rows, 0, job->head, offsets[rows], offsets, indices, values};
}

/* How many of the rows and entries go to the device at once. */
static int64_t count_fitting(sparsum_context *context)
{
    enum { ROW_AND_ENTRY_BYTES = 40, SORT_BYTES = 2 << 20, FEWEST = 1 << 12 };
    if (context->space == ON_HOST)
        return INT32_MAX;
    double room = fmin(device_budget(context) - context->held[ON_GPU], device_free_share(context));
    return larger((int64_t)((room - SORT_BYTES) / ROW_AND_ENTRY_BYTES), FEWEST);
}

static void find_gram(const regression *job, dense_view gram)
{
    sparsum_context *context = job->context;
    arena host = arena_in(context, ON_HOST);
    arena device = arena_in(context, context->space);
    block all = gather_head(job, &host);
    int64_t most = count_fitting(context);
    for (int32_t first = 0; first < all.rows && context_ok(context);) {
        block rows = block_slice(&host, &all, first, most, most);
        block columns = {0};
        first += rows.rows;
        rows = block_mirror(&device, &rows);
        (IS_GPU(device.space) ? block_transpose_cuda : block_transpose)(&device, &rows, &columns);
        product_sparse(context, device.space, view_lower(gram), &columns, &rows);
        arena_release(&device);
    }
    arena_release(&host);
}

/* The scale of each column, -1 / P_jj. */
static const float *find_scales(regression *job, arena *device, dense_view factor, float *scratch)
{
    float *scales = arena_take(&job->host, job->head, sizeof *scales);
    int64_t most = smaller(EASE_STRIPE, job->head);
    float *square = arena_take(&job->host, most * most, sizeof *square);
    for (int64_t first = 0; first < job->head && context_ok(job->context); first += most) {
        int64_t rows = smaller(most, job->head - first);
        dense_view stripe = view_part(factor, first, 0, rows, job->head);
        product_dense(job->context, device->space,
                      &(dense_product){view_lower(view_of(scratch, rows, rows)), stripe,
                                       view_transposed(stripe), 1, false});
        arena_fetch(device, square, scratch, (size_t)(rows * rows) * sizeof *square);
        for (int64_t row = 0; row < rows && context_ok(job->context); row++)
            scales[first + row] = -1 / square[row * (rows + 1)];
    }
    return arena_mirror(device, scales, job->head, sizeof *scales);
}

/* P = Y Y', a stripe of rows at a time. `columns` and `values` get `kept` places for each row. */
static void select_weights(regression *job, arena *device, dense_view factor, int64_t kept, int32_t *columns,
                           float *values)
{
    int64_t head = job->head;
    int64_t most = smaller(larger(head / STRIPES / EASE_STRIPE, 1) * EASE_STRIPE, head);
    float *scratch = arena_take(device, most * head, sizeof *scratch);
    int32_t *numbers = arena_take(&job->host, head + 1, sizeof *numbers);
    for (int32_t at = 0; numbers && at <= head; at++)
        numbers[at] = at;
    const int32_t *diagonal = arena_mirror(device, numbers, head + 1, sizeof *numbers);
    selection chosen = {.scales = find_scales(job, device, factor, scratch),
                        .shifts = arena_take_zeros(device, head, sizeof(float)),
                        .by_size = true,
                        .count = (int32_t)kept,
                        .columns = arena_take(device, most * kept, sizeof(int32_t)),
                        .values = arena_take(device, most * kept, sizeof(float))};
    for (int64_t first = 0;
         first < head && context_goes_on(job->context, "inverting", (double)first / (double)head);
         first += most) {
        int64_t rows = smaller(most, head - first);
        chosen.numbers = view_of(scratch, rows, head);
        chosen.hidden = (block){.offsets = diagonal, .indices = diagonal + first};
        product_dense(job->context, device->space,
                      &(dense_product){chosen.numbers, view_part(factor, first, 0, rows, head),
                                       view_transposed(factor), 1, false});
        select_largest(job->context, device->space, &chosen);
        arena_fetch(device, columns + first * kept, chosen.columns, (size_t)(rows * kept) * sizeof *columns);
        arena_fetch(device, values + first * kept, chosen.values, (size_t)(rows * kept) * sizeof *values);
    }
}

static csr solve_head(regression *job)
{
    sparsum_context *context = job->context;
    int64_t head = job->head;
    int64_t kept = smaller(job->request->kept, head);
    int32_t items = job->damped.columns;
    csr exact = {items,
                 items,
                 0,
                 memory_new(items + 1LL, sizeof(int64_t), context->error),
                 memory_new(head * kept, sizeof(int32_t), context->error),
                 memory_new(head * kept, sizeof(float), context->error),
                 .on_gpu = NULL};
    arena device = arena_in(context, context->space);
    dense_view square = view_of(arena_take_zeros(&device, head * head, sizeof(float)), head, head);
    find_gram(job, square);
    context_progress(context, "inverting", -1);
    cholesky_invert(context, device.space, square);
    select_weights(job, &device, view_upper(square), kept, exact.indices, exact.values);
    arena_release(&device);
    for (int32_t item = 0; context_ok(context) && item < items; exact.offsets[++item] = exact.entries)
        for (int64_t end = job->places[item] * kept, at = end - kept;
             end && at < end && exact.indices[at] >= 0; at++) {
            exact.indices[exact.entries] = job->members[exact.indices[at]];
            exact.values[exact.entries++] = exact.values[at];
        }
    return exact;
}

static void add_tail(regression *job, csr *weights)
{
    csr tail = *job->request->neighbors;
    const float *products = tail.values;
    const float *degrees = job->data->degrees;
    tail.values = arena_take(&job->host, tail.entries, sizeof *tail.values);
    double(*sums)[2] =
        arena_take(&job->host, tail.rows, sizeof *sums); /* of term x exact weight, and of term^2 */
    if (!sums)
        return;
    PARALLEL_FOR(context_threads(job->context, tail.entries, THREAD_ENTRIES), schedule(dynamic, 64))
    for (int32_t from = 0; from < tail.rows; from++)
        for (int64_t at = tail.offsets[from], exact = weights->offsets[from]; at < tail.offsets[from + 1];
             at++) {
            int32_t to = tail.indices[at];
            double term = products[at] * sqrtf(degrees[from] * degrees[to]) /
                          (job->squares[from] + job->penalties[from]);
            while (exact < weights->offsets[from + 1] && weights->indices[exact] < to)
                exact++;
            if (!job->places[from] || !job->places[to]) {
                tail.values[at] = (float)term;
            } else if (fminf(degrees[from], degrees[to]) <= job->middle) {
                sums[from][0] += exact < weights->offsets[from + 1] && weights->indices[exact] == to
                                     ? term * weights->values[exact]
                                     : 0;
                sums[from][1] += term * term;
            }
        }
    double agreement = 0;
    double squares = 0;
    for (int32_t from = 0; from < tail.rows; from++) {
        agreement += sums[from][0];
        squares += sums[from][1];
    }
    sparse_add(job->context, weights, &tail,
               (scaling){.factor = agreement > 0 ? (float)fmin(agreement / squares, 1) : 1});
}

csr ease_fit(sparsum_context *context, const interactions *data, const ease_request *request)
{
    regression job = {.context = context,
                      .data = data,
                      .request = request,
                      .host = arena_in(context, ON_HOST),
                      .damped = interactions_damped(context, data, EASE_DAMPING, 0)};
    find_penalties(&job);
    choose_head(&job);
    csr weights = context_ok(context) ? solve_head(&job) : (csr){0};
    if (context_ok(context) && request->neighbors)
        add_tail(&job, &weights);
    csr_release(&job.damped);
    memory_free(job.squares);
    memory_free(job.penalties);
    arena_release(&job.host);
    return weights;
}
