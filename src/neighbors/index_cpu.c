/* Measuring the vectors and building their index on the CPU. */
#include "neighbors/index_cpu.h"

enum { THREAD_ENTRIES = 1 << 15 };

static sparsum_status measure(search *job, const int32_t *degrees, vector_survey *survey)
{
    const block *vectors = &job->vectors;
    int threads = context_threads(job->context, (int64_t)vectors->entries + vectors->rows, THREAD_ENTRIES);
    PARALLEL_FOR(threads, schedule(dynamic, 64))
    for (int32_t vector = 0; vector < vectors->rows; vector++) {
        int32_t begin = vectors->offsets[vector];
        int32_t end = vectors->offsets[vector + 1];
        double mean = 0;
        if (job->plan.rule.center && end > begin) {
            for (int32_t at = begin; at < end; at++)
                mean += vectors->values[at];
            job->means[vector] = mean /= end - begin;
        }
        vector_facts found = {0};
        for (int32_t at = begin; at < end; at++)
            facts_add(&found, vectors->indices[at], degrees[vectors->indices[at]], vectors->values[at],
                      scoring_value(&job->plan.rule, vectors->values[at], mean));
        job->facts[vector] = found;
    }
    PARALLEL_FOR(threads, ordered schedule(static, 1))
    for (int64_t part = 0; part < threads; part++) {
        vector_survey own = {0};
        for (int64_t at = vectors->rows * part / threads; at < vectors->rows * (part + 1) / threads; at++)
            survey_add(&own, &job->facts[at]);
#pragma omp ordered
        survey_merge(survey, &own);
    }
    return SPARSUM_OK;
}

static sparsum_status order(search *job, const int32_t *degrees)
{
    return plan_order(&job->host, job->facts, degrees, &job->plan);
}

/* The vectors by position, with ranks for dimensions and scaled values. */
static block reorder(const search *job, arena *memory, int threads)
{
    const search_plan *plan = &job->plan;
    const block *vectors = &job->vectors;
    int32_t *ranks = arena_take(memory, plan->entries, sizeof *ranks);
    float *values = arena_take(memory, plan->entries, sizeof *values);
    if (!values)
        return (block){0};
    PARALLEL_FOR(threads, schedule(dynamic, 64))
    for (int32_t position = 0; position < plan->vectors; position++) {
        int32_t vector = plan->order[position];
        double mean = plan->rule.center ? job->means[vector] : 0;
        double factor = 1 / scoring_scale(&plan->rule, plan->norms[position]);
        int32_t to = plan->offsets[position];
        for (int32_t at = vectors->offsets[vector]; at < vectors->offsets[vector + 1]; at++, to++) {
            ranks[to] = plan->ranks[vectors->indices[at]];
            values[to] = (float)(scoring_value(&plan->rule, vectors->values[at], mean) * factor);
        }
    }
    return (block){0, plan->vectors, 0, plan->dimensions, plan->entries, plan->offsets, ranks, values};
}

/* Copies each dimension's first postings into the strips, and packs them all. */
static void finish_postings(const search *job, int threads)
{
    const staircase *stairs = &job->plan.stairs;
    const cpu_index *index = job->index;
    const block *postings = &index->postings;
    int32_t *positions = (int32_t *)postings->indices;
    bool exact = job->plan.rule.unit > 0;
    PARALLEL_FOR(threads, schedule(dynamic, 64))
    for (int32_t rank = 0; rank < postings->rows; rank++) {
        int32_t at = postings->offsets[rank];
        int32_t end = postings->offsets[rank + 1];
        for (int32_t group = 0; group < stairs->classes && rank < stairs->depths[0][group]; group++)
            for (; at < end && positions[at] < stairs->starts[group + 1]; at++) {
                int32_t place = positions[at] % STRIP;
                void *strip = strip_of(job, group, positions[at] - place);
                if (exact)
                    ((uint8_t *)strip)[rank * STRIP + place % (STRIP / 2) * 2 + place / (STRIP / 2)] =
                        (uint8_t)postings->values[at];
                else
                    ((float *)strip)[rank * STRIP + place] = postings->values[at];
            }
        index->sparse_starts[rank] = at;
        for (at = postings->offsets[rank]; exact && at < end; at++)
            positions[at] = packed_word(positions[at], postings->values[at]);
    }
}

static dense_costs costs_of(const search *job)
{
    const search_plan *plan = &job->plan;
    bool exact = plan->rule.unit > 0;
    double room = fmin((search_spare_bytes(job) - 16.0 * plan->entries - 20.0 * plan->dimensions -
                        2 * search_worker_bytes(plan->dimensions, INFINITY)) /
                           2,
                       0x1p24 + 48.0 * plan->entries);
    /* Building the dense copy takes as long as a few dozen queries. */
    bool worth_building = job->asked_share * plan->vectors >= 64;
    return (dense_costs){.product = !worth_building ? 0
                                    : exact         ? 48
                                                    : 16,
                         .sparse_queries = true,
                         .depth_step = 1,
                         .most_depth = MOST_CPU_DEPTH,
                         .most_width = INT32_MAX,
                         .most_cells = room / (exact ? 1 : (double)sizeof(float))};
}

static sparsum_status build(search *job)
{
    search_plan *plan = &job->plan;
    int threads = context_threads(job->context, (int64_t)plan->entries + plan->vectors, THREAD_ENTRIES);
    plan_staircase(job->context, plan, costs_of(job));
    int64_t cells = plan->stairs.first_cells[plan->stairs.classes];
    cpu_index *index = job->index = arena_take(&job->memory, 1, sizeof *index);
    if (!index)
        return context_status(job->context);

    /* Where ranks must rise within a query, a second transposition sorts them. */
    arena unsorted = arena_in(job->context, ON_HOST);
    index->queries = reorder(job, cells ? &unsorted : &job->memory, threads);
    arena_release(&job->loaded);
    block_transpose(&job->memory, &index->queries, &index->postings);
    arena_release(&unsorted);
    if (cells)
        block_transpose(&job->memory, &index->postings, &index->queries);
    index->sparse_starts = arena_take(&job->memory, plan->dimensions, sizeof(int32_t));
    index->cells = arena_take(&job->memory, cells, plan->rule.unit > 0 ? 1 : sizeof(float));
    if (index->cells)
        finish_postings(job, threads);
    return context_status(job->context);
}

const search_engine search_engine_cpu = {0,     HIGHEST_CPU_UNITS, block_transpose, measure, order,
                                         build, search_run_cpu};
