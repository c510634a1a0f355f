#include "runtime/listing.h"

#include "base/digits.h"
#include "base/memory.h"
#include "base/text.h"

void listing_add(listing *list, const char *cell)
{
    sparsum_error *error = list->context->error;
    if (memory_reserve(&list->cells, list->count + 1, sizeof(sparsum_text), error) != SPARSUM_OK)
        return;
    const char *copy = memory_copy_string(cell, error);
    if (copy)
        list->cells[list->count++] = text_of(copy);
}

void listing_add_integer(listing *list, int64_t cell)
{
    char digits[DIGITS_ROOM];
    *digits_of_integer(digits, cell) = '\0';
    listing_add(list, digits);
}

void listing_add_property(listing *list, const char *name, const char *value)
{
    listing_add(list, name);
    listing_add(list, value);
}

void listing_add_count(listing *list, const char *name, int64_t value)
{
    listing_add(list, name);
    listing_add_integer(list, value);
}

void listing_add_number(listing *list, const char *name, float value)
{
    char digits[DIGITS_ROOM];
    *digits_of_float(digits, value) = '\0';
    listing_add_property(list, name, digits);
}

static void free_cells(void *state)
{
    const listing *list = state;
    for (int32_t index = 0; index < list->count; index++)
        memory_free(list->cells[index].data);
    memory_free(list->cells);
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    const listing *list = state;
    for (int32_t index = 0; index < result->width; index++)
        result->columns[index].values = list->cells + index;
    *rows = result->fraction < 1 ? list->count / result->width : 0;
    result->fraction = 1;
    return SPARSUM_OK;
}

sparsum_status listing_finish(listing *list, const char *const *names, int32_t width, sparsum_result **result)
{
    static const char *const property_names[] = {"property", "value"};
    listing *kept = result_new(list->context, next, free_cells, sizeof *kept, result);
    if (!kept) {
        free_cells(list);
        return context_status(list->context);
    }
    *kept = *list;
    sparsum_status status = SPARSUM_OK;
    for (int32_t index = 0; index < width && status == SPARSUM_OK; index++) {
        sparsum_column column = {(names ? names : property_names)[index], SPARSUM_TEXT, NULL, NULL, width};
        status = result_add_columns(*result, &column, 1);
    }
    return result_finish(status, result);
}
