/* Newcomers are few, and must not meet each other, so a plain pass over an inverted index serves them. */
#include "knn/knn_newcomers.h"

#include "neighbors/scoring.h"

static void fit_biases(const knn_model *arrays, const csr *cells, float *biases)
{
    bool classic = arrays->variant == KNN_CLASSIC;
    if (arrays->variant == KNN_IMPLICIT || (classic && arrays->of == SPARSUM_COLUMNS))
        return;
    for (int32_t user = 0; user < cells->rows; user++) {
        double sum = 0;
        for (int64_t at = cells->offsets[user]; at < cells->offsets[user + 1]; at++)
            sum += cells->values[at] - knn_baseline(arrays, -1, cells->indices[at]);
        biases[user] = nearest_float(
            sum / (double)larger(csr_row_length(cells, user) + (classic ? 0 : KNN_BIAS_PENALTY), 1));
    }
}

static float compared_value(const knn_model *arrays, const csr *cells, int32_t user, int64_t at)
{
    if (!cells->values)
        return 1;
    bool residual = arrays->variant == KNN_RATINGS && arrays->measure.metric != SPARSUM_JACCARD;
    return nearest_float(cells->values[at] - (residual ? knn_baseline(arrays, user, cells->indices[at]) : 0));
}

static scoring rule_of(const knn_model *arrays)
{
    const similarity *measure = &arrays->measure;
    return (scoring){measure->metric,
                     measure->center,
                     measure->min_overlap,
                     measure->shrink,
                     1,
                     measure->metric == SPARSUM_JACCARD ? 0 : FLT_EPSILON,
                     false,
                     NULL};
}

/* Returns the norm. */
static double measure_user(const knn_model *arrays, const csr *cells, int32_t user, double *mean)
{
    scoring rule = rule_of(arrays);
    double sum = 0;
    double squares = 0;
    for (int64_t at = cells->offsets[user]; rule.center && at < cells->offsets[user + 1]; at++)
        sum += compared_value(arrays, cells, user, at);
    *mean = sum / (double)larger(csr_row_length(cells, user), 1);
    for (int64_t at = cells->offsets[user]; at < cells->offsets[user + 1]; at++)
        squares += pow(scoring_value(&rule, compared_value(arrays, cells, user, at), *mean), 2);
    return rule.metric == SPARSUM_JACCARD ? squares : sqrt(squares);
}

static sparsum_status index_raters(arena *memory, const sparsum_model *model, knn_newcomers *opened)
{
    const knn_model *arrays = opened->arrays;
    csr known = arrays->ratings;
    if (known.entries > INT32_MAX)
        return fail_at(memory->context->error, model->name, 0,
                       "new users need a model of at most 2,147,483,647 entries, or one of items");
    known.values = arrays->weights ? arrays->weights : known.values;
    arena scratch = arena_in(memory->context, ON_HOST);
    csr compared = known;
    compared.values = arena_take(&scratch, known.entries, sizeof(float));
    opened->means = arena_take(memory, known.rows, sizeof(double));
    opened->norms = arena_take(memory, known.rows, sizeof(double));
    for (int32_t user = 0; opened->norms && user < known.rows; user++) {
        opened->norms[user] = measure_user(arrays, &known, user, &opened->means[user]);
        for (int64_t at = known.offsets[user]; at < known.offsets[user + 1]; at++)
            compared.values[at] = compared_value(arrays, &known, user, at);
    }
    block whole;
    block_of_all(&scratch, &compared, &whole);
    block_transpose(memory, &whole, &opened->raters);
    arena_release(&scratch);
    return context_status(memory->context);
}

sparsum_status knn_newcomers_open(arena *memory, const sparsum_model *model, const knn_model *arrays,
                                  const csr *cells, knn_newcomers *opened)
{
    *opened = (knn_newcomers){.arrays = arrays, .users = *arrays, .cells = *cells};
    float *biases = arena_take(memory, cells->rows, sizeof *biases);
    if (!biases)
        return context_status(memory->context);
    fit_biases(arrays, cells, biases);
    opened->users.baseline.sides[SPARSUM_ROWS] = (factor_side){cells->rows, NULL, biases};
    opened->users.ratings = *cells;
    opened->users.ratings.values = arrays->ratings.values ? cells->values : NULL;
    return arrays->of == SPARSUM_ROWS ? index_raters(memory, model, opened) : SPARSUM_OK;
}

typedef struct overlap {
    double sum;
    int32_t count;
} overlap;

/* `overlaps` has a place for each of the model's users, and comes and goes as zeros. */
static void find_list(const knn_newcomers *opened, int32_t user, overlap *overlaps, int32_t k, uint64_t *list)
{
    const block *raters = &opened->raters;
    const csr *cells = &opened->cells;
    scoring rule = rule_of(opened->arrays);
    double mean;
    double norm = measure_user(&opened->users, cells, user, &mean);
    for (int64_t at = cells->offsets[user]; at < cells->offsets[user + 1]; at++) {
        double own = scoring_value(&rule, compared_value(&opened->users, cells, user, at), mean);
        for (int32_t place = raters->offsets[cells->indices[at]];
             place < raters->offsets[cells->indices[at] + 1]; place++) {
            int32_t rater = raters->indices[place];
            overlaps[rater].sum += own * scoring_value(&rule, raters->values[place], opened->means[rater]);
            overlaps[rater].count++;
        }
    }
    for (int32_t rater = 0; rater < raters->columns; rater++) {
        if (overlaps[rater].count >= larger(rule.min_overlap, 1))
            top_offer(list, k, scoring_key(&rule, overlaps[rater].sum, norm, opened->norms[rater], rater));
        overlaps[rater] = (overlap){0, 0};
    }
    top_sort(list, k);
}

sparsum_status knn_newcomers_find(arena *memory, const knn_newcomers *opened, int32_t first, int32_t count,
                                  csr *lists)
{
    int64_t known = opened->raters.columns;
    int64_t k = smaller(opened->arrays->k, known);
    int threads = context_threads(memory->context, count, 4);
    neighbor_lists found = {.memory = arena_in(memory->context, ON_HOST)};
    overlap *overlaps = arena_take(&found.memory, threads * known, sizeof *overlaps);
    found.slots = arena_take(&found.memory, count, sizeof *found.slots);
    found.offsets = arena_take(&found.memory, count + 1LL, sizeof *found.offsets);
    found.keys = arena_take(&found.memory, count * k, sizeof *found.keys);
    if (found.keys) {
        PARALLEL_FOR(threads, schedule(dynamic))
        for (int32_t user = 0; user < count; user++) {
            found.slots[user] = user;
            found.offsets[user + 1] = (user + 1) * k;
            if (!context_cancelled(memory->context))
                find_list(opened, first + user, overlaps + omp_get_thread_num() * known, (int32_t)k,
                          found.keys + user * k);
        }
        neighbor_lists_copy(memory, &found, count, (int32_t)known, lists);
    }
    arena_release(&found.memory);
    return context_status(memory->context);
}
