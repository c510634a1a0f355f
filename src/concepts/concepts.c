/* sparsum_concepts and sparsum_count_concepts. */
#include "base/memory.h"
#include "concepts/cbo/collect.h"
#include "concepts/selection.h"
#include "runtime/options.h"
#include "runtime/result.h"
#include <math.h>

enum { BATCH_ROWS = 1 << 16, BATCH_MEMBERS = 1 << 22 };
#define KEEP_FEWER OPT(top) " or " OPT(min_support) " keep fewer"
static const char ADVICE[] = OPT(count) " and " OPT(unsorted) " need none for them, and " KEEP_FEWER;

#define OPTIONS_TYPE sparsum_concepts_options
DEFINE_OPTIONS(concepts, MIN_SUPPORT_OPTION,
               {OPTION(min_size), INTEGER_FROM(0), .help = "the fewest columns (default 0)"},
               {OPTION(top), INTEGER_FROM(1), .help = "only the first N"},
               {OPTION(sort), CONCEPT_ORDER_WORDS, .help = "the highest first (default support)"},
               {OPTION(cover), INTEGER_FROM(1), .help = "N concepts that together cover most entries"},
               {OPTION(frequent), OPTION_FLAG, .help = "all itemsets with the support, closed or not"},
               {OPTION(maximal), OPTION_FLAG,
                .help = "only the itemsets that lose the support with any further column"},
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
    void *keys; /* a number for each of `sorted`, in the last column; or NULL */
} lister;

static void release(void *state)
{
    lister *job = state;
    concept_search_free(job->search);
    concepts_release(&job->sorted);
    sets_release(&job->extents);
    memory_free(job->keys);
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
    if (job->keys)
        result->columns[2 + job->with_extents].values = (const int32_t *)job->keys + job->next;
    job->next += *rows;
    result->fraction = job->search ? -1 : (double)job->next / (double)larger(count, 1);
    return context_progress(result->context, "writing", result->fraction);
}

/* Close-by-One cannot give these. */
static bool is_selection(const sparsum_concepts_options *options)
{
    return options->frequent || options->maximal || options->sort != SPARSUM_CONCEPTS_BY_SUPPORT;
}

static sparsum_concepts_options choose_options(const sparsum_concepts_options *given, sparsum_error *error)
{
    sparsum_concepts_options chosen;
    options_take(&concepts_options, given, &chosen, error);
    if (chosen.top && chosen.unsorted)
        error_set(error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(top) " cuts the sorted order; drop " OPT(unsorted));
    if (chosen.sort != SPARSUM_CONCEPTS_BY_SUPPORT && chosen.unsorted)
        error_set(error, SPARSUM_BAD_ARGUMENT, NULL, 0, "give " OPT(sort) " or " OPT(unsorted) ", not both");
    if (chosen.frequent && chosen.maximal)
        error_set(error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "give " OPT(frequent) " or " OPT(maximal) ", not both");
    if (chosen.cover && (is_selection(&chosen) || chosen.top || chosen.min_size || chosen.unsorted))
        error_set(
            error, SPARSUM_BAD_ARGUMENT, NULL, 0,
            OPT(cover) " chooses its own concepts; it takes only " OPT(min_support) " and " OPT(extents));
    return chosen;
}

static result_size measure(sparsum_context *context, const crosses *all, const void *data,
                           int32_t min_support, result_size limit)
{
    sparsum_concepts_options options = *(const sparsum_concepts_options *)data;
    options.min_support = min_support;
    if (options.frequent || options.maximal)
        return select_itemsets(context, all, &options, limit).size;
    return size_of_concepts(context, all,
                            (concept_query){.min_support = min_support, .min_size = options.min_size},
                            options.extents, limit);
}

static void select_concepts(sparsum_context *context, const sparsum_concepts_options *options, lister *job)
{
    ranked_list found = options->cover ? cover_crosses(context, &job->all, options)
                                       : select_itemsets(context, &job->all, options, (result_size){0});
    job->sorted = concepts_of_ranked(context, &found);
    if (options->cover || options->sort != SPARSUM_CONCEPTS_BY_SUPPORT)
        job->keys = memory_new(found.count, sizeof(int32_t), context->error);
    for (int64_t at = 0; job->keys && at < found.count; at++)
        if (options->cover)
            ((float *)job->keys)[at] = (float)found.sets[at].key;
        else
            ((int32_t *)job->keys)[at] = (int32_t)found.sets[at].key;
    ranked_release(&found);
}

static void start(sparsum_context *context, sparsum_table *table, const sparsum_concepts_options *options,
                  lister *job)
{
    concept_query query = {.min_support = (int32_t)larger(options->min_support, 0),
                           .min_size = options->min_size,
                           .listing = true};
    job->list = &job->sorted;
    job->with_extents = options->extents;
    job->columns[1].sets = &job->extents;
    job->all = crosses_make(context, table);
    if (options->extents || options->cover || options->maximal)
        crosses_index(&job->all);
    if (!options->top && !options->cover && !options->unsorted)
        refuse_runaway(context, &job->all, options->min_support, measure, options,
                       options->frequent || options->maximal ? "itemsets" : "concepts",
                       ", " OPT_IS(top, "100") " for the first");
    if (options->cover || is_selection(options))
        select_concepts(context, options, job);
    else if (options->unsorted)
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
    sparsum_column key = {chosen.cover                              ? "covered"
                          : chosen.sort == SPARSUM_CONCEPTS_BY_AREA ? "area"
                                                                    : "stability",
                          chosen.cover ? SPARSUM_FLOAT32 : SPARSUM_INT32, NULL, NULL, 1};
    result_add_columns(*result, &key, job->keys != NULL);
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
    concept_query query = {.min_support = (int32_t)larger(chosen.min_support, 0),
                           .min_size = chosen.min_size,
                           .enough = chosen.top};
    int64_t most = chosen.top > 0 ? chosen.top : INT64_MAX / 2;
    chosen.top = 0;
    if (chosen.maximal)
        crosses_index(&all);
    if (chosen.cover)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  OPT(cover) " lists concepts; drop " OPT(count));
    result_size size =
        is_selection(&chosen)
            ? select_itemsets(context, &all, &chosen, (result_size){(double)most, INFINITY}).size
            : (result_size){(double)count_concepts(context, &all, query), 0};
    if (isinf(size.bytes) && size.rows <= (double)most)
        refuse_combinations(context, &all);
    *count = smaller((int64_t)size.rows, most);
    crosses_release(&all);
    return call_end(own);
}
