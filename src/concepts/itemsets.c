#include "concepts/itemsets.h"

#include <stdlib.h>

#include "base/atomics.h"
#include "base/memory.h"

enum { DEEPEST = 500, CELLS_AN_ENTRY = 64, ROUND_CHILDREN = 256, THREAD_ENTRIES = 1 << 12 };

/* A set's rows, by the slots of its columns. The addable ones have the first slots, and lists of their rows.
 */
typedef struct row_lists {
    const int64_t *offsets;
    const int32_t *slots;
    int64_t *starts;
    int32_t *rows;
} row_lists;

typedef struct level {
    counted_column *columns;
    row_word *words;
} level;

typedef struct __attribute__((aligned(64))) strider {
    sparsum_context *context;
    itemset_walk *walk;
    const column_counter *counter;
    int thread;
    int32_t *members, *marks, *met; /* marks are by slot, and 0 between uses */
    uint64_t *bits;
    int64_t words;
    level levels[DEEPEST + 1], focus;
    sparsum_error error;
} strider;

static int compare_columns(const void *first, const void *second)
{
    const counted_column *a = first;
    const counted_column *b = second;
    return a->order != b->order   ? a->order - b->order
           : a->count != b->count ? a->count - b->count
                                  : a->column - b->column;
}

/* Returns how many children the set has; their columns come first. */
static int32_t visit(strider *own, itemset *set, int depth)
{
    itemset_walk *walk = own->walk;
    if (depth == DEEPEST)
        store_32(&walk->stop, 1);
    if (own->error.status != SPARSUM_OK || load_32(&walk->stop) || context_cancelled(own->context))
        return 0;
    int32_t kept = 0;
    for (int32_t at = 0; at < set->count; at++) {
        set->columns[kept] = set->columns[at];
        kept += set->columns[at].count >= walk->least_count;
    }
    set->count = kept;
    if (!walk->visit(walk->data, own->thread, set, &own->error))
        return 0;
    int32_t children = kept = 0;
    for (int32_t at = 0; at < set->count; at++) {
        counted_column each = set->columns[at];
        if (each.roles & ADDABLE) {
            set->columns[kept++] = set->columns[children];
            set->columns[children++] = each;
        } else if (each.roles) {
            set->columns[kept++] = each;
        }
    }
    set->count = kept;
    qsort(set->columns, (size_t)children, sizeof *set->columns, compare_columns);
    return children;
}

int32_t itemset_focus(itemset *set, const counted_column *target, int32_t needed)
{
    strider *own = set->strider;
    if (!own ||
        UNTIL_FAILURE(memory_reserve(&own->focus.words, set->row_words, sizeof(row_word), &own->error),
                      memory_reserve(&own->focus.columns, set->count, sizeof(counted_column), &own->error)) !=
            SPARSUM_OK)
        return 0;
    const row_word *rows = own->levels[set->depth].words;
    const uint64_t *having = own->bits + target->slot * own->words;
    int64_t count = 0;
    for (const row_word *word = rows; word < rows + set->row_words; word++) {
        own->focus.words[count] = (row_word){word->bits & having[word->place], word->place};
        count += own->focus.words[count].bits != 0;
    }
    itemset inside = {.columns =
                          memcpy(own->focus.columns, set->columns, (size_t)set->count * sizeof *set->columns),
                      .count = set->count};
    own->counter->count(own->bits, own->words, own->focus.words, count, &inside);
    int32_t addable = 0;
    for (int32_t at = 0; at < set->count; at++) {
        counted_column *each = &set->columns[at];
        each->order = inside.columns[at].count;
        each->roles &= each->order < needed || each == target ? ~ADDABLE : ~0;
        inside.columns[addable] = *each;
        addable += each->roles & ADDABLE;
    }
    int32_t staying = 0;
    for (const row_word *word = rows; word < rows + set->row_words; word++) {
        uint64_t left = word->bits & ~having[word->place];
        for (int32_t at = 0; at < addable && left; at++)
            left &= own->bits[inside.columns[at].slot * own->words + word->place];
        staying += left ? __builtin_popcountll(left) : 0;
    }
    return staying;
}

/* It has no columns yet, but room for them. */
static itemset start_child(strider *own, const itemset *parent, int32_t child, int depth)
{
    if (parent->members != own->members)
        memcpy(own->members, parent->members, (size_t)parent->size * sizeof *own->members);
    own->members[parent->size] = parent->columns[child].column;
    memory_reserve(&own->levels[depth].columns, parent->count, sizeof(counted_column), &own->error);
    return (itemset){
        own->members, parent->size + 1, parent->columns[child].count, own->levels[depth].columns, 0, NULL, 0,
        depth};
}

static void inherit(const itemset *parent, int32_t child, int32_t at, itemset *set)
{
    counted_column each = parent->columns[at];
    each.roles = at == child ? 0 : at < child ? each.roles & ~ADDABLE : each.roles;
    set->columns[set->count] = each;
    set->count += each.roles != 0;
}

// NOLINTBEGIN(misc-no-recursion): up to DEEPEST
static void walk_bits(strider *own, const itemset *parent, int32_t children, int64_t row_words, int depth)
{
    level *next = &own->levels[depth + 1];
    memory_reserve(&next->words, row_words, sizeof *next->words, &own->error);
    for (int32_t child = 0; child < children && !load_32(&own->walk->stop); child++) {
        itemset set = start_child(own, parent, child, depth + 1);
        if (own->error.status != SPARSUM_OK)
            return;
        const uint64_t *added = own->bits + parent->columns[child].slot * own->words;
        int64_t count = 0;
        for (const row_word *word = own->levels[depth].words; word < own->levels[depth].words + row_words;
             word++) {
            next->words[count] = (row_word){word->bits & added[word->place], word->place};
            count += next->words[count].bits != 0;
        }
        for (int32_t at = 0; at < parent->count; at++)
            inherit(parent, child, at, &set);
        own->counter->count(own->bits, own->words, next->words, count, &set);
        set.strider = own;
        set.row_words = count;
        int32_t more = visit(own, &set, depth + 1);
        if (more > 0)
            walk_bits(own, &set, more, count, depth + 1);
    }
}

/* Leaves each column's new slot, and 1, in the mark of its old one; and the old ones in `met`. */
static void renumber(strider *own, itemset *set)
{
    for (int32_t at = 0; at < set->count; at++) {
        own->marks[own->met[at] = set->columns[at].slot] = at + 1;
        set->columns[at].slot = at;
    }
}

static void clear_marks(strider *own, int32_t count)
{
    for (int32_t at = 0; at < count; at++)
        own->marks[own->met[at]] = 0;
}

/* `rows` are among those of `from`; NULL for all. Release the lists in any case. */
static row_lists make_lists(strider *own, const row_lists *from, const int32_t *rows, itemset *set,
                            int32_t children)
{
    int64_t *starts = memory_new(children + 2LL, sizeof *starts, &own->error);
    int64_t entries = 0;
    for (int32_t at = 0; starts && at < set->count; at++) {
        entries += set->columns[at].count;
        if (at < children)
            starts[at + 2] = entries;
    }
    int64_t *offsets = memory_new(set->support + 1LL, sizeof *offsets, &own->error);
    int32_t *slots = memory_new(entries, sizeof *slots, &own->error);
    row_lists made = {offsets, slots, starts, NULL};
    if (starts && offsets && slots)
        made.rows = memory_new(starts[children + 1], sizeof(int32_t), &own->error);
    if (!made.rows)
        return made;
    renumber(own, set);
    entries = 0;
    for (int32_t row = 0; row < set->support; offsets[++row] = entries) {
        const int64_t *bounds = from->offsets + (rows ? rows[row] : row);
        for (int64_t at = bounds[0]; at < bounds[1]; at++) {
            int32_t mark = own->marks[from->slots[at]];
            if (mark > 0)
                slots[entries++] = mark - 1;
            if (mark > 0 && mark <= children)
                made.rows[starts[mark]++] = row;
        }
    }
    clear_marks(own, set->count);
    return made;
}

static void release_lists(const row_lists *lists)
{
    memory_free(lists->offsets);
    memory_free(lists->slots);
    memory_free(lists->starts);
    memory_free(lists->rows);
}

static bool make_bits(strider *own, const row_lists *from, const int32_t *rows, itemset *set, int depth)
{
    int64_t words = own->words = divide_up(set->support, 64);
    memory_reserve(&own->bits, words * set->count, sizeof *own->bits, &own->error);
    if (memory_reserve(&own->levels[depth].words, words, sizeof(row_word), &own->error) != SPARSUM_OK)
        return false;
    memset(own->bits, 0, (size_t)(words * set->count) * sizeof *own->bits);
    renumber(own, set);
    for (int32_t row = 0; row < set->support; row++)
        for (int64_t at = from->offsets[rows[row]]; at < from->offsets[rows[row] + 1]; at++)
            if (own->marks[from->slots[at]])
                set_bit(own->bits + (own->marks[from->slots[at]] - 1) * words, row);
    clear_marks(own, set->count);
    for (int64_t at = 0; at < words; at++)
        own->levels[depth].words[at] = (row_word){UINT64_MAX, at};
    return true;
}

static void walk_lists(strider *own, const row_lists *lists, const itemset *parent, int32_t child, int depth)
{
    itemset set = start_child(own, parent, child, depth);
    if (own->error.status != SPARSUM_OK || load_32(&own->walk->stop))
        return;
    const int32_t *rows = lists->rows + lists->starts[child];
    int32_t met = 0;
    for (int32_t row = 0; row < set.support; row++)
        for (int64_t at = lists->offsets[rows[row]]; at < lists->offsets[rows[row] + 1]; at++)
            met += own->marks[own->met[met] = lists->slots[at]]++ == 0;
    for (int32_t at = 0; at < met; at++) {
        int32_t place = set.count;
        inherit(parent, child, own->met[at], &set);
        set.columns[place].count = own->marks[own->met[at]];
    }
    clear_marks(own, met);
    int32_t children = visit(own, &set, depth);
    int64_t entries = 0;
    for (int32_t at = 0; children > 0 && at < set.count; at++)
        entries += set.columns[at].count;
    if (children > 0 && (int64_t)set.count * set.support <= CELLS_AN_ENTRY * entries) {
        if (make_bits(own, lists, rows, &set, depth))
            walk_bits(own, &set, children, own->words, depth);
    } else if (children > 0) {
        row_lists next = make_lists(own, lists, rows, &set, children);
        for (int32_t at = 0; next.rows && at < children; at++)
            walk_lists(own, &next, &set, at, depth + 1);
        release_lists(&next);
    }
}
// NOLINTEND(misc-no-recursion)

static void walk_from_top(strider *striders, int threads, itemset *top)
{
    sparsum_context *context = striders->context;
    const crosses *all = striders->walk->all;
    for (int32_t column = 0; column < all->rows.columns; column++)
        top->columns[top->count++] =
            (counted_column){column, all->supports[column], ADDABLE | WATCHED, column, 0};
    int32_t children = visit(striders, top, 0);
    if (children == 0)
        return;
    row_lists lists = make_lists(striders, &(row_lists){all->rows.offsets, all->rows.indices, NULL, NULL},
                                 NULL, top, children);
    for (int64_t first = 0; lists.rows && first < children && context_goes_on(context, "searching", -1);
         first += (int64_t)ROUND_CHILDREN * threads) {
        PARALLEL_FOR(threads, schedule(dynamic))
        for (int64_t child = first; child < smaller(first + (int64_t)ROUND_CHILDREN * threads, children);
             child++)
            walk_lists(&striders[omp_get_thread_num()], &lists, top, (int32_t)child, 1);
    }
    release_lists(&lists);
}

void walk_itemsets(sparsum_context *context, itemset_walk *walk)
{
    const crosses *all = walk->all;
    arena host = arena_in(context, ON_HOST);
    int threads = context_threads(context, all->rows.entries, THREAD_ENTRIES);
    strider *striders = arena_take(&host, threads, sizeof *striders);
    for (int thread = 0; striders && thread < threads; thread++) {
        strider *own = &striders[thread];
        *own = (strider){context, walk, SIMD_PICK(context->isa, column_counter), .thread = thread};
        own->members = arena_take(&host, all->longest_row, sizeof *own->members);
        own->marks = arena_take(&host, all->rows.columns, sizeof *own->marks);
        own->met = arena_take(&host, all->rows.columns + 1LL, sizeof *own->met);
    }
    itemset top = {arena_take(&host, all->longest_row, sizeof(int32_t)),
                   0,
                   all->rows.rows,
                   arena_take(&host, all->rows.columns, sizeof(counted_column)),
                   0,
                   NULL,
                   0,
                   0};
    if (striders && top.columns)
        walk_from_top(striders, threads, &top);
    for (int thread = 0; striders && thread < threads; thread++) {
        error_pass_on(context->error, &striders[thread].error, NULL, 0);
        memory_free(striders[thread].bits);
        memory_free(striders[thread].focus.words);
        memory_free(striders[thread].focus.columns);
        for (int depth = 0; depth <= DEEPEST; depth++) {
            memory_free(striders[thread].levels[depth].columns);
            memory_free(striders[thread].levels[depth].words);
        }
    }
    context_check(context);
    arena_release(&host);
}
