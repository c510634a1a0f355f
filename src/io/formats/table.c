/* A delimited table, a cell a line. Mapping ids costs more than parsing, as each look-up misses the
 * cache; so a chunk's ids are looked up in batches, whose slots are all prefetched first. */
#include "io/formats/readers.h"
#include "io/formats/strays.h"
#include "io/schema/next_part.h"
#include "io/text/apostrophes.h"
#include "io/text/numbers.h"
#include "io/text/read_records.h"
#include "io/text/times.h"

/* A line's fields go to slots: one for each role, one for each condition, and one for all the rest. */
enum { BATCH = 64, UNREAD = ROLES + MOST_CONDITIONS, SLOTS };

typedef struct table_settings {
    table_layout layout;
    int8_t slot_at[SAMPLE_FIELDS];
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
        look_up(part->ids[axis], batch->ids[axis], batch->count, part, axis);
    part->parsed.count += batch->count;
    batch->count = 0;
}

static bool take_numbered_id(const table_layout *layout, chunk *part, int64_t line, int axis, token id,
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
static sparsum_text unusual_id(chunk *part, int64_t line, int axis, token id)
{
    sparsum_text text = id.text;
    if (id.escaped && text.length <= 2 * (size_t)SPARSUM_MAX_ID_BYTES) {
        text = field_unescape(id, part->unescaped + part->unescaped_bytes);
        part->unescaped_bytes += text.length;
    }
    if (text.length == 0)
        chunk_fail(part, line, "%s", missing_problem((role)axis, text).text);
    if (text.length <= SPARSUM_MAX_ID_BYTES)
        return text;
    chunk_fail(part, line,
               "the %s %s is over the limit of 4,096 bytes; check the quotes and the " OPT(separator), role_name((role)axis), phrase_quoted(text).text);
    return text_of("");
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
                                const token *fields, int64_t record, bool plain)
{
    const int32_t *position = settings->layout.roles.position;
    double value;
    if (position[ROLE_VALUE] >= 0) {
        unsigned before = part->decimal_marks;
        if (!parse_value(fields[ROLE_VALUE].text, &part->decimal_marks, &value) ||
            !narrow_to_float(value, &part->parsed.values[record])) {
            chunk_fail(part, line, "%s",
                       value_problem(fields[ROLE_VALUE].text, before, &settings->layout.ways_out).text);
            return false;
        }
        if ((part->decimal_marks ^ before) & (MARK_POINT | MARK_COMMA) && !note_mark(part, line))
            return false;
        if (!plain && part->parsed.exact)
            part->parsed.exact[record][0] = exact_number_in(fields[ROLE_VALUE].text, before, value);
    }
    if (position[ROLE_TIME] < 0)
        return true;
    sparsum_text time = fields[ROLE_TIME].text;
    if (!parse_time(time, settings->layout.roles.dates, &part->parsed.times[record])) {
        chunk_fail(part, line, "%s", time_problem(time, &settings->layout.ways_out).text);
        return false;
    }
    if (!plain && part->parsed.exact)
        part->parsed.exact[record][1] = exact_time_in(time, part->parsed.times[record]);
    return true;
}

static bool is_skipped(const table_settings *settings, const token *fields)
{
    const record_filter *filter = &settings->layout.filter;
    for (const condition *test = filter->conditions; test < filter->conditions + filter->count; test++) {
        char unescaped[SPARSUM_MAX_ID_BYTES];
        token cell = fields[settings->slot_at[test->position]];
        bool escaped = cell.escaped && cell.text.length <= sizeof unescaped;
        if (!condition_holds(test, escaped ? field_unescape(cell, unescaped) : cell.text))
            return true;
    }
    for (role which = 0; which < ROLES; which++)
        if (settings->layout.roles.position[which] >= 0 && filter_skips(filter, which, fields[which].text))
            return true;
    return false;
}

/* In a `plain` file, no option asks for more than the records. */
ALWAYS_INLINE bool take_record(const table_settings *settings, chunk *part, int64_t line, const token *fields,
                               id_batch *batch, bool plain)
{
    int64_t record = part->parsed.count + batch->count;
    if (!plain && is_skipped(settings, fields)) {
        part->skipped++;
        return true;
    }
#pragma GCC unroll 2
    for (int axis = 0; axis < 2; axis++) {
        if (settings->layout.sized) {
            if (!take_numbered_id(&settings->layout, part, line, axis, fields[axis], record))
                return false;
            continue;
        }
        sparsum_text id = fields[axis].text;
        if (fields[axis].escaped || id.length - 1 >= SPARSUM_MAX_ID_BYTES) {
            id = unusual_id(part, line, axis, fields[axis]);
            if (id.length == 0)
                return false;
        }
        batch->ids[axis][batch->count] = !plain && settings->layout.own_csv ? without_apostrophe(id) : id;
    }
    if (!take_numbers(settings, part, line, fields, record, plain))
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
               "%d field%s where %s%d are expected; %s, or pick fields with " OPT(columns) ", or " BASKETS_HINT, width, width == 1 ? "" : "s", more ? "" : "at least ",
                   more ? layout->most_fields : layout->fewest_fields,
                   more ? "put quotes around a field that holds the separator"
                        : "complete or remove the line");
}

/* Any line, field by field. Returns its width, up to the last field that is not empty; -1 to stop the chunk.
 */
static int32_t read_fields(const table_settings *settings, chunk *part, cursor *text, token *fields)
{
    const table_layout *layout = &settings->layout;
    int64_t line = text->lines;
    int32_t count = 0;
    int32_t width = 0;
    field_end ending;
    do {
        token *found = &fields[count < SAMPLE_FIELDS ? settings->slot_at[count] : UNREAD];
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
                                     token *fields)
{
    uint64_t ends = split_plain_line(text->at, between);
    int32_t count = 0;
    size_t end = 0;
    for (size_t begin = 0; ends; ends &= ends - 1, begin = end + between->length) {
        end = (size_t)__builtin_ctzll(ends);
        token *found = &fields[settings->slot_at[count++]];
        found->text.data = text->at + begin;
        found->text.length = end - begin;
        found->escaped = 0;
    }
    if (count < settings->layout.fewest_fields || count > settings->layout.most_fields)
        return false;
    text->at = after_line_end(text->at + end);
    text->lines++;
    return true;
}

ALWAYS_INLINE void parse_lines(const table_settings *settings, chunk *part, bool plain)
{
    const separator between = settings->layout.between;
    id_batch batch;
    batch.count = 0;
    token fields[SLOTS] = {0};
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
        if (!take_record(settings, part, line, fields, &batch, plain))
            break;
    }
    part->text = text;
    flush_batch(settings, &batch, part);
}

static void parse_plain_lines(const void *settings, chunk *part)
{
    parse_lines(settings, part, true);
}

static void parse_any_lines(const void *settings, chunk *part)
{
    parse_lines(settings, part, false);
}

static void assign_slots(table_settings *settings)
{
    const table_layout *layout = &settings->layout;
    memset(settings->slot_at, UNREAD, sizeof settings->slot_at);
    for (int32_t at = 0; at < layout->filter.count; at++)
        settings->slot_at[layout->filter.conditions[at].position] = (int8_t)(ROLES + at);
    for (role which = 0; which < ROLES; which++)
        if (layout->roles.position[which] >= 0)
            settings->slot_at[layout->roles.position[which]] = (int8_t)which;
}

static void read_table(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    sparsum_error *error = input->context->error;
    table_settings settings;
    const table_layout *layout = &settings.layout;
    if (layout_find(input, options, &settings.layout, table) != SPARSUM_OK)
        return;
    for (int axis = 0; axis < 2; axis++) {
        if (layout->sized)
            ids_new_range(0, layout->size[axis], &table->ids[axis], error);
        else
            ids_new(&table->ids[axis], error);
    }
    assign_slots(&settings);
    bool plain =
        !layout->own_csv && !options->exact_numbers && !options->skip_missing && !options->where_count;
    record_format format = {.parse = plain ? parse_plain_lines : parse_any_lines,
                            .settings = &settings,
                            .shortest_record = 4,
                            .decimal_marks = marks_for(options->decimal),
                            .semicolons = separator_is_semicolon(&layout->between),
                            .values = layout->roles.position[ROLE_VALUE] >= 0,
                            .times = layout->roles.position[ROLE_TIME] >= 0,
                            .is_for_gpu = options->starts_gpu && options->single_use,
                            .may_stay = options->shared_by_row && !input->parts &&
                                        table->repeats != SPARSUM_REPEATS_ERROR};
    if (input->starts_again)
        take_next_part(input);
    while (read_records(input, &format, table) == SPARSUM_OK && take_next_part(input)) {
    }
    UNTIL_FAILURE(error->status, refuse_empty_choice(table, &layout->filter, error),
                  refuse_null_ids(input->context, table),
                  !layout->sized ? refuse_strays(layout, options, table, error) : SPARSUM_OK);
}

const file_format format_table = {"a table", read_table, TAKES_DIALECT | TAKES_ROLES | TAKES_PARTS,
                                  .kinds = IDS_MAY_BE_ALIKE};
