/* sparsum_concepts and sparsum_count_concepts. */
#include "base/error.h"
#include "base/memory.h"
#include "concepts/collect.h"
#include "runtime/options.h"
#include "runtime/result.h"

enum { BATCH_ROWS = 1 << 16, BATCH_MEMBERS = 1 << 22 };

static const sparsum_concepts_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_concepts_options_init(sparsum_concepts_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct lister {
    crosses all;
    concept_search *search; /* NULL if all are in `sorted` */
    concept_list sorted;
    const concept_list *list; /* whose concepts from `next` on are still to come */
    int64_t next;
    set_list extents;
    set_column columns[2];
    bool with_extents;
} lister;

static void destroy(void *state)
{
    lister *job = state;
    concept_search_free(job->search);
    concepts_release(&job->sorted);
    sets_release(&job->extents);
    crosses_release(&job->all);
    memory_free(job);
}

/* Cuts the batch where its extents grow too large. */
static sparsum_status find_extents(const sparsum_context *context, lister *job, int64_t *rows,
                                   sparsum_error *error)
{
    const int32_t *supports = job->list->supports + job->next;
    set_list *extents = &job->extents;
    int64_t count = 0;
    int64_t members = 0;
    while (count < *rows && members < BATCH_MEMBERS)
        members += supports[count++];
    extents->count = 0;
    sparsum_status status = sets_reserve(extents, count, members, error);
    int threads = context_threads(context, members, 1 << 14);
    int32_t *intents =
        status == SPARSUM_OK ? memory_new(job->all.longest_row + 1LL, (size_t)threads * 4, error) : NULL;
    if (!intents)
        return SPARSUM_NO_MEMORY;
    *rows = extents->count = count;
    for (int64_t row = 0; row < count; row++)
        extents->offsets[row + 1] = extents->offsets[row] + supports[row];
#pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; part++) {
        int32_t *intent = intents + part * (job->all.longest_row + 1LL);
        for (int64_t row = part; row < count && !context_cancelled(context); row += threads)
            if (supports[row] > 0)
                crosses_extent(&job->all, intent, sets_get(&job->list->intents, job->next + row, intent),
                               extents->members + extents->offsets[row]);
    }
    memory_free(intents);
    return SPARSUM_OK;
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    lister *job = state;
    sparsum_status status = SPARSUM_OK;
    if (job->search && job->next == job->list->intents.count) {
        job->next = 0;
        status = concept_search_next(job->search, &job->list, error);
    }
    int64_t count = job->list->intents.count;
    *rows = smaller(count - job->next, job->search ? count : BATCH_ROWS);
    if (status == SPARSUM_OK && job->with_extents && *rows > 0)
        status = find_extents(result->context, job, rows, error);
    job->columns[0] = (set_column){.sets = &job->list->intents, .first = job->next};
    result->columns[0].values = *rows > 0 ? job->list->supports + job->next : NULL;
    job->next += *rows;
    result->fraction = job->search ? -1 : (double)job->next / (double)larger(count, 1);
    return status == SPARSUM_OK ? context_progress(result->context, "writing", result->fraction, error)
                                : status;
}

static sparsum_status choose_options(const sparsum_concepts_options *given, sparsum_concepts_options *chosen,
                                     sparsum_error *error)
{
    *chosen = DEFAULTS;
    sparsum_status status = options_merge(chosen, sizeof *chosen, given, error);
    if (status == SPARSUM_OK && (chosen->min_support < 0 || chosen->min_size < 0 || chosen->top < 0))
        return fail(error, SPARSUM_BAD_ARGUMENT, "min_support, min_size and top can't be negative");
    if (status == SPARSUM_OK && chosen->top && chosen->unsorted)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--top cuts the sorted order; drop --unsorted");
    return status;
}

static sparsum_status start(sparsum_context *context, sparsum_table *table,
                            const sparsum_concepts_options *options, lister *job, sparsum_error *error)
{
    concept_query query = {
        .min_support = options->min_support, .min_size = options->min_size, .listing = true};
    job->list = &job->sorted;
    job->with_extents = options->extents;
    job->columns[1].sets = &job->extents;
    sparsum_status status = crosses_make(context, table, &job->all, error);
    if (status == SPARSUM_OK && options->extents)
        status = crosses_index(&job->all, error);
    if (status != SPARSUM_OK)
        return status;
    if (options->unsorted)
        return concept_search_new(context, &job->all, query, &job->search, error);
    return collect_concepts(
        context, &job->all, query, options->top,
        "--count and --unsorted need none for them, and --top or --min-support keep fewer", &job->sorted,
        error);
}

sparsum_status sparsum_concepts(sparsum_context *context, sparsum_table *table,
                                const sparsum_concepts_options *options, sparsum_result **result,
                                sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_concepts_options chosen;
    sparsum_status status = choose_options(options, &chosen, error);
    if (status != SPARSUM_OK)
        return status;
    lister *job = memory_new(1, sizeof *job, error);
    status =
        job ? result_new(context, (result_producer){next, destroy, job}, result, error) : SPARSUM_NO_MEMORY;
    if (status != SPARSUM_OK)
        return status;
    const sparsum_column columns[] = {
        {"support", SPARSUM_INT32, NULL, NULL, 1},
        {"intent", SPARSUM_SET, table->ids[SPARSUM_COLUMNS], &job->columns[0], 1},
        {"extent", SPARSUM_SET, table->ids[SPARSUM_ROWS], &job->columns[1], 1}};
    (*result)->item_column = (*result)->item_sets = 1;
    phase before = context_enter(context, PHASE_COMPUTE);
    status = start(context, table, &chosen, job, error);
    if (status == SPARSUM_OK)
        status = result_add_columns(*result, columns, 2 + chosen.extents, error);
    context_enter(context, before);
    return result_finish(status, result);
}

sparsum_status sparsum_count_concepts(sparsum_context *context, sparsum_table *table,
                                      const sparsum_concepts_options *options, int64_t *count,
                                      sparsum_error *error)
{
    if (!context || !table || !count)
        return fail_null(error);
    *count = 0;
    sparsum_concepts_options chosen;
    sparsum_status status = choose_options(options, &chosen, error);
    if (status != SPARSUM_OK)
        return status;
    phase before = context_enter(context, PHASE_COMPUTE);
    crosses all;
    concept_query query = {
        .min_support = chosen.min_support, .min_size = chosen.min_size, .enough = chosen.top};
    status = crosses_make(context, table, &all, error);
    if (status == SPARSUM_OK)
        status = count_concepts(context, &all, query, count, error);
    *count = chosen.top ? smaller(*count, chosen.top) : *count;
    crosses_release(&all);
    context_enter(context, before);
    return status;
}
