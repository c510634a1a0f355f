/* A radix sort from the top, on keys of 64 bits: the support first, and then one piece of the intent after
 * another for the concepts that still tie. */
#include "base/atomics.h"
#include "base/memory.h"
#include "concepts/cbo/collect.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW = 32, TASK_ENTRIES = 1 << 14 };

typedef struct entry {
    uint64_t key;
    int64_t number;
} entry;

/* `piece` is the first that the keys don't yet stand for. */
typedef struct range {
    int64_t first, count, piece;
} range;

typedef struct sorter {
    const sparsum_context *context;
    const set_list *intents;
    entry *entries, *spare;
    range *later; /* the large ranges, which threads share out in the next round */
    int32_t later_count;
} sorter;

static uint64_t reversed(uint64_t bits)
{
    bits = (bits & 0x5555555555555555U) << 1 | (bits >> 1 & 0x5555555555555555U);
    bits = (bits & 0x3333333333333333U) << 2 | (bits >> 2 & 0x3333333333333333U);
    return __builtin_bswap64((bits & 0x0f0f0f0f0f0f0f0fU) << 4 | (bits >> 4 & 0x0f0f0f0f0f0f0f0fU));
}

/* Of two sets of bits, the one that has the lowest differing bit comes first. */
static uint64_t piece_of(const set_list *sets, int64_t number, int64_t piece)
{
    if (sets->words)
        return ~reversed(sets->bits[number * sets->words + piece]);
    uint64_t key = 0;
    for (int64_t at = sets->offsets[number] + 2 * piece, end = at + 2; at < end; at++)
        key = key << 32 | (at < sets->offsets[number + 1] ? (uint32_t)sets->members[at] + 1 : 0);
    return key;
}

static bool comes_before(const set_list *sets, entry a, entry b, int64_t piece)
{
    for (; a.key == b.key; piece++) {
        a.key = piece_of(sets, a.number, piece);
        b.key = piece_of(sets, b.number, piece);
    }
    return a.key < b.key;
}

static void sort_few(const set_list *sets, entry *entries, int64_t count, int64_t piece)
{
    for (int64_t next = 1; next < count; next++) {
        entry own = entries[next];
        int64_t at = next;
        for (; at > 0 && comes_before(sets, own, entries[at - 1], piece); at--)
            entries[at] = entries[at - 1];
        entries[at] = own;
    }
}

/* By the highest digit in which the keys differ. `ends` gets where each digit's entries end. */
static void distribute(entry *entries, entry *spare, int64_t count, uint64_t differing, int64_t ends[DIGITS])
{
    int shift = (int)larger(64 - __builtin_clzll(differing) - DIGIT_BITS, 0);
    memset(ends, 0, DIGITS * sizeof *ends);
    for (int64_t at = 0; at < count; at++)
        ends[entries[at].key >> shift & (DIGITS - 1)]++;
    for (int64_t digit = 0, total = 0; digit < DIGITS; digit++) {
        total += ends[digit];
        ends[digit] = total - ends[digit];
    }
    for (int64_t at = 0; at < count; at++)
        spare[ends[entries[at].key >> shift & (DIGITS - 1)]++] = entries[at];
    memcpy(entries, spare, (size_t)count * sizeof *entries);
}

/* A part of over half stays in this call, which bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static void sort_range(sorter *job, int64_t first, int64_t count, int64_t piece)
{
    while (count > FEW && !context_cancelled(job->context)) {
        entry *entries = job->entries + first;
        uint64_t differing = 0;
        for (int64_t at = 1; at < count; at++)
            differing |= entries[at].key ^ entries->key;
        if (!differing) {
            for (int64_t at = 0; at < count; at++)
                entries[at].key = piece_of(job->intents, entries[at].number, piece);
            piece++;
            continue;
        }
        int64_t ends[DIGITS];
        distribute(entries, job->spare + first, count, differing, ends);
        int64_t whole = count;
        int64_t start = first;
        count = 0;
        for (int64_t digit = 0, begin = 0; digit < DIGITS; begin = ends[digit++]) {
            int64_t size = ends[digit] - begin;
            if (size >= TASK_ENTRIES) {
                job->later[atomic_add_32(&job->later_count, 1)] = (range){start + begin, size, piece};
            } else if (2 * size > whole) {
                first = start + begin;
                count = size;
            } else if (size > 1) {
                sort_range(job, start + begin, size, piece);
            }
        }
    }
    if (count <= FEW)
        sort_few(job->intents, job->entries + first, count, piece);
}

static void sort_all(sorter *job, const concept_list *list)
{
    int64_t count = list->intents.count;
    int64_t most = count / TASK_ENTRIES + 1;
    range *ranges = memory_new(2 * most, sizeof *ranges, job->context->error);
    if (!ranges)
        return;
    int threads = context_threads(job->context, count, TASK_ENTRIES);
    PARALLEL_FOR(threads)
    for (int64_t at = 0; at < count; at++)
        job->entries[at] = (entry){(uint64_t)(INT32_MAX - list->supports[at]), at};
    ranges[0] = (range){0, count, 0};
    for (int32_t round = 0, left = 1; left > 0; round++, left = job->later_count) {
        const range *now = ranges + round % 2 * most;
        job->later = ranges + (round + 1) % 2 * most;
        job->later_count = 0;
        PARALLEL_FOR((int)smaller(threads, left), schedule(dynamic))
        for (int32_t at = 0; at < left; at++)
            sort_range(job, now[at].first, now[at].count, now[at].piece);
    }
    memory_free(ranges);
}

static void gather(const sorter *job, concept_list *list, int64_t count)
{
    const set_list *from = &list->intents;
    concept_list sorted = {.intents = sets_like(from)};
    set_list *to = &sorted.intents;
    concepts_reserve(&sorted, count, sets_members(from), job->context->error);
    to->count = count = context_ok(job->context) ? count : 0;
    for (int64_t at = 0; at < count && !to->words; at++)
        to->offsets[at + 1] = to->offsets[at] + sets_size(from, job->entries[at].number);
    PARALLEL_FOR(context_threads(job->context, count, TASK_ENTRIES))
    for (int64_t at = 0; at < count; at++) {
        int64_t number = job->entries[at].number;
        sorted.supports[at] = list->supports[number];
        for (int32_t word = 0; word < to->words; word++)
            to->bits[at * to->words + word] = from->bits[number * to->words + word];
        if (!to->words)
            sets_get(from, number, to->members + to->offsets[at]);
    }
    concepts_release(list);
    *list = sorted;
}

void sort_concepts(sparsum_context *context, concept_list *list, int64_t kept)
{
    int64_t count = list->intents.count;
    sorter job = {.context = context, .intents = &list->intents};
    job.entries = memory_new(count, sizeof(entry), context->error);
    job.spare = memory_new(count, sizeof(entry), context->error);
    context_progress(context, "sorting", -1);
    sort_all(&job, list);
    memory_free(job.spare);
    if (context_goes_on(context, "sorting", -1))
        gather(&job, list, smaller(kept, count));
    memory_free(job.entries);
}

int64_t sort_bytes(const concept_list *list)
{
    int64_t bytes = sets_bytes(&list->intents) + 4 * list->intents.count;
    int64_t entries = list->intents.count * (int64_t)sizeof(entry);
    return bytes + entries + larger(bytes, entries);
}
