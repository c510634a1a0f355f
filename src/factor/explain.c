#include "factor/explain.h"

#include "base/memory.h"
#include "factor/als_step.h"

/* Of the mean diagonal: makes M invertible in a model without penalties. */
static const double LEAST_PENALTY = 1e-6;

static const float *vector_of(const factor_model *model, int64_t item)
{
    return model->factors.sides[SPARSUM_COLUMNS].vectors + item * model->factors.rank;
}

static void add_square(double *lower, int64_t rank, const float *vector, double weight)
{
    for (int64_t line = 0; line < rank; line++)
        for (int64_t at = 0; at <= line; at++)
            lower[line * rank + at] += weight * vector[line] * vector[at];
}

static double dot(const double *first, const float *second, int64_t count)
{
    double sum = 0;
    for (int64_t at = 0; at < count; at++)
        sum += first[at] * second[at];
    return sum;
}

const double *factor_shared_gram(arena *memory, const factor_model *model)
{
    int64_t rank = model->factors.rank;
    double *lower = arena_take(memory, rank * rank, sizeof *lower);
    int32_t items = factor_model_is_implicit(model) ? model->factors.sides[SPARSUM_COLUMNS].count : 0;
    for (int32_t item = 0;
         item < items && (item % 1024 ? lower != NULL : context_check(memory->context) == SPARSUM_OK); item++)
        add_square(lower, rank, vector_of(model, item), 1);
    for (int64_t at = 0; lower && model->objective.penalties && at < rank; at++)
        lower[at * (rank + 1)] += model->objective.penalties[at];
    return lower;
}

/* In place, into L with L L' = M + ridge. */
static void factorize(double *lower, int64_t rank, double ridge)
{
    for (int64_t line = 0; line < rank; line++)
        for (int64_t at = 0; at <= line; at++) {
            double rest = lower[line * rank + at];
            for (int64_t before = 0; before < at; before++)
                rest -= lower[line * rank + before] * lower[at * rank + before];
            lower[line * rank + at] =
                at < line ? rest / lower[at * (rank + 1)] : sqrt(fmax(rest + ridge, DBL_MIN));
        }
}

static void solve(const double *lower, int64_t rank, const float *right, double *solution)
{
    for (int64_t line = 0; line < rank; line++) {
        solution[line] = right[line];
        for (int64_t at = 0; at < line; at++)
            solution[line] -= lower[line * rank + at] * solution[at];
        solution[line] /= lower[line * (rank + 1)];
    }
    for (int64_t line = rank - 1; line >= 0; line--) {
        solution[line] /= lower[line * (rank + 1)];
        for (int64_t at = 0; at < line; at++)
            solution[at] -= lower[line * rank + at] * solution[line];
    }
}

bool factor_explain(const factor_model *model, const double *shared, const float *vector,
                    const explaining *user)
{
    const block *seen = user->seen;
    const factor_objective *objective = &model->objective;
    int64_t rank = model->factors.rank;
    int32_t first = seen->offsets[user->member];
    int32_t count = seen->offsets[user->member + 1] - first;
    double *lower = memory_new(rank * (rank + 1) + count, sizeof *lower, NULL);
    if (!lower)
        return false;
    double *solution = lower + rank * rank;
    double *targets = solution + rank;
    memcpy(lower, shared, (size_t)(rank * rank) * sizeof *lower);
    for (int64_t at = 0; at < rank; at++)
        solution[at] = vector[at];
    bool implicit = factor_model_is_implicit(model);
    for (int32_t at = 0; at < count; at++) {
        int64_t item = seen->indices[first + at];
        float median = implicit ? objective->numbers[OBJECTIVE_MEDIAN] : 0;
        double weight = implicit ? als_weight(seen->values ? seen->values[first + at] : median, median) : 1;
        targets[at] = implicit ? 1 + weight : dot(solution, vector_of(model, item), rank);
        add_square(lower, rank, vector_of(model, item), weight);
        for (int64_t line = 0; objective->variances && line < rank; line++)
            lower[line * (rank + 1)] += objective->variances[item * rank + line];
    }
    double trace = 0;
    for (int64_t at = 0; at < rank; at++)
        trace += lower[at * (rank + 1)];
    factorize(lower, rank,
              LEAST_PENALTY * trace / (double)rank +
                  (objective->numbers ? objective->numbers[OBJECTIVE_PER_ENTRY] * (double)count : 0));
    for (int32_t place = 0; place < user->length; place++) {
        solve(lower, rank, vector_of(model, top_index(user->list[place])), solution);
        for (int32_t at = 0; at < count; at++)
            offer_reason(user, place,
                         targets[at] * dot(solution, vector_of(model, seen->indices[first + at]), rank),
                         seen->indices[first + at]);
    }
    memory_free(lower);
    return true;
}
