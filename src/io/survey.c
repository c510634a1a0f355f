#include "io/survey.h"

#include <math.h>

#include "io/date_order.h"
#include "io/numbers.h"
#include "io/times.h"

/* Whole numbers between these are Unix times since 1979, in seconds or finer, sooner than counts. */
static const double EARLIEST_UNIX_TIME = 3e8, LATEST_UNIX_TIME = 1e19;

static bool is_taken(const survey *top, int32_t position)
{
    for (role meaning = 0; meaning < ROLES; meaning++)
        if (top->layout->position[meaning] == position)
            return true;
    return top->keyed && position == 0;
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
        if (is_taken(top, (int32_t)position))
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

static sparsum_status assign_by_name(const survey *top, role roles, sparsum_error *error)
{
    sparsum_text names[SAMPLE_FIELDS];
    int32_t count = (int32_t)smaller(top->width, SAMPLE_FIELDS);
    for (int32_t at = 0; at < count; at++)
        names[at] = at < top->keyed ? text_of("") : name_at(top, at);
    for (role meaning = 0; meaning < roles; meaning++) {
        claims found = usual_claims(names, count, meaning);
        if (found.second >= 0)
            return refuse_rivals(top, meaning, found, error);
        top->layout->position[meaning] = found.first;
    }
    return SPARSUM_OK;
}

/* The one field whose name hints at the role, or -1. A "product_name" counts only without such as "sku". */
static int32_t hinted_position(const survey *top, role meaning)
{
    int32_t found[2] = {-1, -1};
    int32_t counts[2] = {0, 0};
    for (int32_t at = 0; at < smaller(top->width, SAMPLE_FIELDS); at++)
        if (hinted_role(name_at(top, at)) == meaning && !is_taken(top, at)) {
            bool names = heads_names(name_at(top, at));
            found[names] = counts[names]++ ? -1 : at;
        }
    return found[counts[0] == 0];
}

/* Only if both ids then have names, as in "film,genre" the film is the row. */
static void assign_ids_by_hints(const survey *top)
{
    int32_t *position = top->layout->position;
    int32_t found[2];
    for (role meaning = ROLE_ROW; meaning <= ROLE_COLUMN; meaning++)
        found[meaning] = position[meaning] >= 0 ? position[meaning] : hinted_position(top, meaning);
    if (found[ROLE_ROW] >= 0 && found[ROLE_COLUMN] >= 0)
        memcpy(position, found, sizeof found);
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
    return name.length > 2 &&
           (strncmp(name.data + name.length - 2, "Id", 2) == 0 ||
            strncmp(name.data + name.length - 2, "ID", 2) == 0 || text_ends_with(name, "_id") ||
            text_ends_with(name, " id") || (text_ends_with(name, "id") && hinted_role(name) != ROLE_NONE));
}

/* "id" or "row_id", which rises, before two more fields that are named as ids. */
static bool starts_with_key(const survey *top)
{
    if (!text_equals_ignoring_case(name_at(top, 0), text_of("id")) &&
        !text_equals_ignoring_case(name_at(top, 0), text_of("row_id")))
        return false;
    for (int32_t line = top->first + 1; line < top->lines.count; line++)
        if (text_to_count(sample_field(&top->lines, line, 0)) <=
            text_to_count(sample_field(&top->lines, line - 1, 0)))
            return false;
    int ids = 0;
    for (int32_t at = 1; at < smaller(top->width, SAMPLE_FIELDS); at++) {
        role meaning = sparsum_likely_field(name_at(top, at));
        ids += is_called_an_id(top, at) || meaning == ROLE_ROW || meaning == ROLE_COLUMN;
    }
    return ids >= 2;
}

static bool is_free(const survey *top, int32_t position)
{
    return !is_taken(top, position) && usual_role(name_at(top, position)) == ROLE_NONE;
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

static sparsum_text first_field(const survey *top, int32_t position)
{
    return sample_field(&top->lines, (int32_t)smaller(top->first, top->lines.count - 1), position);
}

static bool starts_with_text(const survey *top, int32_t position)
{
    return !is_number(first_field(top, position)) && !is_missing_value(first_field(top, position));
}

static bool has_named_role(const survey *top)
{
    bool named = false;
    for (role meaning = 0; meaning < ROLE_TIME; meaning++)
        named |= sparsum_likely_field(name_at(top, top->layout->position[meaning])) == meaning;
    return named;
}

/* As in Gephi's and NetworkX's tables of edges, or beside a film. */
static bool is_description(const survey *top, int32_t position)
{
    sparsum_text name = name_at(top, position);
    if (text_equals_ignoring_case(name, text_of("key")) || text_equals_ignoring_case(name, text_of("year")))
        return has_named_role(top);
    return (text_equals_ignoring_case(name, text_of("type")) && starts_with_text(top, position)) ||
           (text_equals_ignoring_case(name, text_of("label")) && !is_number(first_field(top, position)));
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
    for (int32_t position = 1; position < smaller(top->width, SAMPLE_FIELDS); position++)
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
    return !has_named_role(top) || !holds_only(top, at, is_number) || holds_only(top, at, is_unix_time) ||
           holds_only(top, at, is_compact_date) || hinted_role(name_at(top, at)) == ROLE_TIME;
}

/* The one field whose name hints at it, or else the next spare field once dates are passed. */
static sparsum_status assign_value(const survey *top, sparsum_error *error)
{
    int32_t *position = top->layout->position;
    int32_t row = position[ROLE_ROW];
    int32_t column = position[ROLE_COLUMN];
    int32_t value = spare_position(top, (int32_t)smaller(row, column));
    sparsum_date_order order;
    bool is_named_time = has_named_role(top) && hinted_role(name_at(top, value)) == ROLE_TIME;
    if (position[ROLE_TIME] < 0 && (!holds_only(top, value, is_number) || is_named_time) &&
        ways_to_read_times(top, value, &order) > 0) {
        position[ROLE_TIME] = value;
        value = spare_position(top, value);
    }
    int32_t hinted = hinted_position(top, ROLE_VALUE);
    if (hinted >= 0)
        value = hinted;
    if (value < 0 && holds_only(top, spare_position(top, 0), is_number))
        value = spare_position(top, 0); /* before the ids, only numbers count */
    position[ROLE_VALUE] = value;
    bool guessed = hinted_role(name_at(top, value)) != ROLE_VALUE && holds_only(top, value, is_number);
    for (int32_t other = value; guessed && other >= 0; other = spare_position(top, other + 1))
        if (other != value && !could_be_time(top, other))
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
    int32_t candidates[] = {hinted_position(top, ROLE_TIME), spare};
    sparsum_date_order order;
    for (int at = 0; at < COUNT_OF(candidates) && position[ROLE_TIME] < 0; at++)
        if (ways_to_read_times(top, candidates[at], &order) == 1)
            position[ROLE_TIME] = candidates[at];
    return status;
}

static sparsum_status assign_fields(const survey *top, const sparsum_read_options *options,
                                    sparsum_error *error)
{
    int32_t *position = top->layout->position;
    if (options->columns)
        return assign_from_option(top, options->columns, error);
    sparsum_status status = assign_by_name(top, options->pairs_only ? ROLE_VALUE : ROLES, error);
    if (status != SPARSUM_OK)
        return status;
    assign_ids_by_hints(top);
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

sparsum_status assign_roles(survey *top, const sparsum_read_options *options, sparsum_error *error)
{
    top->keyed = !options->columns && starts_with_key(top);
    sparsum_status status = assign_fields(top, options, error);
    return status == SPARSUM_OK && !options->pairs_only ? choose_date_order(top, error) : status;
}
