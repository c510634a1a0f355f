/* Reading a table: open the source, tell its format, and call that reader. */
#include <sys/stat.h>

#include "base/error.h"
#include "base/options.h"
#include "base/random.h"
#include "base/team.h"
#include "base/text.h"
#include "io/foreign.h"
#include "io/readers.h"
#include "table/sieve.h"

static const sparsum_read_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_read_options_init(sparsum_read_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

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
    size_t length = strlen(ending);
    bool has = name->length >= length && strncasecmp(name->data + name->length - length, ending, length) == 0;
    name->length -= has ? length : 0;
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

static sparsum_status check_options(const sparsum_read_options *options, sparsum_error *error)
{
    if (options->format && !format_named(options->format) && strcmp(options->format, "10x") != 0)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "this version reads the formats table, mtx, dense, 10x, gml, metis, cxt, baskets and "
                    "categories, not %s",
                    phrase_quoted(text_of(options->format)).text);
    if ((unsigned)options->header > SPARSUM_NO)
        return fail(error, SPARSUM_BAD_ARGUMENT, "header must be SPARSUM_AUTO, SPARSUM_YES or SPARSUM_NO");
    if ((unsigned)options->decimal > SPARSUM_DECIMAL_COMMA || (unsigned)options->dates > SPARSUM_DATES_MDY)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "decimal must be a sparsum_decimal, and dates a sparsum_date_order");
    return SPARSUM_OK;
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

sparsum_status read_file(sparsum_context *context, const char *path, const char *format_name,
                         const sparsum_read_options *options, sparsum_table **table, sparsum_error *error)
{
    sparsum_read_options chosen = *options;
    chosen.format = format_name;
    source input;
    sparsum_status status = source_open(context, path, &input, error);
    if (status == SPARSUM_OK)
        status = table_new(input.name, chosen.repeats, chosen.weighting, table, error);
    if (status == SPARSUM_OK)
        status = read_format(&input, &chosen, *table, error);
    source_close(&input);
    return status;
}

static bool is_10x(const char *path, const char *format_name)
{
    struct stat file;
    return format_name ? strcmp(format_name, "10x") == 0
                       : strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

static sparsum_status refuse_stream(const char *path, sparsum_error *error)
{
    struct stat file;
    bool standard = strcmp(path, "-") == 0;
    if (!standard && (stat(path, &file) != 0 || S_ISREG(file.st_mode) || S_ISDIR(file.st_mode)))
        return SPARSUM_OK;
    return fail(
        error, SPARSUM_BAD_ARGUMENT,
        "every rank reads the table, and %s can be read only once; save it as a file that all can open",
        standard ? "standard input" : path);
}

/* The ranks must have read the same, and the summary counts the records of all. */
static sparsum_status compare_readings(sparsum_context *context, sparsum_table *table, sparsum_error *error)
{
    const records *own = &table->records;
    sparsum_table_summary *summary = &table->summary;
    uint64_t input_records =
        (uint64_t)((own->mirrored_from ? own->mirrored_from : own->count) + own->dropped);
    uint64_t shape = (uint64_t)summary->rows << 32 | (uint64_t)summary->columns;
    uint64_t contents = table->partial       ? own->fingerprint
                        : context->ranks > 1 ? records_fingerprint(context, own, 0)
                                             : 0;
    sparsum_status status = team_require_same(context, random_mix(shape) + input_records + contents, error);
    return status == SPARSUM_OK && table->partial
               ? team_merge(context, ON_HOST, &summary->records, 1, SUM_INT64, error)
               : status;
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
    team_begin(context);
    status = context->ranks > 1 ? refuse_stream(path, error) : SPARSUM_OK;
    if (status == SPARSUM_OK)
        status = is_10x(path, chosen.format) ? read_10x(context, path, &chosen, table, error)
                                             : read_file(context, path, chosen.format, &chosen, table, error);
    if (status == SPARSUM_OK)
        (*table)->single_use = chosen.single_use || (*table)->partial;
    if (status == SPARSUM_OK && chosen.transpose) {
        table_swap_axes(*table);
        (*table)->symbol_bytes = 0;
    }
    status = table_finish(status, table);
    if (status == SPARSUM_OK)
        status = compare_readings(context, *table, error);
    status = team_end(context, status, error);
    if (status != SPARSUM_OK) {
        sparsum_table_free(*table);
        *table = NULL;
    }
    context_enter(context, before);
    return status;
}
