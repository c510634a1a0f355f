#include "table/ids/ids.h"

#include "base/digits.h"
#include "base/memory.h"
#include "base/portable.h"
#include "base/text.h"
#include "runtime/threads/parallel.h"

enum { FIRST_SLOTS = 64, SPARSE_UP_TO_SLOTS = 1 << 17, PREFETCH_DISTANCE = 16, LONGEST_NUMBER = 10 };
enum { INDEXING_THREADS = 3 }; /* fewer would not make up for their comparisons */

static id_key stored_key(const sparsum_ids *ids, int32_t number)
{
    sparsum_text id = ids_text(ids, number);
    return id_key_of(id.data, id.length);
}

static void fill_slot(const sparsum_ids *ids, id_slot *slot, const id_key *key, int32_t number)
{
    slot->head = key->tail & ID_LONG ? (uint64_t)ids->offsets[number] << 16 | key->length : key->head;
    slot->tail = key->tail;
    __atomic_store_n(&slot->number_plus_one, (uint32_t)number + 1, __ATOMIC_RELAXED);
}

/* While the index fits in a core's cache, a quarter full is worth its fewer collisions. */
static uint64_t slots_for(int64_t count)
{
    int64_t roomy = smaller(4 * count, SPARSE_UP_TO_SLOTS);
    return (uint64_t)1 << bits_for(larger(FIRST_SLOTS, larger(roomy, 2 * count)));
}

/* Threads may do this side by side. Returns false if the id is there already. */
static bool claim_slot(const sparsum_ids *ids, int32_t number)
{
    id_key key = stored_key(ids, number);
    for (uint64_t at = key.hash;; at++) {
        id_slot *slot = &ids->slots[at & ids->slot_mask];
        uint32_t there = 0;
        if (__atomic_compare_exchange_n(&slot->number_plus_one, &there, (uint32_t)number + 1, false,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            fill_slot(ids, slot, &key, number);
            return true;
        }
        if (text_equals(ids_text(ids, (int32_t)there - 1), ids_text(ids, number)))
            return false;
    }
}

static bool index_in_parallel(const sparsum_ids *ids, int threads)
{
    int distinct = 1;
    PARALLEL_FOR(threads, reduction(& : distinct))
    for (int32_t number = 0; number < ids->count; number++) {
        id_key later = stored_key(ids, (int32_t)smaller((int64_t)number + PREFETCH_DISTANCE, ids->count - 1));
        ids_prefetch_slot(ids, &later);
        distinct &= claim_slot(ids, number);
    }
    return distinct;
}

static sparsum_status build_index(sparsum_ids *ids, uint64_t slot_count, int threads, sparsum_error *error)
{
    id_slot *slots = memory_new((int64_t)slot_count, sizeof *slots, error);
    if (!slots)
        return SPARSUM_NO_MEMORY;
    memory_free(ids->slots);
    ids->slots = slots;
    ids->slot_mask = slot_count - 1;
    if (threads >= INDEXING_THREADS && ids->count >= SPARSE_UP_TO_SLOTS) {
        if (index_in_parallel(ids, threads))
            return SPARSUM_OK;
        memset(slots, 0, slot_count * sizeof *slots); /* one thread names the repeat */
    }
    for (int32_t number = 0; number < ids->count; number++) {
        if (number < ids->count - PREFETCH_DISTANCE) {
            id_key later = stored_key(ids, number + PREFETCH_DISTANCE);
            ids_prefetch_slot(ids, &later);
        }
        id_key key = stored_key(ids, number);
        id_slot *slot = ids_probe(ids, &key);
        if (slot->number_plus_one)
            return fail(error, SPARSUM_BAD_DATA, "the id %s comes twice",
                        phrase_quoted(ids_text(ids, number)).text);
        fill_slot(ids, slot, &key, number);
    }
    return SPARSUM_OK;
}

/* Taken in the order of their slots, the ids fill the new ones in two runs, and a short one is not read
 * again. */
static sparsum_status grow_index(sparsum_ids *ids, uint64_t slot_count, sparsum_error *error)
{
    id_slot *slots = memory_new((int64_t)slot_count, sizeof *slots, error);
    if (!slots)
        return SPARSUM_NO_MEMORY;
    for (uint64_t from = 0; from <= ids->slot_mask; from++) {
        const id_slot *later = &ids->slots[(from + 2ULL * PREFETCH_DISTANCE) & ids->slot_mask];
        if (later->tail & ID_LONG)
            __builtin_prefetch(ids->bytes + (later->head >> 16));
        id_slot own = ids->slots[from];
        if (!own.number_plus_one)
            continue;
        uint64_t to = own.tail & ID_LONG ? id_key_of(ids->bytes + (own.head >> 16), own.head & 0xffff).hash
                                         : id_short_hash(own.head, own.tail);
        while (slots[to & (slot_count - 1)].number_plus_one)
            to++;
        slots[to & (slot_count - 1)] = own;
    }
    memory_free(ids->slots);
    ids->slots = slots;
    ids->slot_mask = slot_count - 1;
    return SPARSUM_OK;
}

static sparsum_status finish(sparsum_status status, sparsum_ids **ids)
{
    if (status != SPARSUM_OK) {
        ids_free(*ids);
        *ids = NULL;
    }
    return status;
}

sparsum_status ids_new_range(int32_t first_number, int32_t count, sparsum_ids **ids, sparsum_error *error)
{
    *ids = memory_new(1, sizeof **ids, error);
    if (!*ids)
        return SPARSUM_NO_MEMORY;
    **ids =
        (sparsum_ids){.owners = 1, .count = count, .first_number = first_number, .longest = LONGEST_NUMBER};
    return SPARSUM_OK;
}

sparsum_status ids_new(sparsum_ids **ids, sparsum_error *error)
{
    sparsum_status status = UNTIL_FAILURE(
        ids_new_range(0, 0, ids, error), memory_reserve(&(*ids)->offsets, 1, sizeof(int64_t), error),
        memory_reserve(&(*ids)->bytes, ID_SLACK, 1, error), build_index(*ids, FIRST_SLOTS, 1, error));
    return finish(status, ids);
}

sparsum_status ids_new_stored(const int64_t *offsets, int32_t count, const char *bytes, int64_t byte_count,
                              int threads, sparsum_ids **ids, sparsum_error *error)
{
    int64_t longest = 0;
    bool ordered = offsets[0] == 0 && offsets[count] == byte_count;
    for (int32_t number = 0; number < count && ordered; number++) {
        ordered = offsets[number] <= offsets[number + 1];
        longest = ordered ? larger(longest, offsets[number + 1] - offsets[number]) : longest;
    }
    if (!ordered || longest > SPARSUM_MAX_ID_BYTES)
        return fail(error, SPARSUM_BAD_DATA, "the offsets of its ids are wrong");
    if (ids_new_range(0, count, ids, error) != SPARSUM_OK)
        return error->status;
    (*ids)->offsets = memory_share(offsets);
    (*ids)->bytes = memory_share(bytes);
    (*ids)->longest = (int32_t)longest;
    return finish(build_index(*ids, slots_for(count), threads, error), ids);
}

sparsum_ids *ids_share(const sparsum_ids *ids)
{
    sparsum_ids *shared = (sparsum_ids *)ids;
    __atomic_add_fetch(&shared->owners, 1, __ATOMIC_RELAXED);
    return shared;
}

void ids_free(sparsum_ids *ids)
{
    if (!ids || __atomic_sub_fetch(&ids->owners, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    memory_free(ids->offsets);
    memory_free(ids->bytes);
    memory_free(ids->slots);
    memory_free(ids->symbols);
    memory_free(ids);
}

sparsum_status ids_add_key(sparsum_ids *ids, const id_key *key, int32_t *number, sparsum_error *error)
{
    id_slot *slot = ids_probe(ids, key);
    *number = (int32_t)slot->number_plus_one - 1;
    if (*number >= 0)
        return SPARSUM_OK;
    if (ids->count == INT32_MAX)
        return fail(error, SPARSUM_BAD_DATA, "there are more ids than the limit of 2^31 - 1 rows or columns");
    int64_t used = ids->offsets[ids->count];
    memory_reserve(&ids->offsets, (int64_t)ids->count + 2, sizeof(int64_t), error);
    if (memory_reserve(&ids->bytes, used + key->length + ID_SLACK, 1, error) != SPARSUM_OK)
        return error->status;
    memcpy(ids->bytes + used, key->data, key->length);
    *number = ids->count++;
    ids->offsets[ids->count] = used + key->length;
    ids->longest = (int32_t)larger(ids->longest, key->length);
    fill_slot(ids, slot, key, *number);
    uint64_t wanted = slots_for(ids->count);
    return wanted > ids->slot_mask + 1 ? grow_index(ids, wanted, error) : SPARSUM_OK;
}

void ids_add_all(sparsum_ids *ids, new_id *list, int32_t count, sparsum_error *error)
{
    id_key keys[PREFETCH_DISTANCE];
    for (int32_t at = 0; at < count + PREFETCH_DISTANCE && error->status == SPARSUM_OK; at++) {
        id_key *key = &keys[at % PREFETCH_DISTANCE];
        if (at >= PREFETCH_DISTANCE)
            ids_add_key(ids, key, &list[at - PREFETCH_DISTANCE].number, error);
        if (at < count) {
            *key = id_key_of(list[at].data, list[at].length);
            ids_prefetch_slot(ids, key);
        }
    }
}

void ids_find_run(const sparsum_ids *from, int32_t first, int32_t end, const sparsum_ids *to,
                  int32_t *numbers)
{
    id_key keys[PREFETCH_DISTANCE];
    for (int64_t at = first; at < (int64_t)end + PREFETCH_DISTANCE; at++) {
        id_key *key = &keys[at % PREFETCH_DISTANCE];
        if (at - first >= PREFETCH_DISTANCE)
            numbers[at - PREFETCH_DISTANCE] = ids_find_key(to, key);
        if (at < end) {
            *key = stored_key(from, (int32_t)at);
            ids_prefetch_slot(to, key);
        }
    }
}

/* A caller's id has no slack after it, so a short one is first copied to `padded`. */
static id_key foreign_key(sparsum_text id, char padded[ID_SLACK])
{
    if (id.length >= ID_SLACK)
        return id_key_of(id.data, id.length);
    memset(padded, 0, ID_SLACK);
    if (id.length > 0)
        memcpy(padded, id.data, id.length);
    return id_key_of(padded, id.length);
}

sparsum_status ids_add(sparsum_ids *ids, sparsum_text id, int32_t *number, sparsum_error *error)
{
    if (error->status != SPARSUM_OK)
        return error->status;
    if (id.length > SPARSUM_MAX_ID_BYTES)
        return fail(error, SPARSUM_BAD_DATA, "the id %s is over the limit of 4,096 bytes",
                    phrase_quoted(id).text);
    char padded[ID_SLACK];
    id_key key = foreign_key(id, padded);
    return ids_add_key(ids, &key, number, error);
}

int32_t sparsum_ids_count(const sparsum_ids *ids)
{
    return ids ? ids->count : 0;
}

sparsum_text sparsum_ids_get(const sparsum_ids *ids, int32_t number, sparsum_id_buffer *buffer)
{
    _Static_assert(sizeof buffer->bytes >= DIGITS_ROOM, "an id's digits must fit");
    if (!ids || !buffer || number < 0 || number >= ids->count)
        return text_of("");
    if (ids->offsets)
        return ids_text(ids, number);
    const char *end = digits_of_integer(buffer->bytes, (int64_t)ids->first_number + number);
    return (sparsum_text){buffer->bytes, (size_t)(end - buffer->bytes)};
}

static int32_t number_in_range(const sparsum_ids *range, int64_t value)
{
    int64_t number = value - range->first_number;
    return number >= 0 && number < range->count ? (int32_t)number : -1;
}

int32_t sparsum_ids_find(const sparsum_ids *ids, sparsum_text id)
{
    if (!ids || id.length > SPARSUM_MAX_ID_BYTES)
        return -1;
    if (!ids->offsets) /* "07" is another id than "7" */
        return id.length > 1 && id.data[0] == '0' ? -1 : number_in_range(ids, text_to_count(id));
    char padded[ID_SLACK];
    id_key key = foreign_key(id, padded);
    return ids_find_key(ids, &key);
}

int32_t ids_match(const sparsum_ids *from, int32_t number, const sparsum_ids *to)
{
    if (!from->offsets && !to->offsets)
        return number < to->count ? number : -1;
    sparsum_id_buffer buffer;
    return sparsum_ids_find(to, sparsum_ids_get(from, number, &buffer));
}

void ids_translate(const sparsum_ids *from, const int32_t *numbers, int64_t count, const sparsum_ids *to,
                   int32_t *translated, int threads)
{
    enum { RUN = 1 << 12 };
    PARALLEL_FOR(threads)
    for (int64_t first = 0; first < count; first += RUN) {
        int64_t end = smaller(first + RUN, count);
        if (!numbers && from->offsets && to->offsets)
            ids_find_run(from, (int32_t)first, (int32_t)end, to, translated);
        else
            for (int64_t at = first; at < end; at++)
                translated[at] = ids_match(from, numbers ? numbers[at] : (int32_t)at, to);
    }
}

const char *sparsum_ids_type(const sparsum_ids *ids)
{
    return ids ? ids->type : "";
}

int32_t sparsum_ids_storage(const sparsum_ids *ids, const int64_t **offsets, const char **bytes)
{
    if (offsets)
        *offsets = ids ? ids->offsets : NULL;
    if (bytes)
        *bytes = ids ? ids->bytes : NULL;
    return ids && !ids->offsets ? ids->first_number : -1;
}

void ids_add_symbol(sparsum_ids *ids, sparsum_text symbol, sparsum_error *error)
{
    int64_t used = ids->symbol_bytes;
    if (memory_reserve(&ids->symbols, used + (int64_t)symbol.length + 1, 1, error) == SPARSUM_OK) {
        *(char *)mempcpy(ids->symbols + used, symbol.data, symbol.length) = '\0';
        ids->symbol_bytes += (int64_t)symbol.length + 1;
    }
}

void ids_take_type(sparsum_ids *ids, const sparsum_ids *first, const sparsum_ids *second)
{
    if (ids && strcmp(first->type, second->type) == 0)
        memcpy(ids->type, first->type, sizeof ids->type);
}

phrase ids_in_words(const sparsum_ids *ids)
{
    phrase list = {"none"};
    size_t used = 0;
    for (int32_t at = 0; at < ids->count; at++) {
        phrase id = phrase_quoted(ids_text(ids, at));
        bool fits = used + strlen(id.text) + sizeof ", , ..." <= sizeof list.text;
        used = (size_t)(stpcpy(stpcpy(list.text + used, at ? ", " : ""), fits ? id.text : "...") - list.text);
        if (!fits)
            break;
    }
    return list;
}
