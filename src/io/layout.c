#include "io/layout.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "io/header.h"
#include "io/numbers.h"

/* Whole numbers between these are Unix times since 1979, in seconds or finer, sooner than counts. */
static const double EARLIEST_UNIX_TIME = 3e8, LATEST_UNIX_TIME = 1e19;

typedef struct survey {
    const char *file;
    sample lines;
    int32_t header; /* a line of the sample, or -1 */
    int32_t first;  /* the first line of data; may be one past the sample */
    int32_t width;
    table_layout *layout;
} survey;

const char *role_name(role meaning)
{
    static const char *const names[ROLES] = {"row id", "column id", "value", "time"};
    return names[meaning];
}

static sparsum_text name_at(const survey *top, int32_t position)
{
    return top->header < 0 ? text_of("") : sample_field(&top->lines, top->header, position);
}

static int64_t first_line_number(const survey *top)
{
    return top->first < top->lines.count ? top->lines.lines[top->first].number : top->lines.end_number;
}

static bool is_taken(const table_layout *layout, int32_t position)
{
    for (role meaning = 0; meaning < ROLES; meaning++)
        if (layout->position[meaning] == position)
            return true;
    return false;
}

/* A name in the header, exactly or else in any case; or a position from 1. */
static int64_t find_column(const survey *top, sparsum_text wanted)
{
    int64_t found = text_to_count(wanted) - 1;
    for (int32_t position = (int32_t)smaller(top->width, SAMPLE_FIELDS) - 1; position >= 0; position--) {
        sparsum_text name = name_at(top, position);
        if (text_to_count(wanted) > 0 || name.length == 0 || !text_equals_ignoring_case(name, wanted))
            continue;
        if (memcmp(name.data, wanted.data, name.length) == 0)
            return position;
        found = position;
    }
    return found;
}

static sparsum_status assign_from_option(const survey *top, const char *columns, sparsum_error *error)
{
    role meaning = ROLE_ROW;
    for (const char *at = columns;; at++, meaning++) {
        sparsum_text wanted = text_trimmed((sparsum_text){at, strcspn(at, ",")});
        at += strcspn(at, ",");
        bool may_be_empty = meaning == ROLE_VALUE && *at;
        if (meaning == ROLES || (meaning == ROLE_ROW && !*at) || (wanted.length == 0 && !may_be_empty))
            return fail(
                error, SPARSUM_BAD_ARGUMENT,
                "--columns takes ROW,COLUMN[,VALUE[,TIME]]: names from the header, or positions from 1");
        if (wanted.length == 0)
            continue;
        int64_t position = find_column(top, wanted);
        if (position < 0 || position >= smaller(top->width, SAMPLE_FIELDS))
            return fail_at(error, top->file, top->lines.lines[larger(top->header, 0)].number,
                           "--columns asks for %s, which is not among the %d fields here%s",
                           phrase_quoted(wanted).text, top->width,
                           top->header < 0 ? "; give positions from 1, as there is no header" : "");
        if (is_taken(top->layout, (int32_t)position))
            return fail(error, SPARSUM_BAD_ARGUMENT, "--columns names %s twice", phrase_quoted(wanted).text);
        top->layout->position[meaning] = (int32_t)position;
        if (!*at)
            return SPARSUM_OK;
    }
}

static sparsum_status assign_by_name(const survey *top, role roles, sparsum_error *error)
{
    int32_t *position = top->layout->position;
    bool has_preferred[ROLES] = {false};
    for (int32_t at = 0; at < smaller(top->width, SAMPLE_FIELDS); at++) {
        usual_name name = find_usual_name(name_at(top, at));
        if (name.preferred)
            has_preferred[name.meaning] = true;
    }
    for (int32_t at = 0; at < smaller(top->width, SAMPLE_FIELDS); at++) {
        usual_name name = find_usual_name(name_at(top, at));
        role meaning = name.meaning;
        if (meaning == ROLE_NONE || meaning >= roles || name.preferred != has_preferred[meaning])
            continue;
        if (position[meaning] >= 0)
            return fail_at(error, top->file, top->lines.lines[top->header].number,
                           "both %s and %s could be the %s; choose with --columns ROW,COLUMN[,VALUE[,TIME]]",
                           phrase_quoted(name_at(top, position[meaning])).text,
                           phrase_quoted(name_at(top, at)).text, role_name(meaning));
        position[meaning] = at;
    }
    return SPARSUM_OK;
}

/* Line numbers, or a database's key. */
static bool is_line_counter(const survey *top, int32_t position)
{
    sparsum_text name = name_at(top, position);
    return top->header >= 0 && (names_line_numbers(name) || text_equals_ignoring_case(name, text_of("id")));
}

static bool is_called_an_id(const survey *top, int32_t position)
{
    sparsum_text name = name_at(top, position);
    return name.length > 2 && (strncmp(name.data + name.length - 2, "Id", 2) == 0 ||
                               strncmp(name.data + name.length - 2, "ID", 2) == 0 ||
                               strncasecmp(name.data + name.length - 3, "_id", 3) == 0 ||
                               strncasecmp(name.data + name.length - 3, " id", 3) == 0);
}

static bool is_free(const survey *top, int32_t position)
{
    return !is_taken(top->layout, position) && usual_role(name_at(top, position)) == ROLE_NONE;
}

/* The first free field; but line numbers come last, and beside a usual name, one that is called an id comes
 * first, above all after the row id. Under unknown names, a field "id" is taken at its word. */
static int32_t position_for_id(const survey *top, bool other_is_named)
{
    int32_t best = -1;
    int best_score = 0;
    for (int32_t position = 0; position < smaller(top->width, SAMPLE_FIELDS); position++) {
        int score = 2;
        if (is_line_counter(top, position) && (other_is_named || names_line_numbers(name_at(top, position))))
            score = 1;
        else if (other_is_named && is_called_an_id(top, position))
            score = 3 + (position > top->layout->position[ROLE_ROW]);
        if (is_free(top, position) && score > best_score) {
            best = position;
            best_score = score;
        }
    }
    return best;
}

/* As in Gephi's tables of edges. */
static bool is_description(const survey *top, int32_t position)
{
    sparsum_text name = name_at(top, position);
    return text_equals_ignoring_case(name, text_of("type")) &&
           !is_number(sample_field(&top->lines, (int32_t)smaller(top->first, top->lines.count - 1), position),
                      false);
}

/* The first field from `first` on that could be a value or a time. */
static int32_t spare_position(const survey *top, int32_t first)
{
    for (int32_t at = first; at < smaller(top->width, SAMPLE_FIELDS); at++)
        if (is_free(top, at) && !is_line_counter(top, at) && !is_called_an_id(top, at) &&
            !is_description(top, at))
            return at;
    return -1;
}

/* Whether the field is a time in all the sample's data; with `unix_only`, a large whole number. */
static bool holds_times(const survey *top, int32_t position, bool unix_only)
{
    for (int32_t line = top->first; line < top->lines.count; line++) {
        double time;
        if (!parse_time(sample_field(&top->lines, line, position), allows_decimal_comma(&top->lines.between),
                        &time) ||
            (unix_only && (time < EARLIEST_UNIX_TIME || time > LATEST_UNIX_TIME || time != floor(time))))
            return false;
    }
    return top->first < top->lines.count;
}

/* No usual names, and numbers with fractions where the column ids would be, or flags from there on. */
static bool is_wide(const survey *top)
{
    const sample *lines = &top->lines;
    for (int32_t position = 1; position < smaller(top->width, SAMPLE_FIELDS); position++)
        if (usual_role(sample_field(lines, top->header, position)) != ROLE_NONE)
            return false;
    if (top->width > ROLE_TIME && top->first < lines->count && sample_has_only_flags(lines, top->first, 1))
        return true;
    bool fraction = false;
    for (int32_t line = top->first; line < lines->count; line++) {
        sparsum_text text = sample_field(lines, line, top->layout->position[ROLE_COLUMN]);
        double value = 0;
        unsigned marks = 0;
        if (text.length > 0 &&
            !parse_number_in_full(text, allows_decimal_comma(&lines->between), &marks, &value))
            return false;
        fraction |= marks && value != floor(value);
    }
    return fraction && top->width > ROLE_TIME;
}

static sparsum_status assign_value_and_time(const survey *top, sparsum_error *error)
{
    int32_t *position = top->layout->position;
    if (top->header < 0 && top->width > ROLES)
        return fail_at(error, top->file, first_line_number(top),
                       "there are %d fields and no header, where a table has a row id, a column id, and "
                       "maybe a value and a time; pick those with --columns, as in --columns 1,2,3, or if "
                       "each line lists a row's columns, it needs --format baskets, a wide table of "
                       "numbers --format dense, and one of words --format categories",
                       top->width);
    if (top->header >= 0 && is_wide(top))
        return fail_at(
            error, top->file, top->lines.lines[top->header].number,
            "this looks like a wide table of numbers; read it with --format dense, or pick the fields "
            "of a cell with --columns, as in --columns 1,2,3");
    int32_t first_id = (int32_t)smaller(position[ROLE_ROW], position[ROLE_COLUMN]);
    if (position[ROLE_VALUE] < 0) {
        position[ROLE_VALUE] = spare_position(top, first_id);
        if (position[ROLE_VALUE] < 0 && holds_times(top, spare_position(top, 0), false))
            position[ROLE_VALUE] = spare_position(top, 0); /* before the ids, only numbers count */
        if (position[ROLE_VALUE] >= 0 && holds_times(top, position[ROLE_VALUE], true))
            return fail_at(error, top->file, first_line_number(top),
                           "field %d looks like Unix times or dates, not values; read it as times with "
                           "--columns %d,%d,,%d or as values with --columns %d,%d,%d",
                           position[ROLE_VALUE] + 1, position[ROLE_ROW] + 1, position[ROLE_COLUMN] + 1,
                           position[ROLE_VALUE] + 1, position[ROLE_ROW] + 1, position[ROLE_COLUMN] + 1,
                           position[ROLE_VALUE] + 1);
    }
    int32_t next = spare_position(top, first_id);
    if (position[ROLE_TIME] < 0 && next >= 0 && holds_times(top, next, false))
        position[ROLE_TIME] = next;
    return SPARSUM_OK;
}

static sparsum_status assign_roles(const survey *top, const sparsum_read_options *options,
                                   sparsum_error *error)
{
    int32_t *position = top->layout->position;
    if (options->columns)
        return assign_from_option(top, options->columns, error);
    sparsum_status status = assign_by_name(top, options->pairs_only ? ROLE_VALUE : ROLES, error);
    if (status != SPARSUM_OK)
        return status;
    bool named = position[ROLE_ROW] >= 0 || position[ROLE_COLUMN] >= 0;
    for (role meaning = ROLE_ROW; meaning <= ROLE_COLUMN; meaning++) {
        if (position[meaning] < 0)
            position[meaning] = position_for_id(top, named);
        if (position[meaning] < 0)
            return fail_at(
                error, top->file, top->lines.lines[larger(top->header, 0)].number,
                "no field is left for the %s; a table needs two ids a line, so name the --separator or the "
                "--columns%s, or if each line lists a row's columns, it needs --format baskets",
                role_name(meaning), top->header >= 0 ? ", or give --no-header if this line is data" : "");
    }
    return options->pairs_only ? SPARSUM_OK : assign_value_and_time(top, error);
}

static sparsum_status read_size_line(survey *top, sparsum_error *error)
{
    top->layout->sized = true;
    top->first = 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = text_to_count(sample_field(&top->lines, 0, axis));
        if (size > INT32_MAX)
            return fail_at(error, top->file, top->lines.lines[0].number,
                           "the size %s is over the limit of 2^31 - 1 rows or columns",
                           phrase_count(size).text);
        top->layout->size[axis] = (int32_t)size;
    }
    return SPARSUM_OK;
}

static void set_field_counts(const survey *top, bool pairs_only)
{
    table_layout *layout = top->layout;
    if (pairs_only)
        layout->position[ROLE_VALUE] = layout->position[ROLE_TIME] = -1;
    for (role meaning = 0; meaning < ROLES; meaning++)
        layout->fewest_fields = (int32_t)larger(layout->fewest_fields, layout->position[meaning] + 1);
    layout->most_fields = pairs_only ? INT32_MAX : top->width;
}

__attribute__((format(printf, 2, 3))) static void describe(table_layout *layout, const char *format, ...)
{
    size_t used = strlen(layout->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(layout->description + used, sizeof layout->description - used, format, arguments);
    va_end(arguments);
}

static void describe_layout(const survey *top)
{
    table_layout *layout = top->layout;
    describe(layout, "split at %s, ", separator_in_words(&layout->between).text);
    if (top->header >= 0)
        describe(layout, "header on line %s", phrase_count(top->lines.lines[top->header].number).text);
    else
        describe(layout, "%s", layout->sized ? "a size line" : "no header");
    for (role meaning = 0; meaning < ROLES; meaning++) {
        int32_t position = layout->position[meaning];
        if (position < 0)
            continue;
        describe(layout, "%s %s", meaning == ROLE_ROW ? ";" : ",", role_name(meaning));
        if (top->header >= 0)
            describe(layout, " %s", phrase_quoted(name_at(top, position)).text);
        else
            describe(layout, " in field %d", position + 1);
    }
}

/* The sample is empty: the file has no data, or its first line can't be split. */
static sparsum_status refuse_unsampled(const source *input, const sample *lines, sparsum_error *error)
{
    if (lines->end == input->limit)
        return fail_at(error, input->name, 0, "there is no data: the file is empty, or all comments");
    cursor text = {lines->end, input->limit, 0};
    field_end ending = FIELD_SEPARATOR;
    for (field found; ending == FIELD_SEPARATOR;)
        ending = next_field_in_full(&text, &lines->between, &found);
    return fail_at(error, input->name, lines->end_number, "%s", field_problem(ending));
}

static sparsum_status survey_lines(source *input, const sparsum_read_options *options, survey *top,
                                   sparsum_error *error)
{
    const sample *lines = &top->lines;
    if (lines->count == 0)
        return refuse_unsampled(input, lines, error);
    top->layout->between = lines->between;
    sparsum_status status = SPARSUM_OK;
    if (options->header == SPARSUM_AUTO && has_size_line(lines)) {
        status = read_size_line(top, error);
    } else {
        top->header = find_header(lines, options->header);
        top->first = top->header + 1;
    }
    top->width = lines->lines[top->header >= 0 ? top->header : top->first].width;
    if (status == SPARSUM_OK)
        status = assign_roles(top, options, error);
    if (status != SPARSUM_OK)
        return status;
    set_field_counts(top, options->pairs_only);
    describe_layout(top);
    for (int axis = 0; axis < 2; axis++) {
        sparsum_text name = name_at(top, top->layout->position[axis]);
        snprintf(top->layout->id_names[axis], sizeof top->layout->id_names[axis], "%.*s", (int)name.length,
                 name.data);
    }
    input->begin = top->first < lines->count ? lines->lines[top->first].begin : lines->end;
    input->line = first_line_number(top);
    return SPARSUM_OK;
}

sparsum_status layout_find(source *input, const sparsum_read_options *options, table_layout *layout,
                           sparsum_error *error)
{
    *layout = (table_layout){.position = {-1, -1, -1, -1}};
    survey top = {.file = input->name, .header = -1, .layout = layout};
    sparsum_status status = sample_take(input, options->separator, &top.lines, error);
    if (status == SPARSUM_OK)
        status = survey_lines(input, options, &top, error);
    sample_release(&top.lines);
    return status;
}
