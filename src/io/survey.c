#include "io/survey.h"

#include <math.h>

#include "io/date_order.h"
#include "io/numbers.h"
#include "io/times.h"

/* Whole numbers between these are Unix times since 1979, in seconds or finer, sooner than counts. */
static const double EARLIEST_UNIX_TIME = 3e8, LATEST_UNIX_TIME = 1e19;

/* A name in the header, exactly or else in any case; or a position from 1. */
static int64_t find_column(const survey *top, sparsum_text wanted)
{
    int64_t found = text_to_count(wanted) - 1;
    for (int32_t position = top->fields.count - 1; position >= 0; position--) {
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
        if (position < 0 || position >= top->fields.count)
            return fail_at(error, top->file, top->lines.lines[larger(top->header, 0)].number,
                           "--columns asks for %s, which is not among the %d fields here%s",
                           phrase_quoted(wanted).text, top->width,
                           top->header < 0 ? "; give positions from 1, as there is no header" : "");
        if (is_taken(&top->fields, (int32_t)position))
            return fail(error, SPARSUM_BAD_ARGUMENT, "--columns names %s twice", phrase_quoted(wanted).text);
        top->layout->position[meaning] = (int32_t)position;
        if (!*at)
            return SPARSUM_OK;
    }
}

static sparsum_status refuse_rivals(const survey *top, role meaning, claims rivals, sparsum_error *error)
{
    return fail_at(error, top->file, top->lines.lines[top->header].number,
                   "both %s and %s could be the %s; choose with --columns ROW,COLUMN[,VALUE[,TIME]]",
                   phrase_quoted(name_at(top, rivals.first)).text,
                   phrase_quoted(name_at(top, rivals.second)).text, role_name(meaning));
}

/* An export can hold a line twice. */
static bool is_first_unique(const survey *top)
{
    int32_t repeats = 0;
    for (int32_t line = top->first; line < top->lines.count; line++) {
        sparsum_text own = sample_field(&top->lines, line, 0);
        int32_t above = top->first;
        while (above < line && !text_equals_ignoring_case(own, sample_field(&top->lines, above, 0)))
            above++;
        repeats += above < line;
    }
    return 10 * repeats <= top->lines.count - top->first;
}

static sparsum_text first_field(const survey *top, int32_t position)
{
    return sample_field(&top->lines, (int32_t)smaller(top->first, top->lines.count - 1), position);
}

static bool starts_with_text(const survey *top, int32_t position)
{
    return !is_number(first_field(top, position)) && !is_missing_value(first_field(top, position));
}

/* As in Gephi's tables of edges. */
static bool is_description(const survey *top, int32_t position)
{
    sparsum_text name = name_at(top, position);
    return (text_spells(name, "type") && starts_with_text(top, position)) ||
           (text_spells(name, "label") && !is_number(first_field(top, position)));
}

/* The first field from `first` on that could be a value or a time. */
static int32_t spare_position(const survey *top, int32_t first)
{
    for (int32_t at = first; at < top->fields.count; at++)
        if (is_spare(&top->fields, at) && !is_description(top, at))
            return at;
    return -1;
}

static bool is_unix_time(sparsum_text text)
{
    double time;
    return parse_time(text, SPARSUM_DATES_AUTO, &time) && time >= EARLIEST_UNIX_TIME &&
           time <= LATEST_UNIX_TIME && time == floor(time);
}

/* No usual names, and numbers with fractions where the column ids would be, or flags from there on. */
static bool is_wide(const survey *top)
{
    const sample *lines = &top->lines;
    for (int32_t position = 1; position < top->fields.count; position++)
        if (usual_role(name_at(top, position)) != ROLE_NONE)
            return false;
    if (top->width > ROLE_TIME && top->first < lines->count && sample_has_only_flags(lines, top->first, 1))
        return true;
    if (name_at(top, 0).length == 0 && starts_with_text(top, 0) && holds_only(top, 1, is_number) &&
        holds_only(top, 2, is_number))
        return true; /* as pandas and R write the names of rows */
    bool fraction = false;
    for (int32_t line = top->first; line < lines->count; line++) {
        sparsum_text text = sample_field(lines, line, top->layout->position[ROLE_COLUMN]);
        double value = 0;
        unsigned marks = 0;
        if (text.length > 0 && !parse_number_in_full(text, &marks, &value))
            return false;
        fraction |= value != floor(value);
    }
    return fraction && top->width > ROLE_TIME;
}

/* Words above nothing but crosses and empty cells. */
static bool is_cross_table(const sample *lines)
{
    sparsum_text third = sample_field(lines, 0, 2);
    return lines->count > 1 && third.length > 0 && !is_number(third) && parse_flag(third) < 0 &&
           sample_has_only_flags(lines, 1, 1);
}

/* Under a header that names some roles, a further field of plain numbers is only an extra one. */
static bool could_be_time(const survey *top, int32_t at)
{
    return !has_named_role(&top->fields) || !holds_only(top, at, is_number) ||
           holds_only(top, at, is_unix_time) || holds_only(top, at, is_compact_date) ||
           hinted_role(name_at(top, at)) == ROLE_TIME;
}

static bool is_true_or_false(sparsum_text text)
{
    return text.length > 1 && parse_flag(text) >= 0;
}

/* The one field whose name hints at it, or else the next spare field once dates are passed. */
static sparsum_status assign_value(const survey *top, sparsum_error *error)
{
    int32_t *position = top->layout->position;
    int32_t row = position[ROLE_ROW];
    int32_t column = position[ROLE_COLUMN];
    int32_t value = spare_position(top, (int32_t)smaller(row, column));
    sparsum_date_order order;
    bool is_named_time = has_named_role(&top->fields) && hinted_role(name_at(top, value)) == ROLE_TIME;
    if (position[ROLE_TIME] < 0 && (!holds_only(top, value, is_number) || is_named_time) &&
        ways_to_read_times(top, value, &order) > 0) {
        position[ROLE_TIME] = value;
        value = spare_position(top, value);
    }
    int32_t hinted = hinted_position(&top->fields, ROLE_VALUE);
    if (hinted >= 0)
        value = hinted;
    if (value < 0 && holds_only(top, spare_position(top, 0), is_number))
        value = spare_position(top, 0); /* before the ids, only numbers count */
    position[ROLE_VALUE] = value;
    bool guessed = hinted_role(name_at(top, value)) != ROLE_VALUE && holds_only(top, value, is_number);
    for (int32_t other = value; guessed && other >= 0; other = spare_position(top, other + 1))
        if (other != value && (!could_be_time(top, other) || holds_only(top, other, is_true_or_false)))
            return refuse_rivals(top, ROLE_VALUE, (claims){value, other}, error);
    if (holds_only(top, value, is_unix_time) || holds_only(top, value, is_compact_date))
        return fail_at(error, top->file, first_line_number(top),
                       "field %d looks like Unix times or dates, not values; read it as times with "
                       "--columns %d,%d,,%d or as values with --columns %d,%d,%d",
                       value + 1, row + 1, column + 1, value + 1, row + 1, column + 1, value + 1);
    return SPARSUM_OK;
}

static sparsum_status assign_value_and_time(const survey *top, sparsum_error *error)
{
    int32_t *position = top->layout->position;
    if (top->header >= 0 ? is_wide(top) : is_cross_table(&top->lines))
        return fail_at(
            error, top->file, top->lines.lines[larger(top->header, 0)].number,
            "this looks like a wide table of numbers; read it with --format dense, or pick the fields "
            "of a cell with --columns, as in --columns 1,2,3");
    if (top->header < 0 && top->width > ROLES)
        return fail_at(error, top->file, first_line_number(top),
                       "there are %d fields and no header, where a table has a row id, a column id, and "
                       "maybe a value and a time; pick those with --columns, as in --columns 1,2,3, or if "
                       "each line lists a row's columns, it needs --format baskets, a wide table of "
                       "numbers --format dense, and one of words --format categories",
                       top->width);
    sparsum_status status = position[ROLE_VALUE] < 0 ? assign_value(top, error) : SPARSUM_OK;
    int32_t spare = spare_position(top, (int32_t)smaller(position[ROLE_ROW], position[ROLE_COLUMN]));
    while (spare >= 0 && !could_be_time(top, spare))
        spare = spare_position(top, spare + 1);
    int32_t year = (int32_t)find_column(top, text_of("year"));
    if (year >= 0 && (is_taken(&top->fields, year) || has_named_role(&top->fields)))
        year = -1; /* beside a rating, it is the film's */
    int32_t leading = spare_position(top, 0);
    if (holds_only(top, leading, is_number))
        leading = -1; /* before the ids, only dates count */
    int32_t candidates[] = {hinted_position(&top->fields, ROLE_TIME), spare, leading, year};
    sparsum_date_order order;
    for (int at = 0; at < COUNT_OF(candidates) && position[ROLE_TIME] < 0; at++)
        if (ways_to_read_times(top, candidates[at], &order) == 1)
            position[ROLE_TIME] = candidates[at];
    return status;
}

static sparsum_status assign_fields(survey *top, const sparsum_read_options *options, sparsum_error *error)
{
    int32_t *position = top->layout->position;
    if (options->columns)
        return assign_from_option(top, options->columns, error);
    top->fields.unique_first = top->header >= 0 && is_first_unique(top);
    int32_t rivals[ROLES];
    place_by_names(&top->fields, rivals);
    for (role meaning = 0; meaning < (options->pairs_only ? ROLE_VALUE : ROLES); meaning++)
        if (rivals[meaning] >= 0)
            return refuse_rivals(top, meaning, (claims){position[meaning], rivals[meaning]}, error);
    for (role meaning = ROLE_ROW; meaning <= ROLE_COLUMN; meaning++)
        if (position[meaning] < 0)
            return fail_at(
                error, top->file, top->lines.lines[larger(top->header, 0)].number,
                "no field is left for the %s; a table needs two ids a line, so name the --separator or the "
                "--columns%s, or if each line lists a row's columns, it needs --format baskets",
                role_name(meaning), top->header >= 0 ? ", or give --no-header if this line is data" : "");
    top->layout->rows_may_be_keys = may_take_a_key_for_rows(&top->fields);
    return options->pairs_only ? SPARSUM_OK : assign_value_and_time(top, error);
}

sparsum_status assign_roles(survey *top, const sparsum_read_options *options, sparsum_error *error)
{
    int32_t count = (int32_t)smaller(top->width, SAMPLE_FIELDS);
    for (int32_t at = 0; at < count; at++)
        top->names[at] = name_at(top, at);
    top->fields = (naming){top->header >= 0 ? top->names : NULL, count, .position = top->layout->position};
    sparsum_status status = assign_fields(top, options, error);
    top->layout->two_kinds_of_id = top->lines.says_bipartite || has_two_kinds_of_id(&top->fields);
    return status == SPARSUM_OK && !options->pairs_only ? choose_date_order(top, error) : status;
}
