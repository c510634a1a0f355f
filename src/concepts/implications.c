/* sparsum_implications: the Duquenne-Guigues basis, by LinCbO (Janostik, Konecny and Krajca, 2021).
 *
 * Close-by-One walks the sets that the implications found so far leave closed, subsets first. One that is no
 * intent is a premise, and gives the next implication. Each implication counts the columns of its premise
 * that the current set lacks, and fires at 0; the counts follow the walk down and up again. */
#include <stdlib.h>

#include "base/memory.h"
#include "concepts/cbo/collect.h"
#include "concepts/pairs.h"
#include "concepts/runaway.h"
#include "dist/placement.h"
#include "runtime/options.h"

enum { PROGRESS_WORK = 1 << 20, TOO_RARE = INT32_MAX };

#define OPTIONS_TYPE sparsum_implications_options
DEFINE_OPTIONS(implications, MIN_SUPPORT_OPTION)

typedef struct watchers {
    int32_t *implications; /* whose premise has the column */
    int32_t count;
} watchers;

/* An intent on the walk's way down. Its children add the places from `next` down to after `added`. */
typedef struct stage {
    int32_t size, rows;
    int32_t added, next;
    int32_t excuses; /* on the trail before its own */
} stage;

/* Adding a place has gained an earlier one, and will do so further down while that is missing. */
typedef struct excuse {
    int32_t place, gained;
} excuse;

/* Columns go by their place in rising support, so that most that fail do so early. */
typedef struct basis {
    sparsum_context *context;
    double room;
    int32_t min_support;
    int32_t width, words;
    int32_t *columns; /* of each place */
    uint64_t *masks;  /* of each row */
    int32_t *rows;    /* those of the current set come first */

    uint64_t *set, *closure;
    int32_t *members; /* in the order of their coming */
    int32_t size;
    int32_t counted; /* the members that the counts know of */
    int32_t *gained; /* by place, or -1 */
    excuse *trail;   /* what `gained` was before */
    int64_t work;

    watchers *watching;
    int32_t *lacking, *scratch;
    uint64_t *closures; /* of each premise */
    set_pairs found;
} basis;

/* Adds what the bits have. Returns -1, or a new place before `first`. */
static int32_t add_bits(basis *job, const uint64_t *bits, int32_t first)
{
    for (int32_t word = 0; word < job->words; word++)
        for (uint64_t rest = bits[word] & ~job->set[word]; rest; rest &= rest - 1) {
            int32_t place = 64 * word + __builtin_ctzll(rest);
            if (place < first)
                return place;
            set_bit(job->set, job->members[job->size++] = place);
        }
    return -1;
}

/* Fires implications until none is left. Returns as add_bits does. */
static int32_t follow(basis *job, int32_t first)
{
    int32_t gained = -1;
    while (gained < 0 && job->counted < job->size) {
        watchers list = job->watching[job->members[job->counted++]];
        job->work += list.count;
        for (int32_t at = 0; at < list.count; at++)
            if (--job->lacking[list.implications[at]] == 0 && gained < 0)
                gained = add_bits(job, job->closures + (int64_t)list.implications[at] * job->words, first);
    }
    return gained;
}

static void go_back(basis *job, int32_t size)
{
    for (; job->size > size; job->size--) {
        int32_t place = job->members[job->size - 1];
        job->set[place / 64] &= ~((uint64_t)1 << place % 64);
        if (job->counted < job->size)
            continue;
        job->counted--;
        watchers list = job->watching[place];
        for (int32_t at = 0; at < list.count; at++)
            job->lacking[list.implications[at]]++;
    }
}

/* Moves those of the first rows that have the place to the front, and leaves what they share in `closure`. */
static int32_t close_rows(basis *job, int32_t rows, int32_t place)
{
    int32_t kept = place < 0 ? rows : 0;
    for (int32_t at = kept; at < rows; at++) {
        int32_t row = job->rows[at];
        job->rows[at] = job->rows[kept];
        job->rows[kept] = row;
        kept += has_bit(job->masks + (int64_t)row * job->words, place);
    }
    for (int32_t word = 0; word < job->words; word++) {
        uint64_t common = UINT64_MAX >> (64 - smaller(job->width - 64LL * word, 64));
        for (int32_t at = 0; at < kept && common != job->set[word]; at++)
            common &= job->masks[(int64_t)job->rows[at] * job->words + word];
        job->closure[word] = common;
    }
    job->work += rows + job->words;
    return kept;
}

static void add_side(basis *job, int side)
{
    int32_t count = 0;
    for (int32_t word = 0; word < job->words; word++) {
        uint64_t bits = side ? job->closure[word] & ~job->set[word] : job->set[word];
        count += list_bits(&bits, 1, job->columns + 64LL * word, job->scratch + count);
    }
    sort_members(job->scratch, count);
    sets_add(&job->found.lists[side], job->scratch, count, job->context->error);
}

static void add_implication(basis *job, int32_t support)
{
    sparsum_error *error = job->context->error;
    int32_t number = (int32_t)job->found.count++;
    if (number == INT32_MAX - 1)
        error_set(error, SPARSUM_BAD_DATA, NULL, 0, "a basis can have at most 2^31 - 2 implications");
    int64_t bytes =
        2 * sets_bytes(&job->found.lists[0]) + sets_bytes(&job->found.lists[1]) + 8LL * job->words * number;
    require_room(job->context, job->room, number, "implications", bytes, "raise " OPT(min_support));
    memory_reserve(&job->closures, (number + 1LL) * job->words, 8, error);
    memory_reserve(&job->lacking, number + 1, sizeof *job->lacking, error);
    memory_reserve(&job->found.supports, number + 1, sizeof *job->found.supports, error);
    for (int32_t at = 0; at < job->size; at++) {
        watchers *list = &job->watching[job->members[at]];
        if (memory_reserve(&list->implications, list->count + 1, sizeof number, error) == SPARSUM_OK)
            list->implications[list->count++] = number;
    }
    add_side(job, 0);
    add_side(job, 1);
    if (!context_ok(job->context))
        return;
    memcpy(job->closures + (int64_t)number * job->words, job->closure, (size_t)job->words * 8);
    job->lacking[number] = 0;
    job->found.supports[number] = support;
}

/* Makes an intent of the set, which has just gained `place` (-1 at the top). Returns as add_bits does, or
 * TOO_RARE. */
static int32_t enter(basis *job, int32_t place, int32_t *rows)
{
    int32_t gained = follow(job, place);
    if (gained >= 0)
        return gained;
    *rows = close_rows(job, *rows, place);
    if (*rows < job->min_support)
        return TOO_RARE;
    if (memcmp(job->closure, job->set, (size_t)job->words * 8) == 0)
        return -1;
    add_implication(job, *rows);
    gained = add_bits(job, job->closure, place);
    return gained < 0 && context_ok(job->context) ? follow(job, place) : gained;
}

static void walk_all(basis *job, int32_t rows, stage *stages)
{
    enter(job, -1, &rows);
    stages[0] = (stage){job->size, rows, -1, job->width - 1, 0};
    int32_t excuses = 0;
    for (stage *at = stages; context_ok(job->context);) {
        go_back(job, at->size);
        int32_t place = at->next--;
        if (place <= at->added) {
            for (; excuses > at->excuses; excuses--)
                job->gained[job->trail[excuses - 1].place] = job->trail[excuses - 1].gained;
            if (at == stages)
                break;
            at--;
            continue;
        }
        if (has_bit(job->set, place) || (job->gained[place] >= 0 && !has_bit(job->set, job->gained[place])))
            continue;
        set_bit(job->set, job->members[job->size++] = place);
        rows = at->rows;
        int32_t gained = enter(job, place, &rows);
        if (gained < 0) {
            *++at = (stage){job->size, rows, place, job->width - 1, excuses};
        } else if (gained != TOO_RARE && memory_reserve(&job->trail, excuses + 1, sizeof(excuse),
                                                        job->context->error) == SPARSUM_OK) {
            job->trail[excuses++] = (excuse){place, job->gained[place]};
            job->gained[place] = gained;
        }
        if (++job->work > PROGRESS_WORK) {
            job->work = 0;
            context_progress(job->context, "searching", -1);
        }
    }
}

static void find_basis(basis *job, crosses *all)
{
    arena *memory = &all->memory;
    const csr *table = &all->rows;
    for (int32_t column = 0; context_ok(job->context) && column < table->columns; column++)
        job->width += all->supports[column] >= job->min_support;
    job->words = (int32_t)divide_up(job->width, 64);
    job->masks = arena_take(memory, (int64_t)table->rows * job->words, 8);
    job->rows = arena_take(memory, table->rows, sizeof(int32_t));
    job->set = arena_take(memory, job->words, 8);
    job->closure = arena_take(memory, job->words, 8);
    int32_t **by_column[] = {&job->columns, &job->members, &job->gained, &job->scratch};
    for (int index = 0; index < COUNT_OF(by_column); index++)
        *by_column[index] = arena_take(memory, table->columns, sizeof(int32_t));
    stage *stages = arena_take(memory, job->width + 1LL, sizeof *stages);
    job->watching = arena_take(memory, job->width, sizeof *job->watching);
    if (!job->watching)
        return;
    for (int32_t column = 0, place = 0; column < table->columns; column++)
        if (all->supports[column] >= job->min_support)
            job->columns[place++] = column;
    sort_by_support(job->columns, job->width, all->supports);
    for (int32_t place = 0; place < job->width; place++) {
        job->scratch[job->columns[place]] = place;
        job->gained[place] = -1;
    }
    for (int32_t row = 0; row < table->rows; row++) {
        job->rows[row] = row;
        for (int64_t at = table->offsets[row]; at < table->offsets[row + 1]; at++)
            if (all->supports[table->indices[at]] >= job->min_support)
                set_bit(job->masks + (int64_t)row * job->words, job->scratch[table->indices[at]]);
    }
    walk_all(job, table->rows, stages);
    for (int32_t place = 0; place < job->width; place++)
        memory_free(job->watching[place].implications);
}

/* By falling support, then the shorter premise, then by its column numbers. */
static int compare_implications(const void *first, const void *second, void *data)
{
    const set_pairs *found = data;
    const set_list *premises = found->lists;
    int32_t a = *(const int32_t *)first;
    int32_t b = *(const int32_t *)second;
    int32_t order = found->supports[b] - found->supports[a];
    order = order ? order : sets_size(premises, a) - sets_size(premises, b);
    for (int32_t at = 0; order == 0 && at < sets_size(premises, a); at++)
        order = premises->members[premises->offsets[a] + at] - premises->members[premises->offsets[b] + at];
    return order;
}

static void sort_implications(set_pairs *found, sparsum_error *error)
{
    int32_t *order = found->picks[0] = memory_new(found->count, sizeof *order, error);
    found->picks[1] = memory_share(order);
    int32_t *supports = memory_new(found->count, sizeof *supports, error);
    if (!supports)
        return;
    for (int32_t at = 0; at < found->count; at++)
        order[at] = at;
    qsort_r(order, (size_t)found->count, sizeof *order, compare_implications, found);
    for (int32_t at = 0; at < found->count; at++)
        supports[at] = found->supports[order[at]];
    memory_free(found->supports);
    found->supports = supports;
}

/* Without a support, about every concept can give an implication that lists all columns. */
static result_size measure(sparsum_context *context, const crosses *all, const void *options,
                           int32_t min_support, result_size limit)
{
    (void)options;
    double count = (double)count_for_size(context, all, (concept_query){.min_support = min_support}, limit);
    return (result_size){count,
                         min_support ? 0 : count * all->rows.columns * mean_id_bytes(all, SPARSUM_COLUMNS)};
}

sparsum_status sparsum_implications(sparsum_context *context, sparsum_table *table,
                                    const sparsum_implications_options *options, sparsum_result **result,
                                    sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    call own = call_begin(context, PHASE_COMPUTE, error);
    device_choose_cpu(context);
    basis job = {.context = context, .room = room_now()};
    sparsum_implications_options chosen;
    options_take(&implications_options, options, &chosen, context->error);
    job.min_support = chosen.min_support;
    crosses all = crosses_make(context, table);
    refuse_runaway(context, &all, chosen.min_support, measure, NULL, "concepts to search", "");
    find_basis(&job, &all);
    sort_implications(&job.found, context->error);
    memory_free(job.trail);
    memory_free(job.lacking);
    memory_free(job.closures);
    crosses_release(&all);
    pairs_finish(context, &job.found, "premise", "conclusion", table->ids[SPARSUM_COLUMNS], result);
    return result_finish(call_end(own), result);
}
