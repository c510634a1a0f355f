#include "linear/filter.h"

#include "base/memory.h"
#include "dist/placement.h"
#include "kernels/algebra/svd.h"

/* b. At 1/2, a history would spread as a random walk does. */
static const double DEGREE_POWER = 0.4;

/* The iteration cannot tell a smaller eigenvalue from rounding errors. */
static const double LEAST_EIGENVALUE = 1e-3;

csr filter_by_degrees(sparsum_context *context, const interactions *data, const csr *graph)
{
    csr scaled = {0};
    float *inputs = degree_powers(context, data, -DEGREE_POWER);
    float *outputs = degree_powers(context, data, DEGREE_POWER);
    sparse_add(context, &scaled, graph, (scaling){1, inputs, outputs});
    memory_free(inputs);
    memory_free(outputs);
    return scaled;
}

/* From V S to D^b V. */
static void keep_vectors(workspace *work, const interactions *data, const singular_vectors *found,
                         item_weights *weights)
{
    sparsum_context *context = work->context;
    int64_t items = data->cells.columns;
    int32_t rank = weights->rank = weights->split = found->count;
    float *outputs = degree_powers(context, data, DEGREE_POWER);
    weights->vectors = memory_new(items * rank, sizeof(float), context->error);
    weights->inputs = memory_new(items * GROUPS, sizeof(float), context->error);
    weights->strengths = memory_new(rank, sizeof(float), context->error);
    float *scratch =
        work->memory.space == ON_GPU ? arena_take(&work->memory, items * rank, sizeof *scratch) : NULL;
    dense_fetch(work, found->sides[SPARSUM_COLUMNS], rank, scratch, weights->vectors);
    float lengths[MOST_STRIDE];
    for (int32_t component = 0; context_ok(context) && component < rank; component++)
        lengths[component] = sqrtf(weights->strengths[component] = (float)found->squares[component]);
    for (int64_t item = 0; context_ok(context) && item < items; item++) {
        weights->inputs[item * GROUPS] = outputs[item] > 0 ? 1 / (outputs[item] * outputs[item]) : 0;
        for (int32_t component = 0; component < rank; component++)
            weights->vectors[item * rank + component] *= outputs[item] / lengths[component];
    }
    memory_free(outputs);
}

typedef struct decomposition {
    const interactions *data;
    const filter_request *request;
    csr damped;
    item_weights *weights;
} decomposition;

/* It serves as its own plan. */
static void decompose(sparsum_context *context, const void *data)
{
    const decomposition *job = data;
    const csr *damped = &job->damped;
    int32_t rank = job->request->rank;
    int32_t width = (int32_t)smaller(filter_width(rank), smaller(damped->rows, damped->columns));
    workspace work = workspace_open(context, context->space, larger(damped->rows, damped->columns),
                                    dense_stride(context, context->space, width));
    sparse_table table = {.share = {.bounds = {{0, damped->rows}}, .all_rows = damped->rows, .own = *damped}};
    sparse_open(&work, width, width, true, &table);
    singular_vectors found;
    svd_find(&work.memory, &table,
             &(svd_request){rank, width, job->request->rounds, LEAST_EIGENVALUE, .columns_only = true},
             &found);
    if (context->planning)
        plan_bytes(context, context->space, 4.0 * damped->columns * rank);
    else if (found.count > 0)
        keep_vectors(&work, job->data, &found, job->weights);
    sides_release(&table.sides);
    arena_release(&work.memory);
}

item_weights filter_fit(sparsum_context *context, const interactions *data, const filter_request *request)
{
    item_weights weights = {.sparse = filter_by_degrees(context, data, request->neighbors)};
    decomposition job = {data, request, interactions_damped(context, data, FILTER_DAMPING, FILTER_DAMPING),
                         &weights};
    if (context->space == ON_GPU) /* which settles whether it streams */
        device_choose(context, &(job_needs){"the graph filter", "give it more memory", INFINITY, decompose,
                                            &job, true});
    decompose(context, &job);
    csr_release(&job.damped);
    return weights;
}
