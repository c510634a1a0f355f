#include "io/arrow/frame_ids.h"

#include <stdio.h>

#include "base/memory.h"
#include "dist/communicator.h"

enum { MOST_INTEGERS = 1 << 24, INTEGERS_A_ROW = 4 };

/* Files that differ in it have ids of no type, unless all are signed integers. */
static void note_type(id_numbering *own, const char *name)
{
    char *known = own->ids->type;
    if (own->typed && strcmp(known, name) != 0)
        name = strncmp(known, "int", 3) != 0 || strncmp(name, "int", 3) != 0 ? ""
               : known[3] && name[3]                                         ? "int64"
                                                                             : "int";
    snprintf(known, ID_TYPE_ROOM, "%.*s", ID_TYPE_ROOM - 1, name);
    own->typed = true;
}

sparsum_status numbering_begin(id_numbering *own, const frame_column *column, int64_t rows,
                               sparsum_error *error)
{
    const cell_type *type = &column->type;
    if (type->kind > CELL_NULL && !column->constant)
        note_type(own, cell_type_name(type));
    const cell_type *last = &own->stored_type;
    if (type->kind != last->kind || type->bytes != last->bytes || type->scale != last->scale ||
        type->seconds != last->seconds) {
        ids_free(own->stored);
        own->stored = NULL;
        own->stored_type = *type;
        if (!is_stored_as_text(type))
            ids_new(&own->stored, error);
    }
    if (type->index_bytes) {
        int64_t entries = column->array->dictionary->length;
        own->codes = entries <= INTEGERS_A_ROW * column->array->length ? entries : 0;
        if (memory_reserve(&own->by_index, own->codes, sizeof *own->by_index, error) == SPARSUM_OK)
            memset(own->by_index, 0, (size_t)own->codes * sizeof *own->by_index);
        own->by_code = own->by_index;
    } else if (type->kind == CELL_SIGNED || type->kind == CELL_UNSIGNED) {
        own->codes = smaller(INTEGERS_A_ROW * rows, MOST_INTEGERS);
        own->by_integer =
            own->by_integer ? own->by_integer : memory_new(own->codes, sizeof *own->by_integer, error);
        own->by_code = own->by_integer;
    } else {
        own->codes = 0;
    }
    return error->status;
}

/* Different bytes can be one id, as 0.0 and -0.0 are. */
static int32_t add_id(id_numbering *own, const cell_type *type, const id_key *key, arrow_cell cell,
                      sparsum_error *error)
{
    cell_room room;
    int32_t stored = -1;
    if (ids_add_key(own->stored ? own->stored : own->ids, key, &stored, error) == SPARSUM_OK && own->stored &&
        memory_reserve(&own->numbers, stored + 1LL, sizeof *own->numbers, error) == SPARSUM_OK)
        ids_add(own->ids, cell_text(type, cell, &room), &own->numbers[stored], error);
    return error->status == SPARSUM_OK ? stored : -1;
}

static bool is_coded(const id_numbering *own, const int64_t *codes, int at)
{
    return (uint64_t)codes[at] < (uint64_t)own->codes;
}

int numbering_take(id_numbering *own, const frame_column *column, int64_t first, const int64_t *places,
                   int count, int32_t *numbers, sparsum_error *error)
{
    const cell_type *type = &column->type;
    int64_t codes[ID_BATCH];
    int unknown[ID_BATCH];
    int left = 0;
    if (own->codes)
        cell_codes(type, column->array, column->offset + first, places, count, codes);
    else
        memset(codes, -1, sizeof codes);
    for (int at = 0; at < count; at++)
        numbers[at] = is_coded(own, codes, at) ? own->by_code[codes[at]] - 1 : -1;
    for (int at = 0; at < count; at++) {
        unknown[left] = at;
        left += numbers[at] < 0;
    }
    const sparsum_ids *known = own->stored ? own->stored : own->ids;
    arrow_cell cells[ID_BATCH];
    id_key keys[ID_BATCH];
    char padded[ID_BATCH][ID_SLACK]; /* an array has no slack after its last id */
    for (int at = 0; at < left; at++) {
        cells[at] = column_cell(column, first + (places ? places[unknown[at]] : unknown[at]));
        sparsum_text id = cells[at].array ? cell_bytes(type, cells[at]) : text_of("");
        if (id.length == 0 || id.length > SPARSUM_MAX_ID_BYTES)
            return unknown[at];
        if (id.length == 8)
            id.data = memcpy(padded[at], id.data, 8);
        else if (id.length < ID_SLACK)
            id.data = memcpy(padded[at], id.data, id.length);
        keys[at] = id_key_of(id.data, id.length);
        ids_prefetch_slot(known, &keys[at]);
    }
    for (int at = 0; at < left && known->longest > ID_INLINE_BYTES; at++)
        ids_prefetch_bytes(known, &keys[at]);
    for (int at = 0; at < left; at++) {
        int32_t stored = ids_find_key(known, &keys[at]);
        if (stored < 0 && (stored = add_id(own, type, &keys[at], cells[at], error)) < 0)
            return unknown[at];
        int32_t number = numbers[unknown[at]] = own->stored ? own->numbers[stored] : stored;
        if (is_coded(own, codes, unknown[at]))
            own->by_code[codes[unknown[at]]] = number + 1;
    }
    return count;
}

void numbering_join_types(sparsum_context *context, const id_numbering *own, sparsum_ids *ids)
{
    struct {
        char name[ID_TYPE_ROOM];
        bool typed;
    } seen[SPARSUM_MAX_PROCESSES] = {0};
    memcpy(seen[context->rank].name, own->ids->type, ID_TYPE_ROOM);
    seen[context->rank].typed = own->typed;
    comm_allgather(context, seen, sizeof *seen);
    id_numbering all = {.ids = ids};
    for (int32_t rank = 0; rank < context->ranks && context_ok(context); rank++)
        if (seen[rank].typed)
            note_type(&all, seen[rank].name);
}

void numbering_release(id_numbering *own)
{
    ids_free(own->stored);
    memory_free(own->numbers);
    memory_free(own->by_integer);
    memory_free(own->by_index);
}
