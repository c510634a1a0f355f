/* sparsum_nmf_rank: go up a ladder of ranks while held-out entries gain, and take the best stable one. */
#include <math.h>

#include "dist/communicator.h"
#include "nmf/held_out.h"
#include "nmf/nmf.h"
#include "nmf/values.h"
#include "runtime/options.h"
#include "runtime/result.h"
#include "table/view.h"

enum { STARTS = 4, ITERATIONS = 100, PATIENCE = 3, FEWEST_HELD = 3 };

/* A higher rank is better if it gains this share of the loss for each further component. */
static const double LEAST_GAIN = 0.001;
static const double TOLERANCE = 1e-4;

/* A rank must be stable, and less so where its gain is clear. */
static const double CLEAR_GAIN = 0.01;
static const double LEAST_STABILITY[2] = {0.95, 0.8};

/* By rank less 1, and at the end in a row for each that was tried. */
typedef struct rank_curve {
    int32_t ranks[MOST_AUTO_RANK]; /* 0 for one that was not tried */
    float losses[MOST_AUTO_RANK], stabilities[MOST_AUTO_RANK];
    int64_t rows;
} rank_curve;

typedef struct rank_search {
    sparsum_context *context;
    const sparsum_table *table;
    const weighting_statistics *weighting;
    sparsum_nmf_options options;
    held_out split;
    rank_curve *curve;
    double first_loss;
} rank_search;

static void try_rank(rank_search *job, int32_t rank)
{
    sparsum_model *model = NULL;
    nmf_model arrays;
    rank_curve *curve = job->curve;
    job->options.rank = rank;
    if (context_ok(job->context) && !curve->ranks[rank - 1] &&
        nmf_of_cells(job->context, job->table, &job->split.fitted, job->weighting, &job->options, &model,
                     &arrays) == SPARSUM_OK) {
        double loss = held_out_loss(job->context, &job->split, arrays.factors[SPARSUM_COLUMNS], rank,
                                    job->options.loss);
        job->first_loss = rank == 1 ? loss : job->first_loss;
        curve->ranks[rank - 1] = rank;
        curve->losses[rank - 1] = job->first_loss > 0 ? nearest_float(loss / job->first_loss) : 1;
        for (int32_t at = 0; at < rank; at++)
            curve->stabilities[rank - 1] += arrays.recurrence[at] / (float)rank;
    }
    sparsum_model_free(model);
}

static bool gains(const rank_curve *curve, int32_t at, int32_t lower, double share)
{
    return curve->losses[at] < curve->losses[lower] * (1 - share * (at - lower)) - FLT_EPSILON;
}

static int32_t best_rank(const rank_curve *curve, bool stable)
{
    int32_t best = 0;
    for (int32_t at = 1; at < MOST_AUTO_RANK; at++)
        if (curve->ranks[at] && gains(curve, at, best, LEAST_GAIN) &&
            (!stable || curve->stabilities[at] >= LEAST_STABILITY[gains(curve, at, best, CLEAR_GAIN)]))
            best = at;
    return best + 1;
}

static int32_t step_from(int32_t rank)
{
    return (int32_t)larger(rank / 4, 1);
}

static int32_t search_ranks(rank_search *job, int32_t most)
{
    int idle = 0;
    for (int32_t rank = 1; rank <= most && idle < PATIENCE; rank += step_from(rank)) {
        try_rank(job, rank);
        idle = best_rank(job->curve, false) == rank ? 0 : idle + 1;
    }
    int32_t best = best_rank(job->curve, true);
    for (int32_t step = step_from(best); step > 1;) {
        step = (step + 1) / 2;
        try_rank(job, best - step);
        try_rank(job, (int32_t)smaller(best + step, most));
        best = best_rank(job->curve, true);
    }
    return best;
}

static sparsum_status next_rows(void *state, sparsum_result *result, int64_t *rows)
{
    rank_curve *curve = state;
    *rows = curve->rows;
    curve->rows = 0;
    result->fraction = 1;
    return SPARSUM_OK;
}

static void list_curve(rank_curve *curve, sparsum_result *result)
{
    for (int32_t at = 0; at < MOST_AUTO_RANK; at++) {
        curve->losses[curve->rows] = curve->losses[at];
        curve->stabilities[curve->rows] = curve->stabilities[at];
        curve->ranks[curve->rows] = curve->ranks[at];
        curve->rows += curve->ranks[at] > 0;
    }
    const sparsum_column columns[] = {{"rank", SPARSUM_INT32, NULL, curve->ranks, 1},
                                      {"held_out_loss", SPARSUM_FLOAT32, NULL, curve->losses, 1},
                                      {"stability", SPARSUM_FLOAT32, NULL, curve->stabilities, 1}};
    result_add_columns(result, columns, COUNT_OF(columns));
}

static int32_t choose_rank(rank_search *job, const csr *cells)
{
    sparsum_context *context = job->context;
    if (cells->others.exist) {
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "choosing a rank needs the whole table on every process");
        return 0;
    }
    arena host = arena_in(context, ON_HOST);
    job->split = hold_out(&host, cells);
    if (job->split.count < FEWEST_HELD || job->split.fitted.entries == 0 || cells->columns < 2)
        error_set(context->error, SPARSUM_BAD_DATA, job->table->name, 0,
                  "the table is too small to hold a part out; give the number of components, as in " OPT_IS(rank, "2"));
    job->options.restarts = (int32_t)larger(job->options.restarts, STARTS);
    job->options.iterations = job->options.iterations ? job->options.iterations : ITERATIONS;
    job->options.tolerance = job->options.tolerance >= 0 ? job->options.tolerance : TOLERANCE;
    job->options.on_iteration = NULL;
    int32_t rank =
        search_ranks(job, (int32_t)smaller(smaller(cells->rows, cells->columns) / 2, MOST_AUTO_RANK));
    csr_release(&job->split.fitted);
    arena_release(&host);
    return rank;
}

sparsum_status sparsum_nmf_rank(sparsum_context *context, sparsum_table *table,
                                const sparsum_nmf_options *options, int32_t *rank, sparsum_result **curve,
                                sparsum_error *error)
{
    if (!context || !table || !rank || !curve)
        return fail_null(error);
    call own = comm_call_begin(context, PHASE_COMPUTE, error);
    rank_search job = {context, table,
                       .curve = result_new(context, next_rows, NULL, sizeof(rank_curve), curve)};
    csr cells = {0};
    if (UNTIL_FAILURE(context_status(context),
                      options_take(&nmf_options, options, &job.options, context->error),
                      table_refuse_negative(context, table, table->weighting, NMF_NEEDS),
                      table_feedback(context, table, COUNTS, &cells, &job.weighting)) == SPARSUM_OK) {
        *rank = choose_rank(&job, &cells);
        list_curve(job.curve, *curve);
    }
    csr_release(&cells);
    return result_finish(comm_call_end(own), curve);
}
