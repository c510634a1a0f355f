/* Reading one file: open the source, tell its format, and call that reader. */
#include "base/error.h"
#include "base/text.h"
#include "io/foreign.h"
#include "io/readers.h"
#include "table/sieve.h"

typedef struct format {
    const char *name;
    format_reader *read;
    const char *endings[2]; /* of the file names that are taken for it */
    const char *title;      /* of a format whose fields are fixed */
} format;

static const format FORMATS[] = {{"table", read_table, {0}, NULL},
                                 {"mtx", read_mtx, {0}, "Matrix Market"},
                                 {"dense", read_dense, {0}, NULL},
                                 {"gml", read_gml, {".gml"}, "GML"},
                                 {"metis", read_metis, {".graph", ".metis"}, "METIS"},
                                 {"cxt", read_cxt, {".cxt"}, "Burmeister"},
                                 {"baskets", read_baskets, {0}, NULL},
                                 {"categories", read_categories, {0}, NULL}};

static const format *format_named(const char *name)
{
    for (int index = 0; index < COUNT_OF(FORMATS); index++)
        if (strcmp(name, FORMATS[index].name) == 0)
            return &FORMATS[index];
    return NULL;
}

/* Drops the ending if the name has it. */
static bool drop_ending(sparsum_text *name, const char *ending)
{
    bool has = text_ends_with(*name, ending);
    name->length -= has ? strlen(ending) : 0;
    return has;
}

static bool starts_with_double_colons(const source *input)
{
    const char *end = input->begin;
    while (end < input->limit && !is_line_end(*end))
        end++;
    return memmem(input->begin, (size_t)(end - input->begin), "::", 2) != NULL;
}

static const format *format_of(const source *input, const sparsum_read_options *options)
{
    if (looks_like_mtx(input))
        return format_named("mtx");
    sparsum_text name = text_of(input->name);
    drop_ending(&name, ".gz");
    if (options->dat_is_baskets && !options->columns && drop_ending(&name, ".dat") &&
        !starts_with_double_colons(input))
        return format_named("baskets");
    if (looks_like_cxt(input))
        return format_named("cxt");
    for (const format *known = FORMATS; known < FORMATS + COUNT_OF(FORMATS); known++)
        for (int index = 0; index < COUNT_OF(known->endings) && known->endings[index]; index++)
            if (drop_ending(&name, known->endings[index]))
                return known;
    return format_named("table");
}

bool is_file_format(const char *name)
{
    return format_named(name) != NULL;
}

static sparsum_status read_format(source *input, const sparsum_read_options *options, sparsum_table *table,
                                  sparsum_error *error)
{
    const char *foreign = foreign_format(input, options->format || options->separator);
    if (foreign)
        return fail_at(error, input->name, 0, "this is %s", foreign);
    const format *chosen = options->format ? format_named(options->format) : format_of(input, options);
    if (chosen->title && (options->columns || options->separator || options->header != SPARSUM_AUTO))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "%s is a %s file: leave out --columns, --separator, --header and --no-header",
                    input->name, chosen->title);
    table->partial = options->shared && input->context->ranks > 1;
    sparsum_status status = chosen->read(input, options, table, error);
    /* A table without cells has its arrays too. */
    if (status == SPARSUM_OK)
        status = records_reserve(&table->records, 0, false, false, error);
    return status == SPARSUM_OK ? sieve_records(input->context, table, error) : status;
}

sparsum_status read_file(sparsum_context *context, const char *path, const sparsum_read_options *options,
                         sparsum_table **table, sparsum_error *error)
{
    source input;
    sparsum_status status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = table_new(input.name, options->repeats, options->weighting, table, error);
    if (status == SPARSUM_OK)
        status = read_format(&input, options, *table, error);
    source_close(&input);
    return status;
}
