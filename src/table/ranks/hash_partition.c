#include "table/ranks/hash_partition.h"

#include "base/memory.h"
#include "base/random.h"

enum { THREAD_RECORDS = 1 << 16, PREFETCH_DISTANCE = 24 };

static void hash_new_ids(const sparsum_ids *ids, id_hashes *known, sparsum_error *error)
{
    memory_reserve(&known->hashes, ids->count, sizeof *known->hashes, error);
    for (; known->count < ids->count && error->status == SPARSUM_OK; known->count++) {
        sparsum_id_buffer buffer = {0};
        sparsum_text id = sparsum_ids_get(ids, known->count, &buffer);
        known->hashes[known->count] = (uint32_t)(id_key_of(id.data, id.length).hash >> 32);
    }
}

static sparsum_status hash_ids(const sparsum_context *context, sparsum_table *table)
{
    bool texts = table->ids[SPARSUM_ROWS]->offsets || table->ids[SPARSUM_COLUMNS]->offsets;
    for (int axis = 0; axis < 2 && texts; axis++)
        hash_new_ids(table->ids[axis], &table->hashed[axis], context->error);
    return context_status(context);
}

/* What a loop over the records needs, where no store can change it. */
typedef struct hashed_records {
    const int32_t *numbers[2];
    const uint32_t *hashes[2];
    uint32_t first_numbers[2];
    uint64_t ranks;
} hashed_records;

static hashed_records hashed_of(const sparsum_table *table, int32_t ranks)
{
    hashed_records all = {.ranks = (uint64_t)ranks};
    for (int axis = 0; axis < 2; axis++) {
        all.numbers[axis] = table->records.numbers[axis];
        all.hashes[axis] = table->hashed[axis].hashes;
        all.first_numbers[axis] = (uint32_t)table->ids[axis]->first_number;
    }
    return all;
}

ALWAYS_INLINE uint64_t hash_of(const hashed_records *all, int axis, int64_t record)
{
    int32_t number = all->numbers[axis][record];
    return all->hashes[axis] ? all->hashes[axis][number] : (uint32_t)number + all->first_numbers[axis];
}

ALWAYS_INLINE int32_t owner_of(const hashed_records *all, int64_t record)
{
    uint64_t row = hash_of(all, SPARSUM_ROWS, record);
    uint64_t column = hash_of(all, SPARSUM_COLUMNS, record);
    return (int32_t)((random_mix((row + column) << 32 | (row ^ column)) >> 32) * all->ranks >> 32);
}

sparsum_status find_owners(const sparsum_context *context, sparsum_table *table, int32_t *owners)
{
    if (hash_ids(context, table) != SPARSUM_OK)
        return context_status(context);
    hashed_records all = hashed_of(table, context->ranks);
    int64_t count = table->records.count;
    PARALLEL_FOR(context_threads(context, count, THREAD_RECORDS), firstprivate(all))
    for (int64_t at = 0; at < count; at++) {
        int64_t later = smaller(at + PREFETCH_DISTANCE, count - 1);
        if (all.hashes[SPARSUM_ROWS]) {
            __builtin_prefetch(all.hashes[SPARSUM_ROWS] + all.numbers[SPARSUM_ROWS][later]);
            __builtin_prefetch(all.hashes[SPARSUM_COLUMNS] + all.numbers[SPARSUM_COLUMNS][later]);
        }
        owners[at] = owner_of(&all, at);
    }
    return SPARSUM_OK;
}

uint64_t records_fingerprint(const sparsum_context *context, const records *all, int64_t first)
{
    uint64_t sum = 0;
    PARALLEL_FOR(context_threads(context, all->count - first, THREAD_RECORDS), reduction(+ : sum))
    for (int64_t at = first; at < all->count; at++) {
        uint32_t value = 0;
        if (all->values)
            memcpy(&value, &all->values[at], sizeof value);
        uint64_t cell =
            (uint64_t)all->numbers[SPARSUM_ROWS][at] << 32 | (uint64_t)all->numbers[SPARSUM_COLUMNS][at];
        sum += (random_mix(cell) | 1) * (value + 1ULL);
    }
    return sum;
}

sparsum_status hash_partition_records(const sparsum_context *context, sparsum_table *table)
{
    records *all = &table->records;
    if (!table->partial)
        return SPARSUM_OK;
    memory_reserve(&all->kept, (all->count + all->dropped) / 64 + 1, sizeof *all->kept, context->error);
    if (hash_ids(context, table) != SPARSUM_OK)
        return context_status(context);
    all->fingerprint += records_fingerprint(context, all, all->sifted);
    hashed_records hashed = hashed_of(table, context->ranks);
    int64_t to = all->sifted;
    for (int64_t at = to; at < all->count; at++) {
        bool own = owner_of(&hashed, at) == context->rank;
        all->kept[(at + all->dropped) / 64] |= (uint64_t)own << (at + all->dropped) % 64;
        records_copy(all, at, all, to);
        to += own;
    }
    all->dropped += all->count - to;
    all->count = all->sifted = to;
    return SPARSUM_OK;
}
