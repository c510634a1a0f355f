/* The formats. Each is a file that defines its `file_format`, and a line in FORMATS. */
#pragma once

#include "io/text/source.h"
#include "table/table.h"

// clang-format off
#define FORMATS(FORMAT) \
    FORMAT(table) \
    FORMAT(mtx) \
    FORMAT(dense) \
    FORMAT(10x) \
    FORMAT(gml) \
    FORMAT(metis) \
    FORMAT(sif) \
    FORMAT(cxt) \
    FORMAT(baskets) \
    FORMAT(categories)
// clang-format on

/* The options that a format takes. */
typedef enum freedom { FIXED, DELIMITED, WITH_ROLES } freedom;

/* Of the formats that a file could have, the surest is taken, and of those the first; without any, it is a
 * table. */
typedef enum certainty { UNRECOGNIZED, BY_NAME, LIKELY, SURE } certainty;

typedef struct file_format {
    const char *title;
    /* Fills the table's ids, records and layout, or leaves a failure in the source's context. */
    void (*read)(source *input, const sparsum_read_options *options, sparsum_table *table);
    freedom takes;
    id_kinds kinds;
    sparsum_repeats repeats; /* unless the user has a rule */
    const char *endings[2];  /* of the names that it is recognized by */
    certainty (*recognize)(const source *input, const sparsum_read_options *options); /* or NULL */
    /* In place of all those, for a format that is a folder. */
    sparsum_status (*read_folder)(sparsum_context *context, const char *path,
                                  const sparsum_read_options *options, sparsum_table **table);
} file_format;

#define DECLARE_FORMAT(name) extern const file_format format_##name;
FORMATS(DECLARE_FORMAT)

/* Makes a table that is yet to be finished. A NULL format is told from the file. */
sparsum_status read_path(sparsum_context *context, const char *path, const sparsum_read_options *options,
                         sparsum_table **table);

/* With or without .gz or .zst after it. */
bool source_name_ends(const source *input, const char *ending);

static inline bool picks_fields(const sparsum_read_options *options)
{
    return options->columns || options->where_count > 0;
}
