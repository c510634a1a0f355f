/* Reading a table: check the options, read the file or folder on every rank, and finish the table. */
#include <sys/stat.h>

#include "base/compression.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "io/formats/readers.h"
#include "table/ranks/hash_partition.h"

#define OPTIONS_TYPE sparsum_read_options
DEFINE_OPTIONS(
    read,
    {OPTION(format), OPTION_TEXT, .value = "FORMAT",
     .help = "dense, baskets, categories or text for a row a line: of numbers, items, answers or words.\n    "
             "                    Told from the file: table, parquet, arrow, mtx, 10x, 10x-h5, h5ad, gml, "
             "metis, sif, cxt"},
    {OPTION(columns), OPTION_TEXT, .value = "ROW,COLUMN[,VALUE[,TIME]]",
     .help = "the fields to read: header names, or positions from 1"},
    {OPTION(separator), OPTION_SEPARATOR,
     .help = "such as ';', '::', tab or space (default: told from the file)"},
    {OPTION(header), OPTION_CHOICE, .help = "the table has a header",
     .help_for_no = "its first line is data"},
    {OPTION(decimal), WORDS({"point", SPARSUM_DECIMAL_POINT}, {"comma", SPARSUM_DECIMAL_COMMA}),
     .help = "the decimal mark; the other may then mark thousands (default: told from the file)"},
    {OPTION(dates), WORDS({"dmy", SPARSUM_DATES_DMY}, {"mdy", SPARSUM_DATES_MDY}, {"ymd", SPARSUM_DATES_YMD}),
     .help = "the order in a date such as 03/09/24 (default: told from the file)"},
    {OPTION(where), OPTION_CONDITIONS,
     .help = "read only the lines with such a value there; may be repeated"},
    {OPTION(skip_missing), OPTION_FLAG, .help = "pass over lines that lack an id, the value or the time"},
    {OPTION(features), OPTION_TEXT, .value = "TYPE",
     .help = "of 10x data, such as 'Antibody Capture', or all (default: gene expression)"},
    {OPTION(layer), OPTION_TEXT, .value = "NAME", .help = "of an h5ad file, or raw (default: X)"},
    {OPTION(bins), INTEGER_FROM(2), 0, .help = "for categories: cut numbers into N ranges of equal share"},
    {OPTION(min_count), INTEGER_FROM(1), 0,
     .help = "for text: drop words that are in fewer than N documents"},
    {OPTION(max_share), OPTION_SHARE, 0, 1, -1,
     .help = "for text: drop words that are in a larger share of the documents"},
    {OPTION(transpose), OPTION_FLAG, .help = "swap rows and columns"},
    {OPTION(repeats),
     WORDS({"last", SPARSUM_REPEATS_LAST}, {"sum", SPARSUM_REPEATS_SUM}, {"mean", SPARSUM_REPEATS_MEAN},
           {"max", SPARSUM_REPEATS_MAX}, {"error", SPARSUM_REPEATS_ERROR}),
     .help = "for a pair that comes twice (default: the latest rating stays; counts and edges add up)"},
    {OPTION(weighting), OPTION_WORD, .words = WEIGHTING_WORDS,
     .help = "rescale the values, with rows as the documents (default none)"})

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
static void compare_readings(sparsum_context *context, sparsum_table *table)
{
    const records *own = &table->records;
    sparsum_table_summary *summary = &table->summary;
    uint64_t input_records =
        (uint64_t)((own->mirrored_from ? own->mirrored_from : own->count) + own->dropped);
    uint64_t shape = (uint64_t)summary->rows << 32 | (uint64_t)summary->columns;
    uint64_t contents = table->partial       ? own->fingerprint
                        : context->ranks > 1 ? records_fingerprint(context, own, 0)
                                             : 0;
    comm_require_same(context, random_mix(shape) + input_records + contents);
    if (table->partial)
        comm_allreduce(context, ON_HOST, &summary->records, 1, SUM_INT64);
}

sparsum_status apply_read_options(sparsum_context *context, const sparsum_read_options *options,
                                  sparsum_table *table)
{
    table->single_use = options->single_use || table->partial;
    if (options->transpose)
        table_swap_axes(table);
    return table_note_counts(context, table);
}

/* Such a file takes about as long to read as CUDA to start, and gives any method enough work for a GPU. */
static bool is_large(const char *path)
{
    enum { LARGE_BYTES = 512 << 20, USUAL_RATIO = 4 };
    struct stat file;
    return strcmp(path, "-") != 0 && stat(path, &file) == 0 &&
           file.st_size >= LARGE_BYTES / (compression_of_name(path) ? USUAL_RATIO : 1);
}

sparsum_status sparsum_table_read(sparsum_context *context, const char *path,
                                  const sparsum_read_options *options, sparsum_table **table,
                                  sparsum_error *error)
{
    if (!context || !path || !table)
        return fail_null(error);
    *table = NULL;
    call own = comm_call_begin(context, PHASE_READ, error);
    sparsum_read_options chosen;
    options_take(&read_options, options, &chosen, context->error);
    if (context->ranks > 1)
        refuse_stream(path, context->error);
    device_start early = {0};
    if (context_ok(context) && chosen.starts_gpu && is_large(path))
        device_start_aside(context, &early);
    if (context_ok(context) && read_path(context, path, &chosen, table) == SPARSUM_OK)
        apply_read_options(context, &chosen, *table);
    if (table_finish(context_status(context), table) == SPARSUM_OK)
        compare_readings(context, *table);
    device_await_start(context, &early);
    sparsum_status status = comm_call_end(own);
    if (status != SPARSUM_OK) {
        sparsum_table_free(*table);
        *table = NULL;
    }
    return status;
}
