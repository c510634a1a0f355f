/* The CPU's steps. In the sparse passes a row's components lie across the lanes; in the subproblems,
 * rows do. Sums over rows are made in parts that depend on the rows alone, and added in order. */
#include "nmf/formulas.h"
#include "runtime/simd.h"

enum { PARTS = 64, THREAD_WORK = 1 << 18, GROUP = 4 };

ALWAYS_INLINE floats at_least(floats value, float least)
{
    integers above = value > least;
    return (floats)((above & (integers)value) | (~above & (integers)((floats){0} + least)));
}

#define EVENS(at) 2 * (at), 2 * (at) + 2, 2 * (at) + 4, 2 * (at) + 6
#define ODDS(at) 2 * (at) + 1, 2 * (at) + 3, 2 * (at) + 5, 2 * (at) + 7

/* Lane l gets the sum of vector l. Spoils the vectors. */
ALWAYS_INLINE floats lane_sums(floats vectors[LANES])
{
#pragma GCC unroll 4
    for (int count = LANES / 2; count > 0; count /= 2)
#pragma GCC unroll 8
        for (int64_t at = 0; at < count; at++)
            vectors[at] = SHUFFLE(vectors[2 * at], vectors[2 * at + 1], EACH_QUAD(EVENS)) +
                          SHUFFLE(vectors[2 * at], vectors[2 * at + 1], EACH_QUAD(ODDS));
    return vectors[0];
}

static int32_t part_start(int32_t count, int64_t part, int32_t unit)
{
    return (int32_t)smaller(divide_up(count, unit) * part / PARTS * unit, count);
}

/* The subproblems of LANES rows. */
typedef struct tile {
    const float *gram;  /* with l2 on its diagonal */
    const float *rates; /* each component's step size */
    floats values[MOST_STRIDE], targets[MOST_STRIDE];
    floats earlier[MOST_STRIDE], slopes[MOST_STRIDE];
} tile;

/* Of GROUP components from `first` on, which share the loads of the values. */
ALWAYS_INLINE void find_slopes(const least_squares *job, const tile *own, int64_t first, floats slopes[GROUP])
{
    const float *lines = own->gram + first * job->stride;
    floats sums[GROUP][2] = {0};
    for (int64_t other = 0; other < job->rank; other += 2) {
#pragma GCC unroll 8
        for (int64_t at = 0; at < 2LL * GROUP; at++)
            sums[at / 2][at % 2] +=
                own->values[other + at % 2] * lines[at / 2 * job->stride + other + at % 2];
    }
#pragma GCC unroll 4
    for (int at = 0; at < GROUP; at++)
        slopes[at] = sums[at][0] + sums[at][1] - own->targets[first + at];
}

/* HALS (Cichocki and Phan, 2009): each component in turn gets its best value. */
static void sweep(const least_squares *job, tile *own)
{
    for (int32_t step = 0; step < job->steps; step++) {
        floats change = {0};
        floats size = {0};
        for (int64_t first = 0; first < job->rank; first += GROUP) {
            floats slopes[GROUP];
            find_slopes(job, own, first, slopes);
#pragma GCC unroll 4
            for (int64_t at = 0; at < smaller(GROUP, job->rank - first); at++) {
                const float *line = own->gram + (first + at) * job->stride + first;
                floats old = own->values[first + at];
                floats now = own->values[first + at] = at_least(old - slopes[at] * own->rates[first + at], 0);
                for (int64_t later = at + 1; later < GROUP; later++)
                    slopes[later] += (now - old) * line[later];
                change += (now - old) * (now - old) * line[at];
                size += now * now * line[at];
            }
        }
        if (!simd_above(change - size * (job->settled * job->settled), 0))
            break;
    }
}

/* Projected gradient steps with Nesterov's momentum. Returns the first gradient's squared norm. */
static double descend(const least_squares *job, tile *own)
{
    floats norm = {0};
    memcpy(own->earlier, own->values, (size_t)job->rank * sizeof(floats));
    for (int32_t step = 0; step < job->steps; step++) {
        float momentum = step_momentum(job, step);
        for (int32_t at = 0; at < job->rank; at += GROUP)
            find_slopes(job, own, at, own->slopes + at);
        for (int32_t at = 0; at < job->rank; at++) {
            if (step == 0)
                norm += simd_where((own->values[at] > 0) | (own->slopes[at] < 0),
                                   own->slopes[at] * own->slopes[at]);
            floats now = at_least(own->values[at] - own->slopes[at] * own->rates[at], 0);
            own->values[at] = now + (now - own->earlier[at]) * momentum;
            own->earlier[at] = now;
        }
    }
    return simd_sum(norm);
}

/* Lanes beyond the rows, and components beyond the rank, are 0. */
ALWAYS_INLINE void load_tile(const least_squares *job, int64_t start, int64_t count, tile *own)
{
    integers present;
    for (int lane = 0; lane < LANES; lane++)
        present[lane] = lane < count ? -1 : 0;
    for (int32_t at = 0; at < job->rank; at += GROUP) {
        simd_load_columns(job->ahead + start + at, job->stride, count, own->values + at);
        simd_load_columns(job->products + start + at, job->stride, count, own->targets + at);
    }
    for (int32_t at = 0; at < job->rank; at++) {
        own->values[at] = simd_where(present, own->values[at]);
        own->targets[at] = simd_where(present, own->targets[at] - job->l1);
    }
    memset(own->values + job->rank, 0, (size_t)(job->stride - job->rank) * sizeof(floats));
}

/* Returns the rows' product with their right sides. */
ALWAYS_INLINE double store_tile(const least_squares *job, int64_t start, int64_t count, const tile *own)
{
    double fit = 0;
    for (int64_t first = 0; first < count; first += GROUP)
        for (int64_t place = 0; place < job->stride; place += LANES) {
            floats rows[GROUP];
            simd_load_columns((const float *)(own->values + place) + first, LANES, LANES, rows);
            for (int64_t row = 0; row < smaller(GROUP, count - first); row++) {
                int64_t to = start + (first + row) * job->stride + place;
                floats now = rows[row];
                fit += simd_sum(now * simd_load(job->products + to));
                simd_store(job->ahead + to,
                           at_least(now + (now - simd_load(job->plain + to)) * job->extrapolation, 0));
                simd_store(job->plain + to, now);
            }
        }
    return fit;
}

static void solve_tile(const least_squares *job, int64_t first, int64_t count, tile *own, step_sums *sums)
{
    load_tile(job, first * job->stride, count, own);
    if (job->gradient)
        sums->gradient += descend(job, own);
    else
        sweep(job, own);
    sums->fit += store_tile(job, first * job->stride, count, own);
}

static step_sums add_parts(const step_sums parts[PARTS])
{
    step_sums total = {0, 0};
    for (int part = 0; part < PARTS; part++)
        total = (step_sums){total.fit + parts[part].fit, total.gradient + parts[part].gradient};
    return total;
}

static void solve(nmf_problem *problem, const least_squares *job)
{
    const sparsum_context *context = problem->work.context;
    float *scratch = problem->work.matrix;
    int64_t stride = job->stride;
    step_sums parts[PARTS];
    for (int64_t line = 0; line < stride; line++) {
        scratch[line] = step_rate(job, line);
        for (int64_t place = 0; place < stride; place++)
            scratch[(line + 1) * stride + place] = penalized_gram(job, line, place);
    }
    PARALLEL_FOR(context_threads(context, (int64_t)job->rows * job->stride * job->stride, THREAD_WORK),
                 schedule(dynamic))
    for (int part = 0; part < PARTS; part++) {
        unsigned mode = simd_flush_denormals();
        tile own;
        own.gram = scratch + job->stride;
        own.rates = scratch;
        step_sums sums = {0, 0};
        int32_t end = part_start(job->rows, part + 1, LANES);
        for (int64_t first = part_start(job->rows, part, LANES); first < end && !context_cancelled(context);
             first += LANES)
            solve_tile(job, first, smaller(LANES, end - first), &own, &sums);
        parts[part] = sums;
        simd_restore_mode(mode);
    }
    *job->sums = add_parts(parts);
    for (int32_t at = 0; at < job->gram_count; at++)
        dense_gram(&problem->work, (factor_rows){at ? job->plain : job->ahead, job->rows, job->stride}, false,
                   job->grams + at * stride * stride);
}

/* Of positive numbers, to about 1e-7: the exponent, and the series of atanh around 1. */
ALWAYS_INLINE floats logarithms(floats value)
{
    const int32_t root_of_half = 0x3f3504f3;
    integers exponent = ((integers)value - root_of_half) >> 23;
    floats rest = (floats)((integers)value - exponent * (1 << 23));
    floats ratio = (rest - 1) / (rest + 1);
    floats square = ratio * ratio;
    return __builtin_convertvector(exponent, floats) * 0.69314718F +
           ratio * (2 + square * (2.0F / 3 + square * (2.0F / 5 + square * (2.0F / 7))));
}

/* One pass over the row's entries, LANES at a time, for their predictions, ratios and sums. */
ALWAYS_INLINE double update_row(const divergence *job, const block *side, const floats *totals,
                                int32_t vectors, int64_t row, bool measured)
{
    const float least = LEAST_SHARE;
    floats *own = (floats *)job->own + row * vectors;
    floats sums[MOST_STRIDE / LANES];
    double fit = 0;
    for (int32_t vector = 0; vector < vectors; vector++)
        sums[vector] = (floats){0};
    for (int64_t first = side->offsets[row], end = side->offsets[row + 1]; first < end; first += LANES) {
        integers indices = {0};
        floats values = {0};
        size_t bytes = (size_t)smaller(LANES, end - first) * sizeof(float);
        if (bytes == sizeof values) {
            memcpy(&indices, side->indices + first, sizeof indices);
            values = simd_load(side->values + first);
        } else {
            memcpy(&indices, side->indices + first, bytes);
            memcpy(&values, side->values + first, bytes);
        }
        const floats *others[LANES];
        floats products[LANES];
#pragma GCC unroll 16
        for (int lane = 0; lane < LANES; lane++) {
            others[lane] = (const floats *)job->other + (int64_t)indices[lane] * vectors;
            products[lane] = own[0] * others[lane][0];
            for (int32_t vector = 1; vector < vectors; vector++)
                products[lane] += own[vector] * others[lane][vector];
            if (first + LANES + lane < side->entries)
                __builtin_prefetch(job->other +
                                   (int64_t)side->indices[first + LANES + lane] * vectors * LANES);
        }
        floats predictions = at_least(lane_sums(products), least * least);
        fit += measured ? simd_sum(values * logarithms(predictions)) : 0;
        floats ratios = values / predictions;
        for (int32_t vector = 0; vector < vectors; vector++) {
            floats parts[2] = {0};
#pragma GCC unroll 16
            for (int lane = 0; lane < LANES; lane++)
                parts[lane % 2] += others[lane][vector] * ratios[lane];
            sums[vector] += parts[0] + parts[1];
        }
    }
    for (int32_t vector = 0; job->steps == 0 && vector < vectors; vector++)
        ((floats *)job->products)[row * vectors + vector] = sums[vector];
    for (int32_t vector = 0; job->steps > 0 && vector < vectors; vector++)
        for (int lane = 0; lane < LANES; lane++)
            own[vector][lane] =
                updated_share(job, own[vector][lane], sums[vector][lane], totals[vector][lane]);
    return fit;
}

static void update(nmf_problem *problem, const side_part *taken, const divergence *job)
{
    const sparsum_context *context = problem->work.context;
    const block *side = &taken->cells;
    floats totals[MOST_STRIDE / LANES] = {0};
    for (int32_t at = 0; at < job->stride; at++)
        totals[at / LANES][at % LANES] = (float)job->totals[at];
    step_sums parts[PARTS];
    int32_t vectors = job->stride / LANES;
    PARALLEL_FOR(context_threads(context, (int64_t)side->entries * job->stride, THREAD_WORK),
                 schedule(dynamic))
    for (int part = 0; part < PARTS; part++) {
        unsigned mode = simd_flush_denormals();
        double fit = 0;
        for (int32_t row = part_start(side->rows, part, 1); row < part_start(side->rows, part + 1, 1); row++)
            for (int32_t step = 0; step < larger(job->steps, 1) && !context_cancelled(context); step++) {
                bool measured = job->sums && step == 0;
                fit += vectors == 1   ? update_row(job, side, totals, 1, row, measured)
                       : vectors == 2 ? update_row(job, side, totals, 2, row, measured)
                                      : update_row(job, side, totals, vectors, row, measured);
            }
        parts[part] = (step_sums){fit, 0};
        simd_restore_mode(mode);
    }
    if (job->sums)
        *job->sums = add_parts(parts);
}

static void apply(nmf_problem *problem, const divergence *job, int32_t rows)
{
    int64_t stride = job->stride;
    PARALLEL_FOR(context_threads(problem->work.context, rows * stride, THREAD_WORK))
    for (int64_t first = 0; first < rows * stride; first += stride)
        for (int64_t at = 0; at < stride; at++)
            job->own[first + at] =
                updated_share(job, job->own[first + at], job->products[first + at], (float)job->totals[at]);
}

static double product(const float *a, const float *b, int32_t count)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int32_t at = 0; at < count; at++)
        sum += (double)a[at] * b[at];
    return sum;
}

static entry_sums sum_entries(nmf_problem *problem, const side_part *taken, const entry_summing *job)
{
    const block *table = &taken->cells;
    int64_t stride = job->stride;
    entry_sums parts[PARTS];
    PARALLEL_FOR(context_threads(problem->work.context, table->entries * (stride + 1), THREAD_WORK),
                 schedule(dynamic))
    for (int64_t part = 0; part < PARTS; part++) {
        entry_sums sums = {0};
        for (int64_t row = table->rows * part / PARTS; row < table->rows * (part + 1) / PARTS; row++)
            for (int32_t at = table->offsets[row]; at < table->offsets[row + 1]; at++)
                add_entry(&sums, job, table->values[at],
                          job->factors[0]
                              ? job->scale * product(job->factors[0] + row * stride,
                                                     job->factors[1] + table->indices[at] * stride,
                                                     job->stride)
                              : table->values[at]);
        parts[part] = sums;
    }
    entry_sums total = {0};
    for (int part = 0; part < PARTS; part++)
        total = (entry_sums){total.values + parts[part].values, total.products + parts[part].products,
                             total.logarithms + parts[part].logarithms};
    return total;
}

const nmf_steps SIMD_NAME(nmf_steps) = {NULL, solve, update, apply, sum_entries};
