/* sparsum_concepts and sparsum_count_concepts. */
#include "base/memory.h"
#include "concepts/collect.h"
#include "runtime/options.h"
#include "runtime/result.h"

enum { BATCH_ROWS = 1 << 16, BATCH_MEMBERS = 1 << 22 };
#define KEEP_FEWER OPT(top) " or " OPT(min_support) " keep fewer"
static const char ADVICE[] = OPT(count) " and " OPT(unsorted) " need none for them, and " KEEP_FEWER;

#define OPTIONS_TYPE sparsum_concepts_options
DEFINE_OPTIONS(concepts, MIN_SUPPORT_OPTION,
               {OPTION(min_size), INTEGER_FROM(0), .help = "the fewest columns (default 0)"},
               {OPTION(top), INTEGER_FROM(1), .help = "only the N with the most support"},
               {OPTION(extents), OPTION_FLAG, .help = "add each concept's rows"},
               {OPTION(unsorted), OPTION_FLAG,
                .help = "print them as they are found, which needs no memory for them"})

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

static void release(void *state)
{
    lister *job = state;
    concept_search_free(job->search);
    concepts_release(&job->sorted);
    sets_release(&job->extents);
    crosses_release(&job->all);
}

/* Cuts the batch where its extents grow too large. */
static void find_extents(const sparsum_context *context, lister *job, int64_t *rows)
{
    const int32_t *supports = job->list->supports + job->next;
    set_list *extents = &job->extents;
    int64_t count = 0;
    int64_t members = 0;
    while (count < *rows && members < BATCH_MEMBERS)
        members += supports[count++];
    extents->count = 0;
    sets_reserve(extents, count, members, context->error);
    int threads = context_threads(context, members, 1 << 14);
    int32_t *intents = memory_new(job->all.longest_row + 1LL, (size_t)threads * 4, context->error);
    if (!intents)
        return;
    *rows = extents->count = count;
    for (int64_t row = 0; row < count; row++)
        extents->offsets[row + 1] = extents->offsets[row] + supports[row];
    PARALLEL_FOR(threads)
    for (int part = 0; part < threads; part++) {
        int32_t *intent = intents + part * (job->all.longest_row + 1LL);
        for (int64_t row = part; row < count && !context_cancelled(context); row += threads)
            if (supports[row] > 0)
                crosses_extent(&job->all, intent, sets_get(&job->list->intents, job->next + row, intent),
                               extents->members + extents->offsets[row]);
    }
    memory_free(intents);
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    lister *job = state;
    if (job->search && job->next == job->list->intents.count) {
        job->next = 0;
        job->list = concept_search_next(job->search);
    }
    int64_t count = job->list->intents.count;
    *rows = smaller(count - job->next, job->search ? count : BATCH_ROWS);
    if (job->with_extents && *rows > 0)
        find_extents(result->context, job, rows);
    job->columns[0] = (set_column){.sets = &job->list->intents, .first = job->next};
    result->columns[0].values = *rows > 0 ? job->list->supports + job->next : NULL;
    job->next += *rows;
    result->fraction = job->search ? -1 : (double)job->next / (double)larger(count, 1);
    return context_progress(result->context, "writing", result->fraction);
}

static sparsum_concepts_options choose_options(const sparsum_concepts_options *given, sparsum_error *error)
{
    sparsum_concepts_options chosen;
    options_take(&concepts_options, given, &chosen, error);
    if (chosen.top && chosen.unsorted)
        error_set(error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(top) " cuts the sorted order; drop " OPT(unsorted));
    return chosen;
}

static void start(sparsum_context *context, sparsum_table *table, const sparsum_concepts_options *options,
                  lister *job)
{
    concept_query query = {
        .min_support = options->min_support, .min_size = options->min_size, .listing = true};
    job->list = &job->sorted;
    job->with_extents = options->extents;
    job->columns[1].sets = &job->extents;
    job->all = crosses_make(context, table);
    if (options->extents)
        crosses_index(&job->all);
    if (options->unsorted)
        job->search = concept_search_new(context, &job->all, query);
    else
        job->sorted = collect_concepts(context, &job->all, query, options->top, ADVICE);
}

sparsum_status sparsum_concepts(sparsum_context *context, sparsum_table *table,
                                const sparsum_concepts_options *options, sparsum_result **result,
                                sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_concepts_options chosen = choose_options(options, context->error);
    lister *job = result_new(context, next, release, sizeof *job, result);
    if (!job)
        return call_end(own);
    const sparsum_column columns[] = {
        {"support", SPARSUM_INT32, NULL, NULL, 1},
        {"intent", SPARSUM_SET, table->ids[SPARSUM_COLUMNS], &job->columns[0], 1},
        {"extent", SPARSUM_SET, table->ids[SPARSUM_ROWS], &job->columns[1], 1}};
    (*result)->item_column = (*result)->item_sets = 1;
    start(context, table, &chosen, job);
    result_add_columns(*result, columns, 2 + chosen.extents);
    return result_finish(call_end(own), result);
}

sparsum_status sparsum_count_concepts(sparsum_context *context, sparsum_table *table,
                                      const sparsum_concepts_options *options, int64_t *count,
                                      sparsum_error *error)
{
    if (!context || !table || !count)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_concepts_options chosen = choose_options(options, context->error);
    crosses all = crosses_make(context, table);
    concept_query query = {
        .min_support = chosen.min_support, .min_size = chosen.min_size, .enough = chosen.top};
    *count = smaller(count_concepts(context, &all, query), chosen.top > 0 ? chosen.top : INT64_MAX);
    crosses_release(&all);
    return call_end(own);
}
