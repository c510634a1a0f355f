/* Reading one file: open the source, tell its format, and call that reader. */
#include "base/error.h"
#include "base/text.h"
#include "io/formats/foreign.h"
#include "io/formats/readers.h"
#include "table/hash_partition.h"

/* The options that a format takes. */
typedef enum freedom { FIXED, DELIMITED, WITH_ROLES } freedom;

typedef struct format {
    const char *name;
    format_reader *read;
    const char *endings[2]; /* of the file names that are taken for it */
    const char *title;
    freedom takes;
    id_kinds kinds;
} format;

static const format FORMATS[] = {{"table", read_table, {0}, "table", WITH_ROLES, IDS_MAY_BE_ALIKE},
                                 {"mtx", read_mtx, {0}, "Matrix Market", FIXED, IDS_MAY_BE_ALIKE},
                                 {"dense", read_dense, {0}, "dense", DELIMITED, IDS_MAY_BE_ALIKE},
                                 {"gml", read_gml, {".gml"}, "GML", FIXED, IDS_ARE_ALIKE},
                                 {"metis", read_metis, {".graph", ".metis"}, "METIS", FIXED, IDS_ARE_ALIKE},
                                 {"sif", read_sif, {".sif"}, "SIF", FIXED, IDS_ARE_ALIKE},
                                 {"cxt", read_cxt, {".cxt"}, "Burmeister", FIXED, IDS_DIFFER},
                                 {"baskets", read_baskets, {0}, "baskets", DELIMITED, IDS_DIFFER},
                                 {"categories", read_categories, {0}, "categories", DELIMITED, IDS_DIFFER}};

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

/* MovieLens' .dat files have "::", and others a header; those of baskets start with items. */
static bool starts_like_records(const source *input)
{
    sparsum_text line = {input->begin, strcspn(input->begin, "\r\n")};
    if (memmem(line.data, line.length, "::", 2))
        return true;
    sparsum_text first = {line.data, strcspn(line.data, "\t,; \r\n")};
    meaning meant = meaning_of(first);
    return first.length < line.length && role_of(meant.kind) == ROLE_ROW && (meant.usual || meant.is_id);
}

static const format *format_of(const source *input, const sparsum_read_options *options)
{
    if (looks_like_mtx(input))
        return format_named("mtx");
    sparsum_text name = text_of(input->name);
    drop_ending(&name, ".gz");
    bool picks_fields = options->columns || options->where_count > 0;
    if (strncmp(input->begin, "@CONVERTED_FROM_", strlen("@CONVERTED_FROM_")) == 0 ||
        (options->dat_is_baskets && !picks_fields && drop_ending(&name, ".dat") &&
         !starts_like_records(input)))
        return format_named("baskets");
    if (looks_like_cxt(input))
        return format_named("cxt");
    for (const format *known = FORMATS; known < FORMATS + COUNT_OF(FORMATS); known++)
        for (int index = 0; index < COUNT_OF(known->endings) && known->endings[index]; index++)
            if (drop_ending(&name, known->endings[index]) && !(known->read == read_sif && picks_fields))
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
    if (chosen->takes == FIXED && (options->columns || options->separator || options->header != SPARSUM_AUTO))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "%s is a %s file: leave out --columns, --separator, --header and --no-header",
                    input->name, chosen->title);
    if (chosen->takes != WITH_ROLES && (options->columns || options->where_count > 0))
        return fail(error, SPARSUM_BAD_ARGUMENT, "--format %s reads every field; drop %s", chosen->name,
                    options->columns ? "--columns" : "--where");
    if (options->features)
        return fail(error, SPARSUM_BAD_ARGUMENT, "--features is for a 10x folder, and %s is a file",
                    input->name);
    table->partial = options->shared && input->context->ranks > 1;
    table->kinds = chosen->kinds;
    sparsum_status status = options->exact_numbers ? records_keep_exact(&table->records, error) : SPARSUM_OK;
    if (status == SPARSUM_OK)
        status = chosen->read(input, options, table, error);
    /* A table without cells has its arrays too. */
    if (status == SPARSUM_OK)
        status = records_reserve(&table->records, 0, false, false, error);
    return status == SPARSUM_OK ? hash_partition_records(input->context, table, error) : status;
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
