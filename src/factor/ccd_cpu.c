/* CCD++'s steps on the CPU. The pass itself is in ccd_simd.c. */
#include "factor/ccd.h"

/* A fit has thousands of barriers, and on shared cores each can cost a time slice: small ones stay serial. */
enum { THREAD_ENTRIES = 1 << 17, THREAD_ROWS = 1 << 15, THREAD_TASKS = 8, AHEAD = 32 };

static void start_side(sparsum_context *context, const ccd_side *side)
{
    PARALLEL_FOR(context_threads(context, (int64_t)side->count * side->quads, THREAD_ROWS))
    for (int32_t row = 0; row < side->count; row++)
        for (int32_t factor = 0; factor < side->quads * QUAD; factor++)
            side->factors[ccd_place(side, row, factor)] = ccd_first_value(side, context->seed, row, factor);
}

/* The work before a slice, in steps: starting and ending a slice costs about as much as a few. */
static int64_t work_before(const ccd_panel *panel, int32_t slice)
{
    const int64_t steps_a_slice = 4;
    return panel->slices[slice].first_step + steps_a_slice * slice;
}

static int32_t first_slice_of(const ccd_panel *panel, int task, int tasks)
{
    int32_t begin = 0;
    int32_t end = panel->slice_count;
    if (task == tasks || end == 0)
        return end;
    for (int64_t work = work_before(panel, end - 1) * task / tasks; begin < end;) {
        int32_t middle = begin + (end - begin) / 2;
        if (work_before(panel, middle) < work)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

static void run_pass(sparsum_context *context, const ccd_panel *panel, const ccd_pass *pass)
{
    const ccd_kernel *kernel = SIMD_PICK(context->isa, ccd_kernel);
    int threads = context_threads(context, panel->entries, THREAD_ENTRIES);
    int tasks = threads * (int)larger(1, smaller(THREAD_TASKS, panel->entries / threads / THREAD_ENTRIES));
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int task = 0; task < tasks; task++)
        kernel->pass(panel, pass, first_slice_of(panel, task, tasks), first_slice_of(panel, task + 1, tasks));
}

static void run_update(sparsum_context *context, const ccd_panel *panel, const ccd_update *update)
{
    const ccd_update local = *update;
    const int32_t *first_segment = panel->first_segment;
    const int32_t *lanes = panel->segment_lanes;
    int threads = context_threads(context, (int64_t)panel->owners + panel->segments, THREAD_ROWS);
    PARALLEL_FOR(threads, firstprivate(local))
    for (int32_t owner = 0; owner < panel->owners; owner++) {
        ccd_totals totals = {0, 0};
        for (int32_t segment = first_segment[owner]; segment < first_segment[owner + 1]; segment++) {
            __builtin_prefetch(local.sums + lanes[smaller(segment + AHEAD, panel->segments - 1)]);
            totals.numerator += local.sums[lanes[segment]].numerator;
            totals.denominator += local.sums[lanes[segment]].denominator;
        }
        ccd_apply(&local, (int64_t)panel->first_owner + owner, totals);
    }
}

static void sum_numerators(sparsum_context *context, const ccd_sums *sums, int32_t count, double *parts)
{
    PARALLEL_FOR(context_threads(context, count, THREAD_ENTRIES))
    for (int64_t part = 0; part < SUM_PARTS; part++) {
        double sum = 0;
        for (int64_t at = count * part / SUM_PARTS; at < count * (part + 1) / SUM_PARTS; at++)
            sum += sums[at].numerator;
        parts[part] = sum;
    }
}

static void sum_penalties(sparsum_context *context, const ccd_side *side, double lambda, double *parts)
{
    PARALLEL_FOR(context_threads(context, (int64_t)side->count * side->quads, THREAD_ROWS))
    for (int64_t part = 0; part < SUM_PARTS; part++) {
        int64_t begin = side->count * part / SUM_PARTS;
        int64_t end = side->count * (part + 1) / SUM_PARTS;
        double sum = 0;
        for (int32_t quad = 0; quad < side->quads && begin < end; quad++)
            for (int64_t row = begin; row < end; row++)
                sum += ccd_penalty(side, lambda, row, quad);
        parts[part] = sum;
    }
}

static void unpack_side(sparsum_context *context, const ccd_side *side, const factor_side *to)
{
    PARALLEL_FOR(context_threads(context, (int64_t)side->count * side->quads, THREAD_ROWS))
    for (int64_t row = 0; row < side->count; row++) {
        to->biases[row] = ccd_bias(side, row);
        for (int32_t factor = 0; factor < side->rank; factor++)
            to->vectors[row * side->rank + factor] =
                side->factors[ccd_place(side, row, side->first_rank + factor)];
    }
}

const ccd_steps ccd_steps_cpu = {block_transpose, ccd_build_panel_cpu, start_side,    run_pass,
                                 run_update,      sum_numerators,      sum_penalties, unpack_side};
