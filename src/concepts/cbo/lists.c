/* Nodes whose rows are lists of columns, for as long as the table is wide and sparse. A child keeps only the
 * columns that enough of its rows have, and turns to masks once those are few or full. */
#include <string.h>

#include "concepts/cbo/walker.h"

/* With more rows than this says, looking at every count is cheaper than listing those that are met. */
enum { NUMBERS_A_ROW = 16 };

/* The rows of a concept within its parent's table, and what they have. */
typedef struct selection {
    const node *parent;
    const int32_t *rows; /* NULL: all */
    int32_t support;
    int32_t first_addable; /* a number of the parent */

    int32_t *counts; /* by the parent's number */
    int32_t *places; /* likewise: the number in the child, or -1 */
    int32_t *met;    /* the numbers with a count; once sorted out: the common, the barred, the addable */
    int32_t common, barred, addable;
    int64_t entries; /* of the barred and the addable */
} selection;

/* The top's parent is the table itself, whose offsets are wider. */
ALWAYS_INLINE const int32_t *items_of(const walker *own, const selection *chosen, int32_t at,
                                      const int32_t **end)
{
    const node *parent = chosen->parent;
    if (!chosen->rows) {
        *end = parent->items + own->job->all->rows.offsets[at + 1];
        return parent->items + own->job->all->rows.offsets[at];
    }
    *end = parent->items + parent->row_offsets[chosen->rows[at] + 1];
    return parent->items + parent->row_offsets[chosen->rows[at]];
}

static int32_t count_items(const walker *own, const selection *chosen, int32_t *met)
{
    int32_t *counts = chosen->counts;
    int32_t numbers = chosen->parent->names->count;
    int32_t count = 0;
    if (chosen->support < numbers / NUMBERS_A_ROW) {
        for (int32_t at = 0; at < chosen->support; at++)
            for (const int32_t *end, *item = items_of(own, chosen, at, &end); item < end; item++) {
                met[count] = *item;
                count += counts[*item]++ == 0;
            }
        return count;
    }
    for (int32_t at = 0; at < chosen->support; at++)
        for (const int32_t *end, *item = items_of(own, chosen, at, &end); item < end; item++)
            counts[*item]++;
    for (int32_t number = 0; number < numbers; number++) {
        met[count] = number;
        count += counts[number] > 0;
    }
    return count;
}

/* Forgets the infrequent of the numbers that were met. Returns false if all rows have a barred column. */
static bool sort_out(selection *chosen, int32_t *met, int32_t *left, int32_t min_support)
{
    int32_t count = *left;
    int32_t frequent = 0;
    for (int32_t at = 0; at < count; at++) {
        int32_t number = met[at];
        int32_t rows = chosen->counts[number];
        chosen->places[number] = -1;
        chosen->counts[number] = rows < min_support ? 0 : rows;
        met[frequent] = number;
        frequent += rows >= min_support;
    }
    *left = count = frequent;
    for (int32_t at = 0; at < count; at++) {
        if (chosen->counts[met[at]] < chosen->support)
            continue;
        if (met[at] < chosen->first_addable)
            return false;
        chosen->met[chosen->common++] = met[at];
    }
    int32_t used = chosen->common;
    for (int addable = 0; addable < 2; addable++) {
        chosen->barred = used - chosen->common;
        for (int32_t at = 0; at < count; at++) {
            int32_t rows = chosen->counts[met[at]];
            bool kept = (rows < chosen->support) & ((met[at] >= chosen->first_addable) == addable);
            chosen->met[used] = met[at];
            used += kept;
            chosen->entries += kept ? rows : 0;
        }
    }
    chosen->addable = used - chosen->common - chosen->barred;
    return true;
}

static int64_t legend_bytes(const selection *chosen)
{
    int64_t columns =
        (int64_t)chosen->parent->names->common + chosen->common + chosen->barred + chosen->addable;
    return (int64_t)sizeof(legend) + 4 * columns;
}

static void number_columns(const selection *chosen, legend *names)
{
    const legend *before = chosen->parent->names;
    const int32_t *kept = chosen->met + chosen->common;
    *names = (legend){chosen->barred + chosen->addable, before->common + chosen->common};
    for (int32_t at = 0; at < names->count; at++) {
        chosen->places[kept[at]] = at;
        names->columns[at] = before->columns[kept[at]];
    }
    int32_t *common = names->columns + names->count;
    memcpy(common, before->columns + before->count, (size_t)before->common * sizeof *common);
    for (int32_t at = 0; at < chosen->common; at++)
        common[before->common + at] = before->columns[chosen->met[at]];
}

/* Rows that have nothing addable are in no concept further down. */
static void open_masks(walker *own, const selection *chosen, int32_t words, const uint64_t *intent,
                       const uint64_t *addable)
{
    node *made = walker_next_masks(own, words, chosen->support, count_bits(addable, words));
    if (!made)
        return;
    int32_t rows = 0;
    for (int32_t at = 0; at < chosen->support; at++) {
        uint64_t *mask = memset(made->masks + (int64_t)rows * words, 0, (size_t)words * sizeof *mask);
        for (const int32_t *end, *item = items_of(own, chosen, at, &end); item < end; item++) {
            int32_t place = chosen->places[*item];
            mask[place < 0 ? 0 : place / 64] |= (uint64_t)(place >= 0) << (place & 63);
        }
        uint64_t any = 0;
        for (int32_t word = 0; word < words; word++)
            any |= mask[word] & addable[word];
        made->weights[rows] = 1;
        rows += any != 0;
    }
    made->rows = rows;
    own->job->steps->open(own, made, intent, addable, chosen->support);
}

static void turn_to_masks(walker *own, const selection *chosen)
{
    legend *names = buffer_fit(own, &own->names, legend_bytes(chosen));
    if (!names)
        return;
    number_columns(chosen, names);
    const uint64_t intent[MOST_WORDS] = {0};
    uint64_t addable[MOST_WORDS] = {0};
    for (int32_t bit = chosen->barred; bit < names->count; bit++)
        set_bit(addable, bit);
    open_masks(own, chosen, (int32_t)divide_up(names->count, 64), intent, addable);
}

static void keep_lists(walker *own, const selection *chosen)
{
    int32_t *addable = chosen->met + chosen->common + chosen->barred;
    sort_by_support(addable, chosen->addable, chosen->counts);
    int64_t child_entries = 0;
    for (int32_t at = 0; at < chosen->addable; at++)
        child_entries += chosen->counts[addable[at]];
    int64_t numbers = chosen->support + 1LL + chosen->entries + 1 + chosen->addable + 1 + child_entries;
    node *made = walker_next_node(own, 4 * numbers + legend_bytes(chosen));
    if (!made)
        return;
    int32_t *row_offsets = (int32_t *)(made + 1);
    int32_t *items = row_offsets + chosen->support + 1;
    int32_t *child_offsets = items + chosen->entries + 1;
    int32_t *child_rows = child_offsets + chosen->addable + 1;
    legend *names = (legend *)(child_rows + child_entries);
    number_columns(chosen, names);
    /* Each child's start lies one place on, where it grows into the next one's. */
    child_offsets[0] = child_offsets[1] = row_offsets[0] = 0;
    for (int32_t at = 1; at < chosen->addable; at++)
        child_offsets[at + 1] = child_offsets[at] + chosen->counts[addable[at - 1]];
    int32_t rows = 0;
    for (int32_t at = 0; at < chosen->support; at++) {
        int32_t used = row_offsets[rows];
        bool any = false;
        for (const int32_t *end, *item = items_of(own, chosen, at, &end); item < end; item++) {
            int32_t place = items[used] = chosen->places[*item];
            used += place >= 0;
            if (place >= chosen->barred) {
                child_rows[child_offsets[place - chosen->barred + 1]++] = rows;
                any = true;
            }
        }
        if (any)
            row_offsets[++rows] = used;
    }
    *made = (node){.children = chosen->addable,
                   .rows = rows,
                   .names = names,
                   .row_offsets = row_offsets,
                   .items = items,
                   .child_offsets = child_offsets,
                   .child_rows = child_rows};
    own->depth++;
}

/* Masks keep their width, and lists shed the columns that grow rare: the faster, the higher the support. */
static bool suits_masks(const selection *chosen, int32_t min_support)
{
    int64_t words = divide_up(chosen->barred + chosen->addable, 64);
    return words <= 4 ||
           (words <= MOST_WORDS && words * chosen->support * smaller(min_support, 24) <= 2 * chosen->entries);
}

static void enter(walker *own, selection chosen)
{
    const legend *names = chosen.parent->names;
    int64_t room = own->job->all->rows.columns + 1LL;
    chosen.counts = buffer_fit(own, &own->tallies, 4 * (4 * room));
    if (!chosen.counts)
        return;
    chosen.places = chosen.counts + room;
    chosen.met = chosen.places + room;
    int32_t *met = chosen.met + room;
    int32_t count = count_items(own, &chosen, met);
    if (sort_out(&chosen, met, &count, own->job->min_support)) {
        walker_emit_numbers(own, names, chosen.met, chosen.common, chosen.support);
        if (chosen.addable > 0 && names->common + chosen.common + chosen.addable >= own->job->min_size)
            (suits_masks(&chosen, own->job->min_support) ? turn_to_masks : keep_lists)(own, &chosen);
    }
    for (int32_t at = 0; at < count; at++)
        chosen.counts[met[at]] = 0;
}

void enter_list(walker *own, const node *parent, int32_t child)
{
    enter(own, (selection){.parent = parent,
                           .rows = parent->child_rows + parent->child_offsets[child],
                           .support = parent->child_offsets[child + 1] - parent->child_offsets[child],
                           .first_addable = parent->names->count - parent->children + child});
}

/* Where intents are kept as bits, the whole search has their legend. */
static void enter_top_as_masks(walker *own, selection chosen)
{
    const set_list *intents = &own->found.intents;
    const crosses *all = own->job->all;
    legend *names = buffer_fit(own, &own->names, (int64_t)sizeof(legend) + 4LL * intents->bit_count);
    chosen.places = buffer_fit(own, &own->tallies, 4LL * all->rows.columns + 4);
    if (!names || !chosen.places)
        return;
    memset(chosen.places, -1, (size_t)all->rows.columns * sizeof *chosen.places);
    *names = (legend){intents->bit_count, 0};
    uint64_t intent[MOST_WORDS] = {0};
    uint64_t addable[MOST_WORDS] = {0};
    for (int32_t bit = 0; bit < names->count; bit++) {
        int32_t column = names->columns[bit] = intents->legend[bit];
        chosen.places[column] = bit;
        set_bit(all->supports[column] == chosen.support ? intent : addable, bit);
    }
    walker_emit_mask(own, names, intent, intents->words, chosen.support);
    open_masks(own, &chosen, intents->words, intent, addable);
}

void enter_top(walker *own)
{
    const csr *table = &own->job->all->rows;
    node whole = {.items = table->indices};
    selection chosen = {.parent = &whole, .support = table->rows};
    if (own->found.intents.words) {
        enter_top_as_masks(own, chosen);
        return;
    }
    buffer same = {0};
    legend *names = buffer_fit(own, &same, (int64_t)sizeof(legend) + 4LL * table->columns);
    for (; names && names->count < table->columns; names->count++)
        names->columns[names->count] = names->count;
    whole.names = names;
    if (names)
        enter(own, chosen);
    buffer_release(own, &same);
}
