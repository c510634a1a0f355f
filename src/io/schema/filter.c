#include "io/schema/filter.h"

#include "io/numbers.h"

sparsum_status filter_make(const field_list *fields, const schema *roles, const sparsum_read_options *options,
                           record_filter *made, sparsum_error *error)
{
    *made = (record_filter){.skip_missing = options->skip_missing};
    for (role which = 0; which < ROLES; which++) {
        field_type type =
            roles->position[which] < 0 ? HOLDS_NOTHING : fields->at[roles->position[which]].type;
        made->numeric[which] = which >= ROLE_VALUE || type == HOLDS_NOTHING || type >= HOLDS_NUMBERS;
    }
    if (options->where_count > MOST_CONDITIONS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--where can be given at most %d times", MOST_CONDITIONS);
    for (; made->count < options->where_count; made->count++) {
        const char *text = options->where[made->count];
        const char *equals = text ? strchr(text, '=') : NULL;
        if (!equals || equals == text)
            return fail(error, SPARSUM_BAD_ARGUMENT,
                        "--where takes FIELD=VALUE[,VALUE]..., as in --where event=view,purchase");
        condition *test = &made->conditions[made->count];
        test->values = equals + 1;
        sparsum_text name = text_trimmed((sparsum_text){text, (size_t)(equals - text)});
        sparsum_status status = fields_find(fields, name, "--where", &test->position, error);
        if (status != SPARSUM_OK)
            return status;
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
        size_t length = strcspn(at, ",");
        if (matches(text_trimmed((sparsum_text){at, length}), cell))
            return true;
        at += length;
        if (!*at)
            return text_equals(text_of(test->values), cell); /* a value that holds commas */
    }
}

bool filter_skips(const record_filter *filter, role which, sparsum_text cell)
{
    return filter->skip_missing && (cell.length == 0 || (filter->numeric[which] && !is_digit(cell.data[0]) &&
                                                         is_missing_value(cell) && !is_infinity(cell)));
}

sparsum_status refuse_empty_choice(const sparsum_table *table, const record_filter *filter,
                                   sparsum_error *error)
{
    if (table->summary.skipped == 0 || table->records.count + table->records.dropped > 0)
        return SPARSUM_OK;
    return fail_at(error, table->name, 0, "%s leaves none of the %s records; %s",
                   filter->count ? "--where" : "--skip-missing", phrase_count(table->summary.skipped).text,
                   filter->count ? "check its values, whose case matters"
                                 : "pick other fields with --columns");
}
