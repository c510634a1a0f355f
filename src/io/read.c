/* Reading a table: open the source, tell its format, and call that reader. */
#include "base/error.h"
#include "base/options.h"
#include "base/text.h"
#include "io/model_file.h"
#include "io/readers.h"

static const sparsum_read_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_read_options_init(sparsum_read_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status check_options(const sparsum_read_options *options, sparsum_error *error)
{
    const char *format = options->format;
    if (format && strcmp(format, "table") != 0 && strcmp(format, "mtx") != 0 && strcmp(format, "dense") != 0)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "this version reads the formats table, mtx and dense, not %s",
                    phrase_quoted(text_of(format)).text);
    if ((unsigned)options->header > SPARSUM_NO)
        return fail(error, SPARSUM_BAD_ARGUMENT, "header must be SPARSUM_AUTO, SPARSUM_YES or SPARSUM_NO");
    return SPARSUM_OK;
}

static sparsum_status read_format(source *input, const sparsum_read_options *options, sparsum_table *table,
                                  sparsum_error *error)
{
    if (starts_like_model(input->begin, (size_t)(input->buffer + input->filled - input->begin)))
        return fail_at(error, input->name, 0, "this is a model, where a table is needed");
    if (options->format && strcmp(options->format, "dense") == 0)
        return read_dense(input, options, table, error);
    bool mtx = options->format ? strcmp(options->format, "mtx") == 0 : looks_like_mtx(input);
    return mtx ? read_mtx(input, options, table, error) : read_table(input, options, table, error);
}

static void swap_axes(sparsum_table *table)
{
    sparsum_ids *ids = table->ids[SPARSUM_ROWS];
    table->ids[SPARSUM_ROWS] = table->ids[SPARSUM_COLUMNS];
    table->ids[SPARSUM_COLUMNS] = ids;
    int32_t *numbers = table->records.numbers[SPARSUM_ROWS];
    table->records.numbers[SPARSUM_ROWS] = table->records.numbers[SPARSUM_COLUMNS];
    table->records.numbers[SPARSUM_COLUMNS] = numbers;
}

sparsum_status sparsum_table_read(sparsum_context *context, const char *path,
                                  const sparsum_read_options *options, sparsum_table **table,
                                  sparsum_error *error)
{
    if (!context || !path || !table)
        return fail_null(error);
    *table = NULL;
    sparsum_read_options chosen = DEFAULTS;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status == SPARSUM_OK)
        status = check_options(&chosen, error);
    if (status != SPARSUM_OK)
        return status;

    phase before = context_enter(context, PHASE_READ);
    source input;
    status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = table_new(input.name, chosen.repeats, chosen.weighting, table, error);
    if (status == SPARSUM_OK)
        status = read_format(&input, &chosen, *table, error);
    if (status == SPARSUM_OK) {
        (*table)->single_use = chosen.single_use;
        if (chosen.transpose)
            swap_axes(*table);
    }
    source_close(&input);
    context_enter(context, before);
    return table_finish(status, table);
}
