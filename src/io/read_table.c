/* A delimited table, a cell a line. Mapping ids costs more than parsing, as each look-up misses the
 * cache; so a chunk's ids are looked up in batches, whose slots are all prefetched first. */
#include <stdio.h>

#include "base/error.h"
#include "io/chunks.h"
#include "io/layout.h"
#include "io/numbers.h"
#include "io/readers.h"
#include "io/strays.h"
#include "io/times.h"

enum { BATCH = 64 };

typedef struct table_settings {
    table_layout layout;
    const sparsum_ids *ids[2];
    int8_t role_at[SAMPLE_FIELDS]; /* ROLES for a field that is not read */
} table_settings;

typedef struct id_batch {
    sparsum_text ids[2][BATCH];
    int count;
} id_batch;

static void look_up(const sparsum_ids *ids, const sparsum_text *texts, int count, chunk *part, int axis)
{
    id_key keys[BATCH];
    for (int at = 0; at < count; at++) {
        id_key key = id_key_of(texts[at].data, texts[at].length);
        ids_prefetch_slot(ids, &key);
        keys[at] = key;
    }
    int32_t *numbers = part->parsed.numbers[axis] + part->parsed.count;
    for (int at = 0; at < count && ids->longest > ID_INLINE_BYTES; at++)
        ids_prefetch_bytes(ids, &keys[at]);
    for (int at = 0; at < count; at++) {
        numbers[at] = ids_find_key(ids, &keys[at]);
        if (numbers[at] >= 0)
            continue;
        /* In a file sorted by user, every user is new, but need only be added once. */
        if (at == 0 || !id_keys_equal(&keys[at], &keys[at - 1]))
            part->new_ids[axis][part->new_id_count[axis]++] = (new_id){keys[at].data, keys[at].length, 0};
        numbers[at] = -part->new_id_count[axis];
    }
}

static void flush_batch(const table_settings *settings, id_batch *batch, chunk *part)
{
    for (int axis = 0; axis < 2 && !settings->layout.sized; axis++)
        look_up(settings->ids[axis], batch->ids[axis], batch->count, part, axis);
    part->parsed.count += batch->count;
    batch->count = 0;
}

static bool take_numbered_id(const table_layout *layout, chunk *part, int64_t line, int axis, field id,
                             int64_t record)
{
    int64_t number = text_to_count(id.text);
    part->parsed.numbers[axis][record] = (int32_t)number;
    if (number >= 0 && number < layout->size[axis])
        return true;
    chunk_fail(part, line,
               "the first line gives the size, so the %s must be a number from 0 to %d, not %s; correct or "
               "remove that line",
               role_name((role)axis), layout->size[axis] - 1, phrase_quoted(id.text).text);
    return false;
}

/* For an id that is empty, very long or has doubled quotes. Empty text after failing the chunk. */
static sparsum_text unusual_id(const table_layout *layout, chunk *part, int64_t line, int axis, field id)
{
    sparsum_text text = id.text;
    if (id.escaped && text.length <= 2 * (size_t)SPARSUM_MAX_ID_BYTES) {
        text = field_unescape(id, part->unescaped + part->unescaped_bytes);
        part->unescaped_bytes += text.length;
    }
    if (text.length == 0)
        chunk_fail(part, line,
                   "the %s is empty; fill it in or remove the line, or if field %d holds no ids, pick the "
                   "fields with --columns",
                   role_name((role)axis), layout->position[axis] + 1);
    if (text.length <= SPARSUM_MAX_ID_BYTES)
        return text;
    chunk_fail(part, line, "the %s %s is over the limit of 4,096 bytes; check the quotes and the --separator",
               role_name((role)axis), phrase_quoted(text).text);
    return text_of("");
}

static void refuse_value(const table_settings *settings, chunk *part, int64_t line, sparsum_text text)
{
    const int32_t *position = settings->layout.position;
    phrase value = phrase_quoted(text);
    if (text.length == 0)
        chunk_fail(part, line,
                   "the value is empty; fill it in, or remove the line to leave the cell unknown; if field "
                   "%d holds no values, pick the fields with --columns",
                   position[ROLE_VALUE] + 1);
    else if (is_missing_value(text))
        chunk_fail(part, line,
                   "the value %s is not a finite number; remove the line to leave the cell unknown",
                   value.text);
    else if (is_number(text))
        chunk_fail(part, line, "the value %s %s", value.text, number_problem(text, part->decimal_marks));
    else
        chunk_fail(
            part, line,
            "the value %s is not a number; correct it, or pick other fields with --columns (as in --columns "
            "%d,%d%s%.0d for no values), or if each line lists a row's columns, it needs --format baskets",
            value.text, position[ROLE_ROW] + 1, position[ROLE_COLUMN] + 1,
            position[ROLE_TIME] < 0 ? "" : ",,", position[ROLE_TIME] + 1);
}

static bool note_mark(chunk *part, int64_t line)
{
    part->marked_line = line;
    const char *conflict = marks_conflict(part->decimal_marks);
    if (conflict)
        chunk_fail(part, line, "%s", conflict);
    return !conflict;
}

ALWAYS_INLINE bool take_numbers(const table_settings *settings, chunk *part, int64_t line,
                                const field *fields, int64_t record)
{
    const int32_t *position = settings->layout.position;
    double value;
    if (position[ROLE_VALUE] >= 0) {
        unsigned before = part->decimal_marks;
        if (!parse_number(fields[ROLE_VALUE].text, &part->decimal_marks, &value) ||
            !narrow_to_float(value, &part->parsed.values[record])) {
            refuse_value(settings, part, line, fields[ROLE_VALUE].text);
            return false;
        }
        if ((part->decimal_marks ^ before) & (MARK_POINT | MARK_COMMA) && !note_mark(part, line))
            return false;
    }
    if (position[ROLE_TIME] < 0 ||
        parse_time(fields[ROLE_TIME].text, settings->layout.dates, &part->parsed.times[record]))
        return true;
    chunk_fail(part, line,
               "the time %s is neither a number nor a date like 2024-03-09 17:30; correct it, or say --dates "
               "dmy or mdy if its year comes last, or leave the times out with --columns ROW,COLUMN[,VALUE]",
               phrase_quoted(fields[ROLE_TIME].text).text);
    return false;
}

ALWAYS_INLINE bool take_record(const table_settings *settings, chunk *part, int64_t line, const field *fields,
                               id_batch *batch)
{
    int64_t record = part->parsed.count + batch->count;
#pragma GCC unroll 2
    for (int axis = 0; axis < 2; axis++) {
        if (settings->layout.sized) {
            if (!take_numbered_id(&settings->layout, part, line, axis, fields[axis], record))
                return false;
            continue;
        }
        sparsum_text id = fields[axis].text;
        if (fields[axis].escaped || id.length - 1 >= SPARSUM_MAX_ID_BYTES) {
            id = unusual_id(&settings->layout, part, line, axis, fields[axis]);
            if (id.length == 0)
                return false;
        }
        batch->ids[axis][batch->count] = id;
    }
    if (!take_numbers(settings, part, line, fields, record))
        return false;
    chunk_note_line(part, record, line);
    if (++batch->count == BATCH)
        flush_batch(settings, batch, part);
    return true;
}

static void refuse_width(const table_layout *layout, chunk *part, int64_t line, int32_t width)
{
    bool more = width > layout->most_fields;
    chunk_fail(part, line,
               "%d field%s where %s%d are expected; %s, or pick fields with --columns, or if each line lists "
               "a row's columns, it needs --format baskets",
               width, width == 1 ? "" : "s", more ? "" : "at least ",
               more ? layout->most_fields : layout->fewest_fields,
               more ? "put quotes around a field that holds the separator" : "complete or remove the line");
}

/* Any line, field by field. Returns its width, up to the last field that is not empty; -1 to stop the chunk.
 */
static int32_t read_fields(const table_settings *settings, chunk *part, cursor *text, field *fields)
{
    const table_layout *layout = &settings->layout;
    int64_t line = text->lines;
    int32_t count = 0;
    int32_t width = 0;
    field_end ending;
    do {
        field *found = &fields[count < SAMPLE_FIELDS ? settings->role_at[count] : ROLES];
        ending = next_field(text, &layout->between, found);
        count++;
        width = found->text.length > 0 ? count : width;
    } while (ending == FIELD_SEPARATOR);

    if (ending != FIELD_LINE_END) {
        if (ending != FIELD_OPEN_QUOTE || part->last_window)
            chunk_fail(part, line, "%s", field_problem(ending));
        return -1;
    }
    if (width > 0 && (count < layout->fewest_fields || width > layout->most_fields)) {
        refuse_width(layout, part, line, width);
        return -1;
    }
    return width;
}

/* False, with the cursor unmoved, unless the line is plain and has the right number of fields. */
ALWAYS_INLINE bool read_plain_fields(const table_settings *settings, const separator *between, cursor *text,
                                     field *fields)
{
    uint64_t ends = split_plain_line(text->at, between);
    int32_t count = 0;
    size_t end = 0;
    for (size_t begin = 0; ends; ends &= ends - 1, begin = end + between->length) {
        end = (size_t)__builtin_ctzll(ends);
        field *found = &fields[settings->role_at[count++]];
        found->text.data = text->at + begin;
        found->text.length = end - begin;
        found->escaped = false;
    }
    if (count < settings->layout.fewest_fields || count > settings->layout.most_fields)
        return false;
    text->at = after_line_end(text->at + end);
    text->lines++;
    return true;
}

static void parse_lines(const void *shared, chunk *part)
{
    const table_settings *settings = shared;
    const separator between = settings->layout.between;
    id_batch batch;
    batch.count = 0;
    field fields[ROLES + 1] = {0};
    cursor text = part->text;
    while (text.at < part->stop) {
        int64_t line = text.lines;
        if (!read_plain_fields(settings, &between, &text, fields)) {
            cursor moved = text; /* a copy, so that `text` can stay in registers */
            int32_t width = read_fields(settings, part, &moved, fields);
            if (width < 0)
                break;
            text = moved;
            if (width == 0)
                continue;
        }
        if (!take_record(settings, part, line, fields, &batch))
            break;
    }
    part->text = text;
    flush_batch(settings, &batch, part);
}

sparsum_status read_table(source *input, const sparsum_read_options *options, sparsum_table *table,
                          sparsum_error *error)
{
    table_settings settings;
    const table_layout *layout = &settings.layout;
    sparsum_status status = layout_find(input, options, &settings.layout, error);
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++) {
        status = layout->sized ? ids_new_range(0, layout->size[axis], &table->ids[axis], error)
                               : ids_new(&table->ids[axis], error);
        settings.ids[axis] = table->ids[axis];
    }
    if (status != SPARSUM_OK)
        return status;
    memset(settings.role_at, ROLES, sizeof settings.role_at);
    for (role meaning = 0; meaning < ROLES; meaning++)
        if (layout->position[meaning] >= 0)
            settings.role_at[layout->position[meaning]] = (int8_t)meaning;
    table->summary.format = "table";
    table->summary.two_kinds_of_id = layout->two_kinds_of_id;
    snprintf(table->layout, sizeof table->layout, "%s", layout->description);
    record_format format = {.parse = parse_lines,
                            .settings = &settings,
                            .shortest_record = 4,
                            .decimal_marks = marks_for(options->decimal),
                            .semicolons = separator_is_semicolon(&layout->between),
                            .values = layout->position[ROLE_VALUE] >= 0,
                            .times = layout->position[ROLE_TIME] >= 0};
    status = read_chunks(input, &format, table, error);
    return status == SPARSUM_OK && !layout->sized ? refuse_strays(layout, options, table, error) : status;
}
