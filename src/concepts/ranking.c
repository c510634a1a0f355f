#include "concepts/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "base/atomics.h"
#include "base/memory.h"
#include "concepts/cbo/collect.h"
#include "dist/placement.h"

enum { SUPPORT_STEP = 2, ROW_BYTES = 8, RULE_BYTES = 56, CHECKED_SETS = 1 << 12 };

static int compare_sets(const void *first, const void *second, void *data)
{
    const ranked_set *a = first;
    const ranked_set *b = second;
    const int32_t *members = data;
    if (a->key != b->key)
        return a->key > b->key ? -1 : 1;
    int32_t order = a->support != b->support ? b->support - a->support : a->size - b->size;
    for (int32_t at = 0; order == 0 && at < a->size; at++)
        order = members[a->first + at] - members[b->first + at];
    return order ? order : a->conclusion - b->conclusion;
}

static bool make_room(ranked_list *list, int64_t sets, int64_t members, sparsum_error *error)
{
    memory_reserve(&list->sets, list->count + sets, sizeof *list->sets, error);
    return memory_reserve(&list->members, list->used + members, sizeof *list->members, error) == SPARSUM_OK;
}

static void keep_best(ranked_list *list, int32_t top, sparsum_error *error)
{
    if (list->count > 1)
        qsort_r(list->sets, (size_t)list->count, sizeof *list->sets, compare_sets, list->members);
    int32_t *members = top && list->count >= top ? memory_new(list->used + 1, sizeof *members, error) : NULL;
    if (!members)
        return;
    list->count = top;
    list->worst = list->sets[top - 1];
    list->used = 0;
    for (ranked_set *set = list->sets; set < list->sets + top; list->used += set++->size) {
        memcpy(members + list->used, list->members + set->first, (size_t)set->size * sizeof *members);
        set->first = list->used;
    }
    memory_free(list->members);
    list->members = members;
}

void ranking_offer(ranking *job, int thread, ranked_set set, const int32_t *members, bool again,
                   sparsum_error *error)
{
    ranked_list *list = &job->lists[thread];
    list->size.rows++;
    list->size.bytes +=
        set.size * job->id_bytes + (set.premise_support ? RULE_BYTES + job->id_bytes : ROW_BYTES);
    if (job->limit.rows > 0 && !size_fits(list->size, job->limit))
        store_32(&job->walk.stop, 1);
    again &= !job->top; /* a cut moves them */
    if (job->counting || !make_room(list, 1, set.size, error))
        return;
    if (!again) {
        memcpy(list->members + list->used, members, (size_t)set.size * sizeof *members);
        sort_members(list->members + list->used, set.size);
        list->used += set.size;
    }
    set.first = list->used - set.size;
    list->sets[list->count++] = set;
    if (job->top && list->count >= 2LL * job->top)
        keep_best(list, job->top, error);
    if (list->count % CHECKED_SETS != 0)
        return;
    int64_t grown = list->count * (int64_t)sizeof set + 4 * list->used - list->told_bytes;
    list->told_bytes += grown;
    /* Joining and sorting the lists takes as much again, twice. */
    double needed = 3.0 * (double)__atomic_add_fetch(&job->held_bytes, grown, __ATOMIC_RELAXED);
    if (needed > job->room)
        error_set(error, SPARSUM_NO_MEMORY, NULL, 0,
                  "those that were found need more than %s of memory, which is all there is; " OPT(top) " or a higher " OPT(min_support) " keep fewer%s", phrase_bytes(job->room).text,
                                               job->advice ? job->advice : "");
}

void ranked_release(ranked_list *list)
{
    memory_free(list->sets);
    memory_free(list->members);
    *list = (ranked_list){.worst = list->worst};
}

static void join(ranked_list *all, ranked_list *own, sparsum_error *error)
{
    all->size.rows += own->size.rows;
    all->size.bytes += own->size.bytes;
    if (own->count > 0 && make_room(all, own->count, own->used, error)) {
        memcpy(all->members + all->used, own->members, (size_t)own->used * sizeof *own->members);
        for (int64_t at = 0; at < own->count; at++) {
            all->sets[all->count] = own->sets[at];
            all->sets[all->count++].first += all->used;
        }
        all->used += own->used;
    }
    ranked_release(own);
}

void refuse_combinations(sparsum_context *context, const crosses *all)
{
    error_set(context->error, SPARSUM_BAD_DATA, all->table->name, 0,
              "rows share hundreds of columns, which have too many combinations; raise " OPT(min_support));
}

void ranking_run(sparsum_context *context, ranking *job)
{
    arena host = arena_in(context, ON_HOST);
    device_choose_cpu(context);
    job->context = context;
    job->threads = context->threads;
    job->lists = arena_take(&host, job->threads, sizeof *job->lists);
    job->room = context->memory_limit ? fmin(room_now(), (double)context->memory_limit) : room_now();
    job->id_bytes = job->lists ? mean_id_bytes(job->walk.all, SPARSUM_COLUMNS) : 0;
    job->walk.data = job;
    job->found = (ranked_list){.worst.key = -INFINITY};
    for (int64_t support = job->top && !job->one_walk ? job->walk.all->rows.rows / SUPPORT_STEP : 0;
         job->lists && context_ok(context); support /= SUPPORT_STEP) {
        job->support = (int32_t)larger(support, job->min_support);
        job->walk.least_count = job->watches_all ? 1 : job->min_support;
        job->held_bytes = 0;
        ranked_release(&job->found);
        for (int thread = 0; thread < job->threads; thread++)
            job->lists[thread].worst = job->found.worst;
        walk_itemsets(context, &job->walk);
        for (int thread = 0; thread < job->threads; thread++)
            join(&job->found, &job->lists[thread], context->error);
        if (context_ok(context))
            keep_best(&job->found, job->top, context->error);
        if (job->support == job->min_support || job->walk.stop)
            break;
    }
    if (job->walk.stop && job->limit.rows == 0)
        refuse_combinations(context, job->walk.all);
    job->found.size.bytes = job->walk.stop ? INFINITY : job->found.size.bytes;
    arena_release(&host);
}
