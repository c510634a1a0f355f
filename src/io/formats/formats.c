#include "io/formats/formats.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/text.h"
#include "io/formats/foreign.h"
#include "table/hash_partition.h"

typedef struct named_format {
    const char *name;
    const file_format *is;
} named_format;

#define LIST_FORMAT(name) {#name, &format_##name},
static const named_format ALL[] = {FORMATS(LIST_FORMAT)};

bool source_name_ends(const source *input, const char *ending)
{
    return text_ends_with(uncompressed_name(input->name), ending);
}

static const named_format *recognize(const source *input, const sparsum_read_options *options)
{
    const named_format *best = ALL;
    certainty surest = UNRECOGNIZED;
    for (const named_format *each = ALL; each < ALL + COUNT_OF(ALL); each++) {
        certainty own = each->is->recognize ? each->is->recognize(input, options) : UNRECOGNIZED;
        for (int at = 0; at < 2 && own == UNRECOGNIZED && each->is->endings[at]; at++)
            own = source_name_ends(input, each->is->endings[at]) ? BY_NAME : UNRECOGNIZED;
        best = own > surest ? each : best;
        surest = own > surest ? own : surest;
    }
    return best;
}

static sparsum_status refuse_name(const char *name, sparsum_error *error)
{
    char known[256];
    for (int at = 0, used = 0; at < COUNT_OF(ALL); at++)
        used += snprintf(known + used, sizeof known - (size_t)used, "%s%s",
                         at == 0                  ? ""
                         : at + 1 < COUNT_OF(ALL) ? ", "
                                                  : " and ",
                         ALL[at].name);
    return fail(error, SPARSUM_BAD_ARGUMENT, "this version reads the formats %s, not %s", known,
                phrase_quoted(text_of(name)).text);
}

static sparsum_status read_format(source *input, const named_format *asked,
                                  const sparsum_read_options *options, sparsum_table *table)
{
    sparsum_error *error = input->context->error;
    const char *foreign = foreign_format(input, options->format || options->separator);
    if (foreign)
        return source_fail(input, 0, "this is %s", foreign);
    asked = asked ? asked : recognize(input, options);
    const file_format *chosen = asked->is;
    if (chosen->takes == FIXED && (options->columns || options->separator || options->header != SPARSUM_AUTO))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "%s is a %s file: "
                    "leave out " OPT(columns) ", " OPT(separator) ", " OPT(header) " and " OPT(no_header), input->name, chosen->title);
    if (chosen->takes != WITH_ROLES && picks_fields(options))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT_IS(format, "%s") " reads every field; drop %s", asked->name,
                           options->columns ? OPT(columns) : OPT(where));
    if (options->features)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    OPT(features) " is for a 10x folder, and %s is a file", input->name);
    table->partial = options->shared && input->context->ranks > 1;
    table->kinds = chosen->kinds;
    table->summary.format = asked->name;
    if (options->exact_numbers)
        records_keep_exact(&table->records, error);
    chosen->read(input, options, table);
    table->repeats = table->repeats == SPARSUM_REPEATS_AUTO ? chosen->repeats : table->repeats;
    /* A table without cells has its arrays too. */
    return UNTIL_FAILURE(records_reserve(&table->records, 0, false, false, error),
                         hash_partition_records(input->context, table));
}

sparsum_status read_path(sparsum_context *context, const char *path, const sparsum_read_options *options,
                         sparsum_table **table)
{
    struct stat file;
    bool folder = strcmp(path, "-") != 0 && stat(path, &file) == 0 && S_ISDIR(file.st_mode);
    const named_format *asked = NULL;
    for (const named_format *each = ALL; !asked && each < ALL + COUNT_OF(ALL); each++)
        asked = (options->format ? strcmp(options->format, each->name) == 0 : folder && each->is->read_folder)
                    ? each
                    : NULL;
    if (options->format && !asked)
        return refuse_name(options->format, context->error);
    if (asked && asked->is->read_folder)
        return asked->is->read_folder(context, path, options, table);
    source input;
    source_open(context, path, &input);
    if (table_new(input.name, options->repeats, options->weighting, table, context->error) == SPARSUM_OK)
        read_format(&input, asked, options, *table);
    source_close(&input);
    return context_status(context);
}
