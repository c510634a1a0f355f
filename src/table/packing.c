/* A table as bytes, for another process: a head, and then each array, padded to 8 bytes. It is no file
 * format, so it may change with every version. */
#include "base/memory.h"
#include "table/table.h"

enum { NUMBERS = 0, ID_OFFSETS = 2, ID_BYTES = 4, SYMBOLS = 6, VALUES = 8, TIMES, NAME, PARTS };

typedef struct head {
    char version[16];
    int64_t bytes[PARTS]; /* -1 for an array that the table lacks */
    int64_t count, mirrored_from, skipped;
    int32_t ids[2], first_numbers[2];
    char id_types[2][ID_TYPE_ROOM];
    char layout[sizeof((sparsum_table *)NULL)->layout];
    int32_t repeats, weighting, shared_ids, kinds, values_are, has_returns, directed, sums_by_name, has_gaps;
} head;

static int64_t padded(int64_t bytes)
{
    return 8 * divide_up(larger(bytes, 0), 8);
}

static void describe(const sparsum_table *table, head *top, const void *parts[PARTS])
{
    const records *all = &table->records;
    memset(top, 0, sizeof *top);
    memcpy(top->version, SPARSUM_VERSION, sizeof SPARSUM_VERSION);
    memcpy(top->layout, table->layout, sizeof top->layout);
    top->count = all->count;
    top->mirrored_from = all->mirrored_from;
    top->repeats = (int32_t)table->repeats;
    top->weighting = (int32_t)table->weighting;
    top->shared_ids = table->ids[SPARSUM_ROWS] == table->ids[SPARSUM_COLUMNS];
    top->kinds = (int32_t)table->kinds;
    top->values_are = (int32_t)table->values_are;
    top->has_returns = table->has_returns;
    top->sums_by_name = table->sums_by_name;
    top->has_gaps = table->has_gaps;
    top->directed = table->summary.directed;
    top->skipped = table->summary.skipped;
    for (int axis = 0; axis < 2; axis++) {
        const sparsum_ids *ids = table->ids[axis];
        top->ids[axis] = ids->count;
        top->first_numbers[axis] = ids->first_number;
        memcpy(top->id_types[axis], ids->type, ID_TYPE_ROOM);
        parts[NUMBERS + axis] = all->numbers[axis];
        top->bytes[NUMBERS + axis] = 4 * all->count;
        parts[ID_OFFSETS + axis] = ids->offsets;
        top->bytes[ID_OFFSETS + axis] = 8 * (ids->count + 1LL);
        parts[ID_BYTES + axis] = ids->bytes;
        top->bytes[ID_BYTES + axis] = ids->offsets ? ids->offsets[ids->count] : 0;
        parts[SYMBOLS + axis] = ids->symbols;
        top->bytes[SYMBOLS + axis] = ids->symbol_bytes;
    }
    parts[VALUES] = all->values;
    top->bytes[VALUES] = 4 * all->count;
    parts[TIMES] = all->times;
    top->bytes[TIMES] = 8 * all->count;
    parts[NAME] = table->name;
    top->bytes[NAME] = (int64_t)strlen(table->name);
    for (int part = 0; part < PARTS; part++)
        top->bytes[part] = parts[part] ? top->bytes[part] : -1;
}

sparsum_status sparsum_table_pack(const sparsum_table *table, void *bytes, size_t *count,
                                  sparsum_error *error)
{
    if (!table || !count)
        return fail_null(error);
    if (table->single_use)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    "%s was read for a single use, so it doesn't keep its records", table->name);
    head top;
    const void *parts[PARTS];
    describe(table, &top, parts);
    size_t room = *count;
    *count = sizeof top;
    for (int part = 0; part < PARTS; part++)
        *count += (size_t)padded(top.bytes[part]);
    if (!bytes)
        return SPARSUM_OK;
    if (room < *count)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT, "the table needs %s",
                    phrase_bytes((double)*count).text);
    char *at = mempcpy(bytes, &top, sizeof top);
    for (int part = 0; part < PARTS; at += padded(top.bytes[part++]))
        if (parts[part])
            memset(mempcpy(at, parts[part], (size_t)top.bytes[part]), 0,
                   (size_t)(padded(top.bytes[part]) - top.bytes[part]));
    return SPARSUM_OK;
}

static bool is_sound(const head *top, int64_t rest)
{
    bool sound = strncmp(top->version, SPARSUM_VERSION, sizeof top->version) == 0 && top->count >= 0 &&
                 top->count <= rest && top->mirrored_from >= 0 && top->mirrored_from <= top->count &&
                 top->bytes[NAME] >= 0 && (!top->shared_ids || top->ids[0] == top->ids[1]);
    for (int part = 0; part < PARTS && sound; part++) {
        int64_t bytes = top->bytes[part];
        int64_t expected = part < ID_OFFSETS || part == VALUES ? 4 * top->count
                           : part < ID_BYTES                   ? 8 * (top->ids[part - ID_OFFSETS] + 1LL)
                           : part == TIMES                     ? 8 * top->count
                                                               : bytes;
        sound = bytes == -1 || (bytes >= 0 && bytes == expected && bytes <= rest);
        rest -= sound ? padded(bytes) : 0;
    }
    for (int axis = 0; axis < 2; axis++)
        sound &= top->first_numbers[axis] >= 0 &&
                 top->first_numbers[axis] <= INT32_MAX - larger(top->ids[axis] - 1LL, 0);
    return sound && rest == 0;
}

/* The numbers, values and times are checked as any caller's are. */
static void rebuild(sparsum_context *context, const head *top, void *parts[PARTS], sparsum_table **table)
{
    sparsum_entries entries = {.size = sizeof entries,
                               .rows = top->ids[SPARSUM_ROWS],
                               .columns = top->ids[SPARSUM_COLUMNS],
                               .count = top->count,
                               .row_numbers = parts[NUMBERS + SPARSUM_ROWS],
                               .column_numbers = parts[NUMBERS + SPARSUM_COLUMNS],
                               .values = parts[VALUES],
                               .times = parts[TIMES],
                               .repeats = (sparsum_repeats)top->repeats,
                               .weighting = (sparsum_weighting)top->weighting};
    if (sparsum_table_from_entries(context, &entries, table, context->error) != SPARSUM_OK)
        return;
    sparsum_table *made = *table;
    for (int axis = 0; axis < 2 && context_ok(context); axis++) {
        ids_free(made->ids[axis]);
        made->ids[axis] = NULL;
        if (axis == SPARSUM_COLUMNS && top->shared_ids)
            made->ids[axis] = ids_share(made->ids[SPARSUM_ROWS]);
        else if (parts[ID_OFFSETS + axis])
            ids_new_stored(parts[ID_OFFSETS + axis], top->ids[axis], parts[ID_BYTES + axis],
                           top->bytes[ID_BYTES + axis], context->threads, &made->ids[axis], context->error);
        else
            ids_new_range(top->first_numbers[axis], top->ids[axis], &made->ids[axis], context->error);
        if (!made->ids[axis] || made->ids[axis] == made->ids[!axis])
            continue;
        memcpy(made->ids[axis]->type, top->id_types[axis], ID_TYPE_ROOM - 1);
        made->ids[axis]->symbols = memory_share(parts[SYMBOLS + axis]);
        made->ids[axis]->symbol_bytes = larger(top->bytes[SYMBOLS + axis], 0);
    }
    memory_free(made->name);
    made->name = memory_share(parts[NAME]);
    memcpy(made->layout, top->layout, sizeof made->layout - 1);
    made->records.mirrored_from = top->mirrored_from;
    made->kinds = (id_kinds)top->kinds;
    made->values_are = (value_name)top->values_are;
    made->has_returns = top->has_returns;
    made->sums_by_name = top->sums_by_name;
    made->has_gaps = top->has_gaps;
    made->summary.directed = top->directed;
    made->summary.skipped = top->skipped;
}

sparsum_status sparsum_table_unpack(sparsum_context *context, const void *bytes, size_t count,
                                    sparsum_table **table, sparsum_error *error)
{
    if (!context || !bytes || !table)
        return fail_null(error);
    *table = NULL;
    head top = {0};
    if (count < sizeof top || !is_sound(memcpy(&top, bytes, sizeof top), (int64_t)(count - sizeof top)))
        return fail(
            error_clear(error), SPARSUM_BAD_DATA,
            "this table is damaged, or was packed by another version of sparsum; read its data again");
    call own = call_begin(context, PHASE_IDLE, error);
    void *parts[PARTS] = {0};
    const char *at = (const char *)bytes + sizeof top;
    for (int part = 0; part < PARTS; at += padded(top.bytes[part++])) {
        if (top.bytes[part] >= 0)
            memory_reserve(&parts[part], top.bytes[part] + ID_SLACK, 1, context->error);
        if (parts[part])
            context_copy(context, parts[part], at, top.bytes[part]);
    }
    if (context_ok(context))
        rebuild(context, &top, parts, table);
    for (int part = 0; part < PARTS; part++)
        memory_free(parts[part]);
    return table_finish(call_end(own), table);
}
