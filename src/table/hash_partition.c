#include "table/hash_partition.h"

#include "base/memory.h"
#include "base/random.h"

enum { THREAD_RECORDS = 1 << 16 };

static void hash_new_ids(const sparsum_ids *ids, id_hashes *known, sparsum_error *error)
{
    memory_reserve(&known->hashes, ids->count, sizeof *known->hashes, error);
    for (; known->count < ids->count && error->status == SPARSUM_OK; known->count++) {
        sparsum_id_buffer buffer = {0};
        sparsum_text id = sparsum_ids_get(ids, known->count, &buffer);
        known->hashes[known->count] = (uint32_t)(id_key_of(id.data, id.length).hash >> 32);
    }
}

static uint32_t hash_of(const sparsum_table *table, int axis, int64_t record)
{
    int32_t number = table->records.numbers[axis][record];
    const uint32_t *hashes = table->hashed[axis].hashes;
    return hashes ? hashes[number] : (uint32_t)number + (uint32_t)table->ids[axis]->first_number;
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
    bool texts = table->ids[SPARSUM_ROWS]->offsets || table->ids[SPARSUM_COLUMNS]->offsets;
    memory_reserve(&all->kept, (all->count + all->dropped) / 64 + 1, sizeof *all->kept, context->error);
    for (int axis = 0; axis < 2 && texts; axis++)
        hash_new_ids(table->ids[axis], &table->hashed[axis], context->error);
    if (!context_ok(context))
        return context_status(context);
    all->fingerprint += records_fingerprint(context, all, all->sifted);
    int64_t to = all->sifted;
    for (int64_t at = to; at < all->count; at++) {
        int64_t hashes[2] = {hash_of(table, SPARSUM_ROWS, at), hash_of(table, SPARSUM_COLUMNS, at)};
        uint64_t pair =
            (uint64_t)smaller(hashes[0], hashes[1]) << 32 | (uint64_t)larger(hashes[0], hashes[1]);
        bool own = (random_mix(pair) >> 32) * (uint64_t)context->ranks >> 32 == (uint64_t)context->rank;
        all->kept[(at + all->dropped) / 64] |= (uint64_t)own << (at + all->dropped) % 64;
        records_copy(all, at, all, to);
        to += own;
    }
    all->dropped += all->count - to;
    all->count = all->sifted = to;
    return SPARSUM_OK;
}
