/* Adding a column to a concept leads to a lower one. That is a cover just if every column that it adds leads
 * there (Lindig, 2000). One pass over a concept's extent gives, for each column, the support of where it
 * leads and a hash of the extent, by which that concept is looked up. */
#include "concepts/covers.h"

#include "base/atomics.h"
#include "base/memory.h"
#include "base/random.h"

enum { ROUND_ROWS = 1 << 22, RUN_CONCEPTS = 64 };
static const char ADVICE[] = "a higher " OPT(min_support) " keeps fewer";

/* An extent's hash is the sum of each 32 of its bits times a random number, so it adds up by rows too. */
typedef struct print {
    uint64_t hash;
    int32_t support;
} print;

typedef struct __attribute__((aligned(64))) workspace {
    int32_t *intent, *extent, *met, *targets;
    uint64_t *extent_bits;
    print *prints;   /* by column; zero between uses */
    int32_t *lowers; /* of the concepts that it has done in this round */
    int64_t used;
    bool failed;
} workspace;

/* Where a concept's covers wait for the end of the round. */
typedef struct found_covers {
    int64_t first;
    int32_t count, thread;
} found_covers;

typedef struct coverer {
    const crosses *all;
    const concept_list *concepts;
    int32_t min_support;
    int32_t bottom;    /* the concept without rows, or -1 */
    uint64_t *factors; /* for each 32 rows */
    uint64_t *hashes;  /* of each concept */
    int32_t *slots;    /* a concept plus 1 */
    int slot_bits;
    workspace *spaces;
    found_covers *found;
} coverer;

static int32_t find_extent(const coverer *job, int32_t number, workspace *own, int32_t *size)
{
    *size = sets_get(&job->concepts->intents, number, own->intent);
    return crosses_extent(job->all, own->intent, *size, own->extent);
}

static uint64_t first_slot(const coverer *job, uint64_t hash)
{
    return hash * 0x9e3779b97f4a7c15U >> (64 - job->slot_bits);
}

static uint64_t hash_of_row(const coverer *job, int32_t row)
{
    return job->factors[row / 32] << row % 32;
}

static void enter_concept(const coverer *job, int32_t number, workspace *own)
{
    int32_t size;
    for (int32_t at = find_extent(job, number, own, &size); at-- > 0;)
        job->hashes[number] += hash_of_row(job, own->extent[at]);
    uint64_t slot = first_slot(job, job->hashes[number]);
    while (!atomic_replace_32(&job->slots[slot], 0, number + 1))
        slot = (slot + 1) & ((1ULL << job->slot_bits) - 1);
}

static bool holds(const set_list *sets, int32_t set, int32_t member)
{
    if (sets->words)
        return has_bit(sets->bits + (int64_t)set * sets->words,
                       lower_bound(sets->legend, 0, sets->bit_count, member));
    const int32_t *members = sets->members + sets->offsets[set];
    int32_t at = lower_bound(members, 0, sets_size(sets, set), member);
    return at < sets_size(sets, set) && members[at] == member;
}

static bool includes(const set_list *sets, int32_t set, int32_t part, const int32_t *members, int32_t size)
{
    for (int64_t word = 0; word < sets->words; word++)
        if (sets->bits[part * (int64_t)sets->words + word] & ~sets->bits[set * (int64_t)sets->words + word])
            return false;
    for (int32_t at = 0; at < size && !sets->words; at++)
        if (!holds(sets, set, members[at]))
            return false;
    return true;
}

/* A concept of that support with all those columns can only be the one sought, so no hash is trusted. */
static int32_t look_up(const coverer *job, int32_t upper, const workspace *own, int32_t size, int32_t column)
{
    const set_list *intents = &job->concepts->intents;
    for (uint64_t slot = first_slot(job, own->prints[column].hash);;
         slot = (slot + 1) & ((1ULL << job->slot_bits) - 1)) {
        int32_t lower = job->slots[slot] - 1;
        if (lower < 0 ||
            (job->hashes[lower] == own->prints[column].hash &&
             job->concepts->supports[lower] == own->prints[column].support && holds(intents, lower, column) &&
             includes(intents, lower, upper, own->intent, size)))
            return lower;
    }
}

/* Each fills the prints of the columns that it lists in `met`, and returns how many those are. */
static int32_t print_by_rows(const coverer *job, int32_t support, workspace *own)
{
    const csr *rows = &job->all->rows;
    int32_t met = 0;
    for (const int32_t *row = own->extent; row < own->extent + support; row++) {
        uint64_t hash = hash_of_row(job, *row);
        for (int64_t place = rows->offsets[*row], end = rows->offsets[*row + 1]; place < end; place++) {
            int32_t column = own->met[met] = rows->indices[place];
            met += own->prints[column].support++ == 0;
            own->prints[column].hash += hash;
        }
    }
    return met;
}

static int32_t print_by_columns(const coverer *job, int32_t upper, int32_t support, workspace *own)
{
    const crosses *all = job->all;
    const set_list *intents = &job->concepts->intents;
    int64_t words = divide_up(all->rows.rows, 64);
    memset(own->extent_bits, 0, (size_t)words * sizeof *own->extent_bits);
    for (int32_t at = 0; at < support; at++)
        set_bit(own->extent_bits, own->extent[at]);
    int32_t met = 0;
    for (int32_t bit = 0; bit < intents->bit_count; bit++) {
        if (has_bit(intents->bits + (int64_t)upper * intents->words, bit))
            continue;
        int32_t column = own->met[met++] = intents->legend[bit];
        print sum = {0, 0};
        for (int64_t word = 0; all->column_bits[column] && word < words; word++) {
            uint64_t rows = own->extent_bits[word] & all->column_bits[column][word];
            sum.hash += (uint32_t)rows * job->factors[2 * word] + (rows >> 32) * job->factors[2 * word + 1];
            sum.support += __builtin_popcountll(rows);
        }
        for (int32_t at = all->column_offsets[column];
             !all->column_bits[column] && at < all->column_offsets[column + 1]; at++)
            if (has_bit(own->extent_bits, all->column_rows[at]))
                sum = (print){sum.hash + hash_of_row(job, all->column_rows[at]), sum.support + 1};
        own->prints[column] = sum;
    }
    return met;
}

/* Leaves the lower covers in `targets`, and returns how many there are. */
static int32_t find_covers(const coverer *job, int32_t upper, workspace *own)
{
    const csr *rows = &job->all->rows;
    const set_list *intents = &job->concepts->intents;
    int32_t size;
    int32_t support = find_extent(job, upper, own, &size);
    bool full = intents->words &&
                support * (rows->entries / rows->rows) > intents->bit_count * divide_up(rows->rows, 64);
    int32_t met = support <= job->min_support ? 0
                  : full                      ? print_by_columns(job, upper, support, own)
                                              : print_by_rows(job, support, own);
    int32_t count = 0;
    for (int32_t at = 0; at < met; at++) {
        int32_t having = own->prints[own->met[at]].support;
        if (having >= job->min_support && having < support)
            own->targets[count++] = look_up(job, upper, own, size, own->met[at]);
        own->prints[own->met[at]] = (print){0, 0};
    }
    sort_members(own->targets, count);
    int32_t covers = 0;
    for (int32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && own->targets[end] == own->targets[first])
            end++;
        if (end - first == sets_size(&job->concepts->intents, own->targets[first]) - size)
            own->targets[covers++] = own->targets[first];
    }
    if (count == 0 && job->bottom >= 0)
        own->targets[covers++] = job->bottom;
    return covers;
}

static void cover_concept(const coverer *job, int32_t upper, workspace *own)
{
    int32_t count = find_covers(job, upper, own);
    own->failed |= memory_reserve(&own->lowers, own->used + count, sizeof *own->lowers, NULL) != SPARSUM_OK;
    if (own->failed)
        return;
    memcpy(own->lowers + own->used, own->targets, (size_t)count * sizeof *own->lowers);
    job->found[upper] = (found_covers){own->used, count, (int32_t)(own - job->spaces)};
    own->used += count;
}

static void keep_round(sparsum_context *context, const coverer *job, int threads, int32_t first, int32_t end,
                       lattice *made)
{
    int64_t count = made->count;
    for (workspace *own = job->spaces; own < job->spaces + threads; own->used = 0, own++) {
        count += own->used;
        if (own->failed)
            error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0,
                      "out of memory for the lattice's pairs; raise " OPT(min_support));
    }
    memory_reserve(&made->lowers, count, sizeof *made->lowers, context->error);
    memory_reserve(&made->uppers, count, sizeof *made->uppers, context->error);
    for (int32_t upper = first; upper < end && context_ok(context); upper++)
        for (int32_t at = 0; at < job->found[upper].count; at++) {
            made->lowers[made->count] =
                job->spaces[job->found[upper].thread].lowers[job->found[upper].first + at];
            made->uppers[made->count++] = upper;
        }
}

/* Visits the concepts that have rows, in rounds between which it reports progress. */
static void visit_all(sparsum_context *context, const coverer *job, int threads,
                      void (*visit)(const coverer *, int32_t, workspace *), lattice *made)
{
    int32_t count = job->bottom >= 0 ? job->bottom : (int32_t)job->concepts->intents.count;
    for (int32_t first = 0, end = 0; first < count && context_ok(context); first = end) {
        for (int64_t rows = 0; end < count && (rows < ROUND_ROWS || end - first < threads); end++)
            rows += job->concepts->supports[end] + RUN_CONCEPTS;
        PARALLEL_FOR(threads,
                     schedule(dynamic, larger(smaller((end - first) / (8 * threads), RUN_CONCEPTS), 1)))
        for (int32_t number = first; number < end; number++)
            if (!context_cancelled(context))
                visit(job, number, &job->spaces[omp_get_thread_num()]);
        context_progress(context, "linking", (double)end / count);
        keep_round(context, job, threads, first, end, made);
        lattice_require(context, made, 0);
    }
}

void lattice_make(sparsum_context *context, const crosses *all, int32_t min_support, lattice *made)
{
    *made = (lattice){.room = room_now()};
    const concept_list *concepts = &made->concepts;
    made->concepts = collect_concepts(context, all, (concept_query){.min_support = min_support}, 0, ADVICE);
    int64_t count = concepts->intents.count;
    if (count >= INT32_MAX)
        error_set(context->error, SPARSUM_BAD_DATA, NULL, 0,
                  "a lattice can have at most 2^31 - 2 concepts; raise " OPT(min_support));
    if (!context_ok(context) || count == 0)
        return;
    coverer job = {.all = all,
                   .concepts = concepts,
                   .min_support = (int32_t)larger(min_support, 1),
                   .bottom = concepts->supports[count - 1] == 0 ? (int32_t)count - 1 : -1,
                   .slot_bits = bits_for(2 * count)};
    int threads = context_threads(context, count * all->rows.rows, 1 << 16);
    arena memory = arena_in(context, ON_HOST);
    job.hashes = arena_take(&memory, count, sizeof *job.hashes);
    job.factors = arena_take(&memory, all->rows.rows / 32 + 2, sizeof *job.factors);
    for (int32_t at = 0; job.factors && at < all->rows.rows / 32 + 2; at++)
        job.factors[at] = random_mix((uint64_t)at) | 1;
    job.slots = arena_take(&memory, 1LL << job.slot_bits, sizeof *job.slots);
    job.found = arena_take(&memory, count, sizeof *job.found);
    job.spaces = arena_take(&memory, threads, sizeof *job.spaces);
    for (int thread = 0; job.spaces && thread < threads; thread++) {
        workspace *own = &job.spaces[thread];
        own->intent = arena_take(&memory, all->longest_row, sizeof(int32_t));
        own->extent = arena_take(&memory, all->rows.rows, sizeof(int32_t));
        own->met = arena_take(&memory, all->rows.columns + 1LL, sizeof(int32_t));
        own->targets = arena_take(&memory, all->rows.columns + 1LL, sizeof(int32_t));
        own->prints = arena_take(&memory, all->rows.columns, sizeof(print));
        own->extent_bits = arena_take(&memory, all->rows.rows / 64 + 1, sizeof(uint64_t));
    }
    if (job.factors && job.spaces) {
        visit_all(context, &job, threads, enter_concept, made);
        visit_all(context, &job, threads, cover_concept, made);
    }
    for (int thread = 0; job.spaces && thread < threads; thread++)
        memory_free(job.spaces[thread].lowers);
    arena_release(&memory);
}

void lattice_require(const sparsum_context *context, const lattice *made, int64_t more)
{
    const set_list *intents = &made->concepts.intents;
    int64_t bytes =
        sets_bytes(intents) + 4 * intents->count + 8 * made->count + (int64_t)context->held[ON_HOST];
    require_room(context, made->room, made->count, "pairs of concepts", bytes + more, ADVICE);
}

void lattice_release(lattice *made)
{
    concepts_release(&made->concepts);
    memory_free(made->lowers);
    memory_free(made->uppers);
}
