#include "table/ids/near_miss.h"

#include "base/memory.h"
#include "base/text.h"

enum { MOST_DIGITS = 64, MOST_EXPONENT = 999 };

/* A decimal number, exactly: ids can have more digits than a double. Equal numbers have equal bytes. */
typedef struct decimal {
    int16_t exponent; /* of the last digit */
    char sign;
    char digits[MOST_DIGITS]; /* with no zero at either end */
} decimal;

/* Moves past it, and returns whether it is a minus. */
static bool take_sign(sparsum_text *text)
{
    bool minus = text->length > 0 && text->data[0] == '-';
    if (minus || (text->length > 0 && text->data[0] == '+'))
        *text = (sparsum_text){text->data + 1, text->length - 1};
    return minus;
}

/* Of the text after a number's digits, which is nothing or as in "e-7". False for any other. */
static bool read_exponent(sparsum_text text, int64_t *exponent)
{
    *exponent = 0;
    if (text.length == 0 || (text.data[0] != 'e' && text.data[0] != 'E'))
        return text.length == 0;
    text = (sparsum_text){text.data + 1, text.length - 1};
    bool minus = take_sign(&text);
    int64_t size = text_to_count(text);
    *exponent = minus ? -size : size;
    return size >= 0 && size <= MOST_EXPONENT;
}

/* The bytes of `number` that tell it from others; none if the id is no number. */
static sparsum_text read_decimal(sparsum_text id, decimal *number)
{
    const sparsum_text none = {"", 0};
    id = text_trimmed(id);
    bool minus = take_sign(&id);
    size_t at = 0;
    size_t length = 0;
    size_t zeros = 0; /* since the last other digit */
    int64_t decimals = 0;
    bool point = false;
    for (; at < id.length && (is_digit(id.data[at]) || (id.data[at] == '.' && !point)); at++) {
        decimals += point;
        point |= id.data[at] == '.';
        zeros += id.data[at] == '0' && length > 0;
        if (id.data[at] == '.' || id.data[at] == '0')
            continue;
        if (length + zeros >= MOST_DIGITS)
            return none;
        for (; zeros > 0; zeros--)
            number->digits[length++] = '0';
        number->digits[length++] = id.data[at];
    }
    int64_t exponent;
    if (at == (size_t)point || !read_exponent((sparsum_text){id.data + at, id.length - at}, &exponent))
        return none;
    number->exponent = (int16_t)(length > 0 ? exponent + (int64_t)zeros - decimals : 0);
    number->sign = minus && length > 0 ? '-' : '+';
    return (sparsum_text){(const char *)number, offsetof(decimal, digits) + length};
}

static sparsum_text value_of(const sparsum_ids *ids, int32_t number, decimal *room)
{
    sparsum_id_buffer buffer;
    return read_decimal(sparsum_ids_get(ids, number, &buffer), room);
}

/* The values of the given ids that are unknown, and for each value the first id that has it. */
static void list_unknown(const near_miss *job, sparsum_ids *values, int32_t **firsts, sparsum_error *error)
{
    for (int32_t number = 0; number < job->given->count && error->status == SPARSUM_OK; number++) {
        decimal room;
        sparsum_text value = value_of(job->given, number, &room);
        if (value.length == 0 || ids_match(job->given, number, job->known) >= 0)
            continue;
        int32_t place = values->count;
        if (memory_reserve(firsts, place + 1LL, sizeof **firsts, error) == SPARSUM_OK)
            (*firsts)[place] = number; /* and overwritten if the value is not new */
        ids_add(values, value, &place, error);
    }
}

static bool has_equal_values(const sparsum_ids *ids, sparsum_error *error)
{
    sparsum_ids *values;
    ids_new(&values, error);
    bool any = false;
    for (int32_t number = 0, numeric = 0, place; number < ids->count && !any; number++) {
        decimal room;
        sparsum_text value = value_of(ids, number, &room);
        if (value.length > 0 && ids_add(values, value, &place, error) == SPARSUM_OK)
            any = values->count < ++numeric;
    }
    ids_free(values);
    return any;
}

bool near_miss_find(const sparsum_context *context, const sparsum_ids *given, const sparsum_ids *known,
                    near_miss *found)
{
    *found = (near_miss){given, known, -1, -1};
    if (context->exact_ids || (!given->offsets && !known->offsets))
        return false;
    sparsum_ids *values;
    int32_t *firsts = NULL;
    ids_new(&values, context->error);
    list_unknown(found, values, &firsts, context->error);
    for (int32_t number = 0; context_ok(context) && firsts && number < known->count; number++) {
        decimal room;
        int32_t place = sparsum_ids_find(values, value_of(known, number, &room));
        if (place >= 0 && (found->given_number < 0 || firsts[place] < found->given_number))
            *found = (near_miss){given, known, firsts[place], number};
    }
    ids_free(values);
    memory_free(firsts);
    return found->given_number >= 0 && !(known->offsets && has_equal_values(known, context->error));
}

sparsum_status near_miss_refuse(const near_miss *found, sparsum_axis axis, const char *file, int64_t line,
                                sparsum_error *error)
{
    const char *noun = axis == SPARSUM_ROWS ? "row" : "column";
    sparsum_id_buffer buffers[2];
    return fail_at(
        error, file, line,
        "the %s id %s is unknown, but %s is known, and is the same number; spell the id that way, "
        "or give " OPT(exact_ids) " if they are different %ss", noun,
                       phrase_quoted(sparsum_ids_get(found->given, found->given_number, &buffers[0])).text,
                       phrase_quoted(sparsum_ids_get(found->known, found->known_number, &buffers[1])).text,
                       noun);
}

sparsum_status unknown_ids_add(unknown_ids *unknown, sparsum_text id, int64_t line, sparsum_error *error)
{
    decimal room;
    if (id.length > SPARSUM_MAX_ID_BYTES || read_decimal(id, &room).length == 0)
        return SPARSUM_OK;
    if (!unknown->ids && ids_new(&unknown->ids, error) != SPARSUM_OK)
        return error->status;
    int32_t number = unknown->ids->count;
    if (memory_reserve(&unknown->lines, number + 1LL, sizeof line, error) == SPARSUM_OK)
        unknown->lines[number] = line; /* and overwritten if the id is not new */
    return ids_add(unknown->ids, id, &number, error);
}

sparsum_status unknown_ids_check(const sparsum_context *context, const unknown_ids *unknown,
                                 const sparsum_ids *known, sparsum_axis axis, const char *file)
{
    near_miss found;
    if (unknown->ids && near_miss_find(context, unknown->ids, known, &found))
        near_miss_refuse(&found, axis, file, unknown->lines[found.given_number], context->error);
    return context_status(context);
}

void unknown_ids_release(unknown_ids *unknown)
{
    ids_free(unknown->ids);
    memory_free(unknown->lines);
}

sparsum_status near_miss_check(const sparsum_context *context, const sparsum_text *given, int32_t count,
                               const sparsum_ids *known, sparsum_axis axis)
{
    unknown_ids unknown = {0};
    for (int32_t index = 0; index < count; index++)
        if (sparsum_ids_find(known, given[index]) < 0)
            unknown_ids_add(&unknown, given[index], 0, context->error);
    unknown_ids_check(context, &unknown, known, axis, NULL);
    unknown_ids_release(&unknown);
    return context_status(context);
}
