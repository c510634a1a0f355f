#include "runtime/listing.h"

#include "base/digits.h"
#include "base/memory.h"
#include "base/text.h"

void listing_add(listing *list, const char *cell)
{
    if (list->status == SPARSUM_OK)
        list->status = memory_reserve(&list->cells, list->count + 1, sizeof(sparsum_text), list->error);
    if (list->status != SPARSUM_OK)
        return;
    const char *copy = memory_copy_string(cell, list->error);
    if (copy)
        list->cells[list->count++] = text_of(copy);
    else
        list->status = SPARSUM_NO_MEMORY;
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

static void free_cells(const listing *list)
{
    for (int32_t index = 0; index < list->count; index++)
        memory_free(list->cells[index].data);
    memory_free(list->cells);
}

static void destroy(void *state)
{
    free_cells(state);
    memory_free(state);
}

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    (void)error;
    const listing *list = state;
    for (int32_t index = 0; index < result->width; index++)
        result->columns[index].values = list->cells + index;
    *rows = result->fraction < 1 ? list->count / result->width : 0;
    result->fraction = 1;
    return SPARSUM_OK;
}

sparsum_status listing_finish(listing *list, sparsum_context *context, const char *const *names,
                              int32_t width, sparsum_result **result)
{
    static const char *const property_names[] = {"property", "value"};
    listing *kept = list->status == SPARSUM_OK ? memory_new(1, sizeof *kept, list->error) : NULL;
    if (!kept) {
        free_cells(list);
        return SPARSUM_NO_MEMORY;
    }
    *kept = *list;
    sparsum_status status = result_new(context, (result_producer){next, destroy, kept}, result, list->error);
    for (int32_t index = 0; index < width && status == SPARSUM_OK; index++) {
        sparsum_column column = {(names ? names : property_names)[index], SPARSUM_TEXT, NULL, NULL, width};
        status = result_add_columns(*result, &column, 1, list->error);
    }
    return result_finish(status, result);
}
