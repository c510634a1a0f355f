/* The ids of an axis: bytes numbered by first appearance, or a range of numbers that needs no storage.
 * They change only while their one owner builds them; after that they are shared. */
#pragma once

#include <string.h>

#include "base/error.h"

enum {
    ID_TYPE_ROOM = 32,
    ID_SLACK = 16,       /* bytes that must be readable from the start of an id, however short it is */
    ID_INLINE_BYTES = 11 /* ids up to this long live in their slot, so a look-up misses the cache once */
};
static const uint32_t ID_LONG = 0x80000000U;

/* A short id is its bytes, with its length in the top byte of `tail`. For a long one, `head` is its
 * offset << 16 | its length, and `tail` is ID_LONG | bits of its hash. */
typedef struct id_slot {
    uint64_t head;
    uint32_t tail;
    uint32_t number_plus_one; /* 0 in an empty slot */
} id_slot;

struct sparsum_ids {
    int owners;
    int32_t count;
    int32_t first_number; /* for a range: the id of number 0 */
    int32_t longest;      /* in bytes */
    int64_t *offsets;     /* count + 1 into `bytes`; NULL for a range */
    char *bytes;          /* followed by ID_SLACK */
    id_slot *slots;       /* open addressing, linear probing, at most half full */
    uint64_t slot_mask;
    char *symbols;           /* a name for each, as 10x gives genes, with a zero byte after it */
    int64_t symbol_bytes;    /* 0 if there are none */
    char type[ID_TYPE_ROOM]; /* the caller's word for what the ids were before they became text */
};

/* An id made ready for look-ups, so that their cache misses can be overlapped. */
typedef struct id_key {
    const char *data;
    uint64_t head;
    uint64_t hash;
    uint32_t tail;
    uint32_t length;
} id_key;

/* An id that may not be there yet. */
typedef struct new_id {
    const char *data; /* with ID_SLACK */
    uint32_t length;
    int32_t number; /* once it is added */
} new_id;

sparsum_status ids_new(sparsum_ids **ids, sparsum_error *error);
sparsum_status ids_new_range(int32_t first_number, int32_t count, sparsum_ids **ids, sparsum_error *error);

/* Ids from a model file. Shares the arrays, checks them, and builds the index. */
sparsum_status ids_new_stored(const int64_t *offsets, int32_t count, const char *bytes, int64_t byte_count,
                              int threads, sparsum_ids **ids, sparsum_error *error);
sparsum_ids *ids_share(const sparsum_ids *ids);
void ids_free(sparsum_ids *ids);

/* The number of the id, which is added if it is new. After a failure the second does nothing, and its ids may
 * be NULL. */
sparsum_status ids_add_key(sparsum_ids *ids, const id_key *key, int32_t *number, sparsum_error *error);
sparsum_status ids_add(sparsum_ids *ids, sparsum_text id, int32_t *number, sparsum_error *error);
void ids_add_all(sparsum_ids *ids, new_id *list, int32_t count, sparsum_error *error);

/* The numbers in `to`, or -1, of the ids of `from` with the numbers `first` to `end`. Neither is a range. */
void ids_find_run(const sparsum_ids *from, int32_t first, int32_t end, const sparsum_ids *to,
                  int32_t *numbers);

/* Whether the text can be a further id of its own: it is not empty, not too long, and not there yet. */
static inline bool ids_can_name(const sparsum_ids *ids, sparsum_text text)
{
    return text.length > 0 && text.length <= SPARSUM_MAX_ID_BYTES && sparsum_ids_find(ids, text) < 0;
}

/* For the id that was added last. Each must get one, which may be empty. */
void ids_add_symbol(sparsum_ids *ids, sparsum_text symbol, sparsum_error *error);

/* The first few in quotes, or "none". */
phrase ids_in_words(const sparsum_ids *ids);

/* For ids that are taken from those others, which may be the same. */
void ids_take_type(sparsum_ids *ids, const sparsum_ids *first, const sparsum_ids *second);

/* The number in `to` of the id with this number in `from`, or -1. Two ranges match by position, as a matrix
 * counts from 1 in a file and from 0 in memory. */
int32_t ids_match(const sparsum_ids *from, int32_t number, const sparsum_ids *to);

/* The same for each of `count` numbers, or for the first so many if they are NULL. */
void ids_translate(const sparsum_ids *from, const int32_t *numbers, int64_t count, const sparsum_ids *to,
                   int32_t *translated, int threads);

static inline uint64_t id_word(const char *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

static inline uint64_t id_fold(uint64_t state, uint64_t word)
{
    __extension__ unsigned __int128 product = (unsigned __int128)(state ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static const uint64_t ID_HASH_START = 0x243f6a8885a308d3U;

static inline uint64_t id_short_hash(uint64_t head, uint32_t tail)
{
    return id_fold(id_fold(ID_HASH_START, head), tail);
}

/* `data` must have ID_SLACK readable bytes, and `length` be at most SPARSUM_MAX_ID_BYTES. */
static inline id_key id_key_of(const char *data, size_t length)
{
    static const uint64_t masks[] = {0,          0xff,         0xffff,         0xffffff,
                                     0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
                                     UINT64_MAX, UINT64_MAX,   UINT64_MAX,     UINT64_MAX};
    static const uint32_t tail_masks[] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xffff, 0xffffff};
    id_key key = {data, 0, 0, 0, (uint32_t)length};
    if (length <= ID_INLINE_BYTES) {
        key.head = id_word(data) & masks[length];
        key.tail = ((uint32_t)id_word(data + 8) & tail_masks[length]) | key.length << 24;
        key.hash = id_short_hash(key.head, key.tail);
        return key;
    }
    uint64_t state = ID_HASH_START;
    for (size_t at = 0; at + 8 < length; at += 8)
        state = id_fold(state, id_word(data + at));
    key.hash = id_fold(id_fold(state, id_word(data + length - 8)), length);
    key.head = length;
    key.tail = ID_LONG | (uint32_t)(key.hash >> 32);
    return key;
}

/* For two ids of the same length, of at least 8 bytes. */
static inline bool id_bytes_equal(const char *a, const char *b, size_t length)
{
    uint64_t difference = id_word(a + length - 8) ^ id_word(b + length - 8);
    for (size_t at = 0; at + 8 < length; at += 8)
        difference |= id_word(a + at) ^ id_word(b + at);
    return difference == 0;
}

static inline bool id_keys_equal(const id_key *a, const id_key *b)
{
    return a->tail == b->tail && a->head == b->head &&
           (!(a->tail & ID_LONG) || id_bytes_equal(a->data, b->data, a->length));
}

static inline void ids_prefetch_slot(const sparsum_ids *ids, const id_key *key)
{
    __builtin_prefetch(&ids->slots[key->hash & ids->slot_mask]);
}

/* Call it once the slot has arrived. */
static inline void ids_prefetch_bytes(const sparsum_ids *ids, const id_key *key)
{
    const id_slot *slot = &ids->slots[key->hash & ids->slot_mask];
    if ((key->tail & ID_LONG) && slot->tail == key->tail)
        __builtin_prefetch(ids->bytes + (slot->head >> 16));
}

/* The slot that holds the id, or the empty one where it belongs. */
static inline id_slot *ids_probe(const sparsum_ids *ids, const id_key *key)
{
    for (uint64_t at = key->hash;; at++) {
        id_slot *slot = &ids->slots[at & ids->slot_mask];
        if (slot->tail == key->tail) {
            bool same = key->tail & ID_LONG
                            ? (slot->head & 0xffff) == key->length &&
                                  id_bytes_equal(ids->bytes + (slot->head >> 16), key->data, key->length)
                            : slot->head == key->head;
            if (same)
                return slot;
        }
        if (!slot->number_plus_one)
            return slot;
    }
}

static inline int32_t ids_find_key(const sparsum_ids *ids, const id_key *key)
{
    return (int32_t)ids_probe(ids, key)->number_plus_one - 1;
}

/* Not for a range. */
static inline sparsum_text ids_text(const sparsum_ids *ids, int32_t number)
{
    int64_t offset = ids->offsets[number];
    return (sparsum_text){ids->bytes + offset, (size_t)(ids->offsets[number + 1] - offset)};
}
