#include "neighbors/search.h"

#include "base/memory.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "neighbors/duplicates.h"
#include "neighbors/engine.h"
#include "table/passes.h"

sparsum_status similarity_check(const similarity *measure, sparsum_error *error)
{
    sparsum_metric metric = measure->metric;
    if (!(measure->shrink >= 0 && measure->shrink <= 1e30))
        return fail(error, SPARSUM_BAD_ARGUMENT, OPT(shrink) " must be from 0 to 1e30");
    if (metric == SPARSUM_EUCLIDEAN && (measure->center || measure->shrink > 0 || measure->min_overlap > 0))
        return fail(
            error, SPARSUM_BAD_ARGUMENT,
            OPT_IS(metric, "euclidean") " is a plain distance; drop %s",
                   measure->center ? OPT(center) : measure->shrink > 0 ? OPT(shrink) : OPT(min_overlap));
    if (metric == SPARSUM_DOT && measure->shrink > 0)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT(shrink) " is added to a denominator, "
                                "and " OPT_IS(metric, "dot") " has none; drop one of them");
    if (metric == SPARSUM_JACCARD && measure->center)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT_IS(metric, "jaccard") " compares sets, "
                                              "which " OPT(center) " cannot shift; drop one of them");
    return SPARSUM_OK;
}

sparsum_status search_progress(const search *job, double fraction)
{
    return context_progress(job->context, "searching",
                            ((double)job->pairs_done + fraction) / (double)larger(job->pairs, 1));
}

/* Puts the vectors on the device, one in each row, measures them and chooses the arithmetic. */
static vector_survey load(search *job, const csr *matrix, sparsum_axis of, const int32_t *degrees)
{
    arena_release(&job->loaded);
    arena_release(&job->measured);
    arena turned = arena_in(job->context, job->loaded.space);
    block whole;
    block_of_all(of == SPARSUM_ROWS ? &job->loaded : &turned, matrix, &whole);
    job->vectors = whole;
    job->plan.entries = whole.entries;
    if (context_ok(job->context) && of == SPARSUM_COLUMNS)
        job->engine->transpose(&job->loaded, &whole, &job->vectors);
    arena_release(&turned);
    if (job->plan.rule.center)
        job->means = arena_take(&job->loaded, job->plan.vectors, sizeof *job->means);
    job->facts = arena_take(&job->measured, job->plan.vectors, sizeof *job->facts);
    vector_survey survey = {0};
    if (context_ok(job->context) && job->engine->measure(job, degrees, &survey) == SPARSUM_OK)
        plan_arithmetic(job->context, &survey, job->engine->lowest, job->engine->highest, &job->plan);
    return survey;
}

static void remove_duplicates(search *job, const search_request *request, csr *rest)
{
    arena scratch = arena_in(job->context, ON_HOST);
    const vector_facts *facts =
        arena_on_host(&scratch, &job->measured, job->facts, job->plan.vectors, sizeof *facts);
    if (facts)
        job->duplicates = duplicates_remove(&job->host, request, facts, rest);
    arena_release(&scratch);
}

/* `degrees` come as those of the whole matrix, and lose the duplicates. */
static void prepare(search *job, const search_request *request, int32_t *degrees)
{
    sparsum_context *context = job->context;
    vector_survey survey = load(job, request->matrix, request->of, degrees);
    csr rest;
    /* Leaving duplicates out takes a copy of the matrix. */
    double removal_bytes = 24.0 * job->plan.entries + 112.0 * job->plan.vectors + 32.0 * job->plan.dimensions;
    int64_t has_room =
        context->space == ON_GPU ||
        search_spare_bytes(job) > removal_bytes + search_worker_bytes(job->plan.dimensions, INFINITY);
    if (comm_allreduce(context, ON_HOST, &has_room, 1, MIN_INT64) == SPARSUM_OK && has_room &&
        !request->allowed && survey.most_work >= LEAST_DUPLICATE_WORK)
        remove_duplicates(job, request, &rest);
    if (job->duplicates) {
        csr_count(context, &rest, (sparsum_axis)!request->of, degrees);
        load(job, &rest, request->of, degrees);
    }
    if (context_ok(context))
        job->engine->order(job, degrees);
    arena_release(&job->measured);
}

/* The counts of very many columns miss the host's caches. */
static sparsum_status count_degrees(sparsum_context *context, const csr *matrix, sparsum_axis across,
                                    int32_t *degrees)
{
    enum { CACHED_SHARE = 16 }; /* of the elements of a large step */
    int64_t elements =
        across == SPARSUM_ROWS ? 0 : smaller(matrix->entries, (int64_t)CACHED_SHARE * matrix->columns);
    if (GPU_IS_AT_HAND(context, elements, 4.0 * (double)(matrix->entries + matrix->columns)))
        count_columns_cuda(context, matrix, degrees);
    else
        csr_count(context, matrix, across, degrees);
    return context_status(context);
}

sparsum_status search_open(sparsum_context *context, const search_request *request, search **opened)
{
    search *job = *opened = memory_new(1, sizeof *job, context->error);
    if (!job)
        return context_status(context);
    const similarity *measure = &request->measure;
    sparsum_axis across = (sparsum_axis)!request->of;
    int32_t vectors = csr_size(request->matrix, request->of);
    job->context = context;
    job->pairs = request->pairs;
    job->pairs_done = request->pairs_done;
    job->k = (int32_t)larger(smaller(request->k, vectors - 1), 1);
    job->asked_share = (double)request->queries / (double)larger(vectors, 1);
    job->all_at_once = request->at_once >= vectors;
    job->host = job->memory = job->loaded = arena_in(context, ON_HOST);
    job->plan.vectors = vectors;
    job->plan.dimensions = csr_size(request->matrix, across);
    job->plan.rule = (scoring){.metric = measure->metric,
                               .center = measure->center,
                               .min_overlap = measure->min_overlap,
                               .shrink = measure->shrink,
                               .allowed = request->allowed};
    if (!request->may_part && request->matrix->entries > SEARCH_MOST_ENTRIES)
        return fail(context->error, SPARSUM_BAD_DATA, "a knn model takes at most %s entries, and this has %s",
                    phrase_count(SEARCH_MOST_ENTRIES).text, phrase_count(request->matrix->entries).text);
    int32_t *degrees = memory_new(job->plan.dimensions, sizeof *degrees, context->error);
    if (degrees && count_degrees(context, request->matrix, across, degrees) == SPARSUM_OK &&
        search_choose_device(job, request, degrees) == SPARSUM_OK && !job->needs_parts)
        prepare(job, request, degrees);
    memory_free(degrees);
    if (search_progress(job, 0) == SPARSUM_OK && !job->needs_parts)
        job->engine->build(job);
    return context_status(context);
}

void search_close(search *opened)
{
    if (!opened)
        return;
    arena_release(&opened->loaded);
    arena_release(&opened->memory);
    arena_release(&opened->host);
    memory_free(opened);
}
