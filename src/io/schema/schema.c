#include "io/schema/schema.h"

#include <stdio.h>

#include "io/schema/naming.h"

static bool is_plain_name(const field_list *fields, int32_t position)
{
    sparsum_text name = fields->at[position].name;
    bool plain = name.length > 0 && name.length < 40;
    for (size_t at = 0; at < name.length; at++)
        plain &= is_letter(name.data[at]) || is_digit(name.data[at]) || name.data[at] == '_';
    return plain && fields_find(fields, name, NULL) == position;
}

phrase columns_option(const field_list *fields, const int32_t position[ROLES])
{
    bool by_name = true;
    int last = 0;
    for (role which = 0; which < ROLES; which++)
        if (position[which] >= 0) {
            by_name &= is_plain_name(fields, position[which]) || fields->in_frame;
            last = which;
        }
    phrase list = {""};
    for (role which = 0; which <= last; which++) {
        char *end = list.text + strlen(list.text);
        if (which > ROLE_ROW)
            *end++ = ',';
        sparsum_text name = position[which] < 0 ? text_of("") : fields->at[position[which]].name;
        if (by_name || position[which] < 0)
            snprintf(end, 41, "%.*s", (int)name.length, name.data);
        else
            snprintf(end, 41, "%d", position[which] + 1);
    }
    phrase option;
    snprintf(option.text, sizeof option.text,
             fields->in_frame ? OPT_IS(columns, "\"%.170s\"") : OPT_IS(columns, "%.170s"), list.text);
    return option;
}

/* The reading so far, but with this field in this role. An id that loses it takes the role's old field. */
static phrase option_with(const naming *placed, role which, int32_t field)
{
    int32_t position[ROLES];
    for (role other = 0; other < ROLES; other++)
        position[other] = other == which                     ? field
                          : placed->position[other] != field ? placed->position[other]
                          : other <= ROLE_COLUMN             ? placed->position[which]
                                                             : -1;
    return columns_option(placed->fields, position);
}

static sparsum_status refuse_rivals(const naming *placed, role which, int32_t rival)
{
    const field_list *fields = placed->fields;
    int32_t first = (int32_t)smaller(placed->position[which], rival);
    int32_t second = (int32_t)larger(placed->position[which], rival);
    return fields_fail(fields, "both %s and %s could be the %s; say %s or %s",
                       field_in_words(fields, first).text, field_in_words(fields, second).text,
                       role_name(which), option_with(placed, which, first).text,
                       option_with(placed, which, second).text);
}

static sparsum_status follow_option(const field_list *fields, const char *columns, int32_t *position)
{
    role which = ROLE_ROW;
    for (const char *at = columns;; at++, which++) {
        sparsum_text wanted = text_trimmed((sparsum_text){at, strcspn(at, ",")});
        at += strcspn(at, ",");
        bool may_be_empty = which == ROLE_VALUE && *at;
        if (which == ROLES || (which == ROLE_ROW && !*at) || (wanted.length == 0 && !may_be_empty))
            return fail(
                fields->context->error, SPARSUM_BAD_ARGUMENT,
                OPT(columns) " takes ROW,COLUMN[,VALUE[,TIME]]: names from the header, or positions from 1");
        if (wanted.length == 0)
            continue;
        position[which] = fields_find(fields, wanted, OPT(columns));
        for (role before = 0; before < which; before++)
            if (position[before] == position[which])
                return fail(fields->context->error, SPARSUM_BAD_ARGUMENT,
                            OPT(columns) " names %s twice", phrase_quoted(wanted).text);
        if (position[which] < 0 || !*at)
            return context_status(fields->context);
    }
}

/* Among so many numbers, some word is sure to be a known name. */
static bool is_full_of_numbers(const field_list *fields)
{
    enum { MANY = 30 };
    int ids = 0;
    for (int32_t at = 0; at < fields->count; at++) {
        if (at > 0 && fields->at[at].type != HOLDS_NUMBERS)
            return false;
        ids += fields->at[at].meant.is_id && !fields->at[at].meant.is_bare;
    }
    bool starts_with_ids = fields->count > 1 && fields->at[0].meant.rank > 0 && fields->at[1].meant.rank > 0;
    return fields->count >= MANY && fields->named && ids < 2 && !starts_with_ids;
}

/* Where the column ids would be, there are flags to the end or fractions; or rows are named as pandas and R
 * name them. */
static bool is_matrix(const naming *placed)
{
    const field_list *fields = placed->fields;
    bool flags = true;
    for (int32_t at = 1; at < fields->count; at++) {
        if (fields->at[at].meant.usual)
            return false;
        flags &= fields->at[at].flags;
    }
    if (fields->count < 3 || !fields->named || fields->numbered || placed->by_name[ROLE_COLUMN] ||
        (fields->count <= ROLES && placed->by_name[ROLE_VALUE] &&
         holds_ids(fields, placed->position[ROLE_COLUMN])))
        return false;
    const schema_field *first = fields->at;
    const schema_field *column = &fields->at[placed->position[ROLE_COLUMN]];
    return flags || (column->type == HOLDS_NUMBERS && column->fractions) ||
           (first->name.length == 0 && first->type == HOLDS_WORDS && first[1].type == HOLDS_NUMBERS &&
            first[2].type == HOLDS_NUMBERS);
}

/* The fields that are neither line numbers nor a key. */
static int32_t width_of(const naming *placed)
{
    int32_t width = placed->fields->count - placed->keyed;
    for (int32_t at = 0; at < placed->fields->count; at++)
        width -= placed->fields->at[at].meant.kind == NAME_LINE_NUMBERS && !is_taken(placed, at);
    return width;
}

static sparsum_status refuse_wide(const naming *placed, const char *cause)
{
    return fields_fail(
        placed->fields,
        "%s; for a cell a line, pick its fields, as in %s or else " BASKETS_HINT ", a wide table "
        "of numbers " OPT_IS(format, "dense") ", and one of words " OPT_IS(format, "categories"), cause, columns_option(placed->fields, placed->position).text);
}

/* As in "t,i,j": the name of a time, and then two letters in a row. */
static bool ends_pair_after_time(const naming *placed, int32_t position)
{
    const schema_field *field = &placed->fields->at[position];
    return position == placed->position[ROLE_ROW] + 2 && field[-2].meant.kind == NAME_TIME &&
           field[-1].name.length == 1 && field->name.length == 1 && !field->fractions &&
           field->name.data[0] == field[-1].name.data[0] + 1;
}

/* Where neither id has a name, no further field may look as much like one. */
static sparsum_status check_unnamed_ids(const naming *placed)
{
    const field_list *fields = placed->fields;
    const int32_t *position = placed->position;
    if (placed->by_name[ROLE_ROW] || placed->by_name[ROLE_COLUMN] ||
        (!fields->numbered && holds_ids(fields, position[ROLE_ROW]) &&
         holds_ids(fields, position[ROLE_COLUMN])))
        return SPARSUM_OK;
    int words = 0;
    for (int32_t at = 0; at < fields->count; at++) {
        const schema_field *field = &fields->at[at];
        if (is_spare(placed, at) && (at < position[ROLE_VALUE] || ends_pair_after_time(placed, at)) &&
            field->meant.kind == NAME_UNKNOWN && at > position[ROLE_COLUMN]) {
            naming later = *placed;
            later.position[ROLE_ROW] = position[ROLE_COLUMN];
            later.position[ROLE_COLUMN] = at;
            if (ends_pair_after_time(placed, at))
                later.position[ROLE_TIME] = position[ROLE_ROW];
            return fields_fail(fields,
                               "%s could be an id as well as the first two; pick the fields, as in %s or %s",
                               field_in_words(fields, at).text, columns_option(fields, later.position).text,
                               columns_option(fields, position).text);
        }
        if (!is_spare(placed, at) || field->type != HOLDS_WORDS ||
            (position[ROLE_VALUE] >= 0 && at > position[ROLE_VALUE]))
            continue;
        if (!field->labels || words++ > 0 || (position[ROLE_VALUE] < 0 && width_of(placed) > 3)) {
            char cause[512];
            snprintf(cause, sizeof cause, "%s holds text such as %s, so this looks like a wide table",
                     field_in_words(fields, at).text, phrase_quoted(field->example).text);
            return refuse_wide(placed, cause);
        }
    }
    return SPARSUM_OK;
}

/* A time that has no name is one of dates, or of Unix times beside a value. Returns its rival, or -1. */
static int32_t find_time(naming *placed)
{
    int32_t best = -1;
    int32_t rival = -1;
    int most = 0;
    for (int32_t at = 0; at < placed->fields->count; at++) {
        const schema_field *field = &placed->fields->at[at];
        int claim = !is_spare(placed, at) || field->gaps || field->nulls ? 0
                    : field->storage == STORED_AS_TIMES                  ? 3
                    : field->type == HOLDS_DATES                         ? 2
                    : field->type == HOLDS_STAMPS                        ? placed->position[ROLE_VALUE] >= 0
                                                                         : 0;
        rival = claim > most ? -1 : claim == most && most > 0 && rival < 0 ? at : rival;
        best = claim > most ? at : best;
        most = (int)larger(most, claim);
    }
    placed->position[ROLE_TIME] = best;
    return rival;
}

static sparsum_status refuse_stamps(const naming *placed, int32_t field)
{
    return fail_at(
        placed->fields->context->error, placed->fields->file, placed->fields->data_line,
        "%s looks like Unix times or dates, not values; read it as times with %s or as values with %s",
        field_in_words(placed->fields, field).text, option_with(placed, ROLE_TIME, field).text,
        option_with(placed, ROLE_VALUE, field).text);
}

/* As ratings are where most lines say "Not rated", or the first lines of a file nothing. */
static bool is_sparse_in_numbers(const field_list *fields, const schema_field *field)
{
    return field->type == HOLDS_NOTHING
               ? !fields->in_frame
               : field->type == HOLDS_WORDS && role_of(field->meant.kind) == ROLE_VALUE;
}

/* A field with an unknown name is the value only in a table of three fields. */
static sparsum_status find_value(naming *placed)
{
    const field_list *fields = placed->fields;
    bool narrow = width_of(placed) == 3;
    int32_t found = -1;
    for (int32_t at = 0; at < fields->count; at++) {
        const schema_field *field = &fields->at[at];
        bool numeric = field->type == HOLDS_NUMBERS || field->type == HOLDS_STAMPS;
        bool fits = narrow ? numeric || field->type == HOLDS_FIGURES || is_sparse_in_numbers(fields, field)
                           : numeric && field->meant.kind != NAME_MEASURE;
        /* The message offers such as "my_rating" before others. */
        if (is_spare(placed, at) && fits && (found < 0 || role_of(field->meant.kind) == ROLE_VALUE))
            found = at;
    }
    if (found < 0)
        return SPARSUM_OK;
    if (fields->at[found].type == HOLDS_STAMPS)
        return refuse_stamps(placed, found);
    bool like_a_key = found == 0 && fields->at[0].distinct && !fields->at[0].fractions;
    if (narrow && !like_a_key) {
        placed->position[ROLE_VALUE] = found;
        return SPARSUM_OK;
    }
    phrase without = columns_option(fields, placed->position);
    placed->position[ROLE_VALUE] = found;
    if (placed->position[ROLE_TIME] < 0)
        find_time(placed);
    return fields_fail(
        fields, "%s could be the value, but its name doesn't say so; say %s if it is, or %s for no values%s",
        field_in_words(fields, found).text, columns_option(fields, placed->position).text, without.text,
        placed->by_name[ROLE_COLUMN] ? ""
                                     : ", or " OPT_IS(format, "dense") " if this is a wide table of numbers");
}

/* Without names, the ids are followed by a value and a time, or by a date and a value, or by a label. */
static sparsum_status follow_positions(naming *placed)
{
    const field_list *fields = placed->fields;
    int32_t width = width_of(placed);
    int32_t third = placed->position[ROLE_COLUMN] + 1;
    if (width < 3 || third >= fields->count)
        return SPARSUM_OK;
    const schema_field *field = &fields->at[third];
    if (field->type == HOLDS_WORDS && !field->any_number && width == 3)
        return check_unnamed_ids(placed);
    placed->position[field->type == HOLDS_DATES ? ROLE_TIME : ROLE_VALUE] = third;
    if (width > ROLES) {
        char cause[64];
        snprintf(cause, sizeof cause, "there are %d fields and no %s", width,
                 fields->named ? "names" : "header");
        placed->position[ROLE_VALUE] = field->type == HOLDS_NUMBERS ? third : -1;
        return refuse_wide(placed, cause);
    }
    if (field->type == HOLDS_STAMPS)
        return refuse_stamps(placed, third);
    if (third + 1 == fields->count)
        return SPARSUM_OK;
    if (field[-1].type == HOLDS_DATES)
        return fields_fail(fields, "%s holds dates where the column id belongs; pick the fields, as in %s",
                           field_in_words(fields, third - 1).text,
                           columns_option(fields, (int32_t[]){third - 2, third, -1, third - 1}).text);
    if (field->type == HOLDS_WORDS && !field->any_number && field[1].type == HOLDS_NUMBERS) {
        placed->position[ROLE_VALUE] = third + 1;
        return refuse_rivals(placed, ROLE_COLUMN, third);
    }
    if (field->type == HOLDS_DATES)
        placed->position[ROLE_VALUE] = third + 1;
    else if (field[1].type >= HOLDS_NUMBERS && !field[1].gaps)
        placed->position[ROLE_TIME] = third + 1;
    return SPARSUM_OK;
}

static sparsum_status find_value_and_time(naming *placed)
{
    if (!placed->fields->named || placed->fields->numbered)
        return follow_positions(placed);
    int32_t rival = placed->position[ROLE_TIME] < 0 ? find_time(placed) : -1;
    if (rival >= 0)
        return refuse_rivals(placed, ROLE_TIME, rival);
    return UNTIL_FAILURE(check_unnamed_ids(placed),
                         placed->position[ROLE_VALUE] < 0 ? find_value(placed) : SPARSUM_OK);
}

static sparsum_status follow_names(const field_list *fields, const sparsum_read_options *options,
                                   schema *roles)
{
    naming placed = place_by_names(fields, options->dat_is_baskets);
    for (role which = ROLE_ROW; which <= ROLE_COLUMN; which++)
        if (placed.position[which] < 0)
            return fields_fail(
                fields,
                "no field is left for the %s; a table needs two ids a line, such as a user and an item, so "
                "name the " OPT(separator) " or the " OPT(columns) "%s, or " BASKETS_HINT, role_name(which),
                    fields->named && !fields->in_frame ? ", or give " OPT(no_header) " if this line is data"
                                                       : "");
    if (!options->pairs_only && (is_full_of_numbers(fields) || is_matrix(&placed))) {
        int32_t next = placed.position[ROLE_COLUMN] + 1;
        int32_t value = next < fields->count && !is_taken(&placed, next) ? next : -1;
        return fields_fail(fields,
                           "this looks like a wide table of numbers; "
                           "read it with " OPT_IS(format, "dense") ", or pick the fields of a cell, as in %s",
                                                  option_with(&placed, ROLE_VALUE, value).text);
    }
    if (options->pairs_only)
        placed.position[ROLE_VALUE] = placed.position[ROLE_TIME] = -1;
    for (role which = 0; which < ROLES; which++)
        if (placed.rival[which] >= 0 && placed.position[which] >= 0)
            return refuse_rivals(&placed, which, placed.rival[which]);
    sparsum_status status = options->pairs_only ? SPARSUM_OK : find_value_and_time(&placed);
    memcpy(roles->position, placed.position, sizeof placed.position);
    roles->rows_may_be_keys = !options->pairs_only && rows_may_be_keys(&placed);
    /* Concepts need no times, so they ask nothing about them. */
    int32_t time = placed.position[ROLE_TIME];
    if (options->dat_is_baskets && options->repeats != SPARSUM_REPEATS_LAST && time >= 0 &&
        fields->at[time].ambiguity)
        roles->position[ROLE_TIME] = -1;
    return status;
}

static value_name value_name_of(const meaning *meant)
{
    return meant->kind == NAME_RATING             ? CALLED_RATINGS
           : meant->kind == NAME_QUANTITY         ? CALLED_QUANTITIES
           : meant->kind == NAME_AMOUNT           ? CALLED_COUNTS
           : meant->kind == NAME_MEASURE          ? CALLED_AMOUNTS
           : strcmp(meant->word, "distance") == 0 ? CALLED_DISTANCES
                                                  : CALLED_NOTHING;
}

sparsum_status schema_resolve(const field_list *fields, const sparsum_read_options *options, schema *roles)
{
    *roles = (schema){.position = {-1, -1, -1, -1}, .by_option = options->columns != NULL};
    int32_t *position = roles->position;
    sparsum_status status = options->columns ? follow_option(fields, options->columns, position)
                                             : follow_names(fields, options, roles);
    if (status != SPARSUM_OK)
        return status;
    if (options->pairs_only)
        position[ROLE_VALUE] = position[ROLE_TIME] = -1;
    roles->kinds = kinds_of_ids(fields, position);
    if (position[ROLE_VALUE] >= 0)
        roles->values_are = value_name_of(&fields->at[position[ROLE_VALUE]].meant);
    roles->dates = position[ROLE_TIME] < 0 ? options->dates : fields->at[position[ROLE_TIME]].dates;
    return refuse_ambiguous_dates(fields, position[ROLE_TIME]);
}

void schema_describe(const field_list *fields, const schema *roles, char *to, size_t room)
{
    static const char *const ORDERS[] = {"", " with the day first", " with the month first",
                                         " with the year first"};
    for (role which = 0; which < ROLES; which++) {
        size_t used = strlen(to);
        if (roles->position[which] >= 0)
            snprintf(to + used, room - used, "%s%s %s%s%s", which == ROLE_ROW ? "" : ", ", role_name(which),
                     fields->named ? "" : "in ", field_in_words(fields, roles->position[which]).text,
                     which == ROLE_TIME ? ORDERS[roles->dates] : "");
    }
}
