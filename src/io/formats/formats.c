#include "io/formats/formats.h"

#include <stdio.h>

#include "base/text.h"
#include "io/formats/foreign.h"
#include "io/formats/part_files.h"
#include "table/ranks/hash_partition.h"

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

static phrase spelt(const named_format *format)
{
    phrase name;
    snprintf(name.text, sizeof name.text, "%s", format->name);
    for (char *at = name.text; (at = strchr(at, '_'));)
        *at = '-';
    return name;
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
                         spelt(&ALL[at]).text);
    return fail(error, SPARSUM_BAD_ARGUMENT, "this version reads the formats %s, not %s", known,
                phrase_quoted(text_of(name)).text);
}

sparsum_status refuse_other_options(unsigned takes, const sparsum_read_options *options, const char *file,
                                    const char *what, sparsum_error *error)
{
    const struct {
        unsigned needs;
        bool given;
        const char *option, *purpose;
    } OPTIONS[] = {
        {TAKES_DIALECT, options->separator != NULL, OPT(separator), "delimited text"},
         {TAKES_DIALECT, options->header != SPARSUM_AUTO,
          OPT(header) " or " OPT(no_header), "delimited text"},
          {TAKES_ROLES, options->columns != NULL, OPT(columns), "records"},
           {TAKES_ROLES, options->where_count > 0, OPT(where), "records"},
            {TAKES_FEATURES, options->features != NULL, OPT(features), "10x and h5ad data"},
             {TAKES_LAYER, options->layer != NULL, OPT(layer), "h5ad data"},
              {TAKES_BINS, options->bins > 0, OPT(bins), OPT_IS(format, "categories")},
               {TAKES_WORD_LIMITS, options->min_count > 0, OPT(min_count), OPT_IS(format, "text")},
                {TAKES_WORD_LIMITS, options->max_share >= 0, OPT(max_share), OPT_IS(format, "text")}};
    for (int at = 0; at < COUNT_OF(OPTIONS); at++)
        if (OPTIONS[at].given && !(takes & OPTIONS[at].needs))
            return fail(error, SPARSUM_BAD_ARGUMENT, "%s is read as %s; leave out %s, which is for %s", file,
                        what, OPTIONS[at].option, OPTIONS[at].purpose);
    return SPARSUM_OK;
}

/* A binary file shows its format, whichever is asked for. */
static const named_format *choose_format(const source *input, const named_format *asked,
                                         const sparsum_read_options *options)
{
    const named_format *shown = recognize(input, options);
    bool binary = shown->is->recognize && shown->is->recognize(input, options) == BY_MAGIC;
    if (asked && binary && !(asked->is->recognize && asked->is->recognize(input, options) == BY_MAGIC) &&
        !(shown->is->holds_frame && asked->is->takes & TAKES_DIALECT))
        source_fail(input, 0, "this is in the format %s, not %s; %s", shown->is->title, spelt(asked).text,
                    asks_for(options, "text") ? "save its documents as text, one a line"
                                              : "leave out " OPT(format));
    return !asked || (binary && shown->is->holds_frame) ? shown : asked;
}

static sparsum_status read_format(source *input, const named_format *asked,
                                  const sparsum_read_options *options, sparsum_table *table)
{
    sparsum_error *error = input->context->error;
    const char *foreign = foreign_format(input, options->format || options->separator);
    if (foreign)
        return source_fail(input, 0, "this is %s", foreign);
    asked = choose_format(input, asked, options);
    const file_format *chosen = asked->is;
    if (input->parts && !(chosen->takes & TAKES_PARTS))
        return fail_at(error, table->name, 0,
                       "the format %s is read from one file, and here are %s; name one, such as %s",
                       spelt(asked).text, phrase_count(input->parts->count).text, input->name);
    if (input->parts && chosen->takes & TAKES_DIALECT && !options->columns)
        refuse_partitions(input->parts, error);
    if (error->status != SPARSUM_OK ||
        refuse_other_options(chosen->takes, options, input->name, chosen->title, error) != SPARSUM_OK)
        return error->status;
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
    const named_format *asked = NULL;
    for (const named_format *each = ALL; !asked && each < ALL + COUNT_OF(ALL); each++)
        asked = (options->format ? asks_for(options, spelt(each).text)
                                 : each->is->owns_folder && each->is->owns_folder(path))
                    ? each
                    : NULL;
    if (options->format && !asked)
        return refuse_name(options->format, context->error);
    if (asked && asked->is->read_folder)
        return options->more_path_count > 0
                   ? fail(context->error, SPARSUM_BAD_ARGUMENT,
                          "%s is a 10x folder, which is read alone; name no other", path)
                   : UNTIL_FAILURE(refuse_other_options(asked->is->takes, options, path, asked->is->title,
                                                        context->error),
                                   asked->is->read_folder(context, path, options, table));
    part_list parts = {0};
    find_parts(context, path, options, &parts);
    source input;
    source_open(context, parts.count > 0 ? parts.paths[0] : path, &input);
    if (context_ok(context) &&
        table_new(parts.count > 0 ? name_of_parts(path, options).text : input.name, options->repeats,
                  options->weighting, table, context->error) == SPARSUM_OK) {
        (*table)->parts = parts;
        input.parts = parts.count > 0 ? &(*table)->parts : NULL;
        read_format(&input, asked, options, *table);
        describe_parts(*table);
    } else {
        parts_release(&parts);
    }
    source_close(&input);
    return context_status(context);
}
