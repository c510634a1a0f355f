/* Reading a table: check the options, read the file or folder on every rank, and finish the table. */
#include <sys/stat.h>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "dist/communicator.h"
#include "io/formats/readers.h"
#include "runtime/options.h"
#include "table/hash_partition.h"

static const sparsum_read_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_read_options_init(sparsum_read_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

static sparsum_status check_options(const sparsum_read_options *options, sparsum_error *error)
{
    if (options->format && !is_file_format(options->format) && strcmp(options->format, "10x") != 0)
        return fail(
            error, SPARSUM_BAD_ARGUMENT,
            "this version reads the formats table, mtx, dense, 10x, gml, metis, sif, cxt, baskets and "
            "categories, not %s",
            phrase_quoted(text_of(options->format)).text);
    if ((unsigned)options->header > SPARSUM_NO)
        return fail(error, SPARSUM_BAD_ARGUMENT, "header must be SPARSUM_AUTO, SPARSUM_YES or SPARSUM_NO");
    if ((unsigned)options->decimal > SPARSUM_DECIMAL_COMMA || (unsigned)options->dates > SPARSUM_DATES_YMD)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "decimal must be a sparsum_decimal, and dates a sparsum_date_order");
    if (options->where_count < 0 || (options->where_count > 0 && !options->where))
        return fail(error, SPARSUM_BAD_ARGUMENT, "where needs as many conditions as where_count says");
    return SPARSUM_OK;
}

sparsum_status read_options_take(const sparsum_read_options *given, sparsum_read_options *chosen,
                                 sparsum_error *error)
{
    *chosen = DEFAULTS;
    sparsum_status status = options_merge(chosen, sizeof *chosen, given, error);
    return status == SPARSUM_OK ? check_options(chosen, error) : status;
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
    sparsum_status status = comm_require_same(context, random_mix(shape) + input_records + contents, error);
    return status == SPARSUM_OK && table->partial
               ? comm_allreduce(context, ON_HOST, &summary->records, 1, SUM_INT64, error)
               : status;
}

sparsum_status sparsum_table_read(sparsum_context *context, const char *path,
                                  const sparsum_read_options *options, sparsum_table **table,
                                  sparsum_error *error)
{
    if (!context || !path || !table)
        return fail_null(error);
    *table = NULL;
    sparsum_read_options chosen;
    sparsum_status status = read_options_take(options, &chosen, error);
    if (status != SPARSUM_OK)
        return status;

    phase before = context_enter(context, PHASE_READ);
    comm_begin(context);
    status = context->ranks > 1 ? refuse_stream(path, error) : SPARSUM_OK;
    if (status == SPARSUM_OK)
        status = is_10x(path, chosen.format) ? read_10x(context, path, &chosen, table, error)
                                             : read_file(context, path, &chosen, table, error);
    if (status == SPARSUM_OK)
        (*table)->single_use = chosen.single_use || (*table)->partial;
    if (status == SPARSUM_OK && chosen.transpose) {
        table_swap_axes(*table);
        (*table)->symbol_bytes = 0;
    }
    if (status == SPARSUM_OK)
        status = table_note_returns(context, *table, error);
    status = table_finish(status, table);
    if (status == SPARSUM_OK)
        status = compare_readings(context, *table, error);
    status = comm_end(context, status, error);
    if (status != SPARSUM_OK) {
        sparsum_table_free(*table);
        *table = NULL;
    }
    context_enter(context, before);
    return status;
}
