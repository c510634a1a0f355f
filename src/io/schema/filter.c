#include "io/schema/filter.h"

#include "io/text/numbers.h"

sparsum_status filter_make(const field_list *fields, const schema *roles, const sparsum_read_options *options,
                           record_filter *made)
{
    *made = (record_filter){.skip_missing = options->skip_missing};
    for (role which = 0; which < ROLES; which++) {
        field_type type =
            roles->position[which] < 0 ? HOLDS_NOTHING : fields->at[roles->position[which]].type;
        made->numeric[which] = which >= ROLE_VALUE || type == HOLDS_NOTHING || type >= HOLDS_NUMBERS;
    }
    if (options->where_count > MOST_CONDITIONS)
        return fail(fields->context->error, SPARSUM_BAD_ARGUMENT,
                    OPT(where) " can be given at most %d times", MOST_CONDITIONS);
    for (; made->count < options->where_count; made->count++) {
        const char *text = options->where[made->count];
        const char *equals = text ? strchr(text, '=') : NULL;
        if (!equals || equals == text)
            return fail(
                fields->context->error, SPARSUM_BAD_ARGUMENT,
                OPT(where) " takes FIELD=VALUE[,VALUE]..., as in " OPT_IS(where, "event=view,purchase"));
        condition *test = &made->conditions[made->count];
        test->values = equals + 1;
        sparsum_text name = text_trimmed((sparsum_text){text, (size_t)(equals - text)});
        test->position = fields_find(fields, name, OPT(where));
        if (test->position < 0)
            return SPARSUM_BAD_DATA;
    }
    return SPARSUM_OK;
}

/* 5 is also 5.0, as programs write it either way; but 007 is not 7. */
static bool matches(sparsum_text wanted, sparsum_text cell)
{
    double numbers[2];
    return text_equals(wanted, cell) ||
           ((memchr(wanted.data, '.', wanted.length) || memchr(cell.data, '.', cell.length)) &&
            parse_plain_number(wanted, &numbers[0]) && parse_plain_number(cell, &numbers[1]) &&
            numbers[0] == numbers[1]) ||
           (cell.length > 1 && parse_flag(cell) >= 0 && text_equals_ignoring_case(wanted, cell));
}

bool condition_holds(const condition *test, sparsum_text cell)
{
    for (const char *at = test->values;; at++) {
        const char *quote = *at == '"' ? strchr(at + 1, '"') : NULL;
        size_t length = quote ? (size_t)(quote - at) + strcspn(quote, ",") : strcspn(at, ",");
        if (matches(quote ? (sparsum_text){at + 1, (size_t)(quote - at - 1)}
                          : text_trimmed((sparsum_text){at, length}),
                    cell))
            return true;
        at += length;
        if (!*at)
            return text_equals(text_of(test->values), cell); /* a value that holds commas */
    }
}

static const char *const NULL_WORDS[] = {"NA", "NULL", "NaN", "\\N", "N/A", "#N/A"};

bool is_null_word(sparsum_text cell)
{
    for (int at = 0; at < COUNT_OF(NULL_WORDS) && cell.length <= 4; at++)
        if (text_equals(cell, text_of(NULL_WORDS[at])))
            return true;
    return false;
}

bool filter_skips(const record_filter *filter, role which, sparsum_text cell)
{
    return filter->skip_missing && (cell.length == 0 || is_null_word(cell) ||
                                    (filter->numeric[which] && !is_digit(cell.data[0]) &&
                                     is_missing_value(cell) && !is_infinity(cell)));
}

sparsum_status refuse_empty_choice(const sparsum_table *table, const record_filter *filter,
                                   sparsum_error *error)
{
    if (table->summary.skipped == 0 || table->records.count + table->records.dropped > 0)
        return SPARSUM_OK;
    return fail_at(error, table->name, 0, "%s leaves none of the %s records; %s",
                   filter->count ? OPT(where)
                                 : OPT(skip_missing), phrase_count(table->summary.skipped).text,
                                       filter->count ? "check its values, whose case matters"
                                                     : "pick other fields with " OPT(columns));
}

/* Returns the number of the id, or -1. */
static int32_t null_among_numbers(const sparsum_ids *ids)
{
    enum { FEWEST_NUMBERS = 20 };
    int32_t found = -1;
    for (int at = 0; at < COUNT_OF(NULL_WORDS) && found < 0; at++)
        found = sparsum_ids_find(ids, text_of(NULL_WORDS[at]));
    for (int32_t number = 0; found >= 0 && number < ids->count; number++)
        if (!is_null_word(ids_text(ids, number)) && !is_number(ids_text(ids, number)))
            return -1;
    return ids->count > FEWEST_NUMBERS ? found : -1;
}

sparsum_status refuse_null_ids(const sparsum_context *context, const sparsum_table *table)
{
    const records *all = &table->records;
    for (int axis = 0; axis < 2 && !context->exact_ids; axis++) {
        int32_t null = table->ids[axis]->offsets ? null_among_numbers(table->ids[axis]) : -1;
        int64_t first = 0;
        while (null >= 0 && first < all->count && all->numbers[axis][first] != null)
            first++;
        if (null >= 0)
            return table_fail(
                context->error, table, first < all->count ? records_line(all, first) : 0,
                "the %s is %s, where all others are numbers; say %s to pass over such lines, or "
                "%s if it is an id",
                role_name((role)axis), phrase_quoted(ids_text(table->ids[axis], null)).text,
                OPT(skip_missing), OPT(exact_ids));
    }
    return SPARSUM_OK;
}
