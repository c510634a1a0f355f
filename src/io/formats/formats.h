/* The formats. Each is a file that defines its `file_format`, and a line in FORMATS. Users spell an
 * underscore in its name as a dash. */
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
    FORMAT(categories) \
    FORMAT(text) \
    FORMAT(parquet) \
    FORMAT(arrow) \
    FORMAT(h5ad) \
    FORMAT(10x_h5)
// clang-format on

/* The options that a format takes; these are bits. */
enum {
    TAKES_NOTHING = 0,
    TAKES_DIALECT = 1,
    TAKES_ROLES = 2,
    TAKES_FEATURES = 4,
    TAKES_LAYER = 8,
    TAKES_BINS = 16,
    TAKES_WORD_LIMITS = 32,
    TAKES_PARTS = 64 /* several files, or a folder of them */
};

/* Of the formats that a file could have, the surest is taken, and of those the first; without any, it is a
 * table. */
typedef enum certainty { UNRECOGNIZED, BY_NAME, LIKELY, SURE, BY_MAGIC } certainty;

typedef struct file_format {
    const char *title;
    /* Fills the table's ids, records and layout, or leaves a failure in the source's context. */
    void (*read)(source *input, const sparsum_read_options *options, sparsum_table *table);
    unsigned takes;
    id_kinds kinds;
    sparsum_repeats repeats; /* unless the user has a rule */
    const char *endings[2];  /* of the names that it is recognized by */
    certainty (*recognize)(const source *input, const sparsum_read_options *options); /* or NULL */
    /* The file holds a frame, in the shape of another format if that is asked for. */
    bool holds_frame;
    /* In place of `read` and `recognize`, for a format that is a folder. */
    bool (*owns_folder)(const char *path);
    sparsum_status (*read_folder)(sparsum_context *context, const char *path,
                                  const sparsum_read_options *options, sparsum_table **table);
} file_format;

#define DECLARE_FORMAT(name) extern const file_format format_##name;
FORMATS(DECLARE_FORMAT)

/* Makes a table that is yet to be finished. A NULL format is told from the file. */
sparsum_status read_path(sparsum_context *context, const char *path, const sparsum_read_options *options,
                         sparsum_table **table);

/* Fails for an option that such a format doesn't take. `what` is as in "FILE is read as WHAT". */
sparsum_status refuse_other_options(unsigned takes, const sparsum_read_options *options, const char *file,
                                    const char *what, sparsum_error *error);

/* With or without .gz or .zst after it. */
bool source_name_ends(const source *input, const char *ending);

static inline bool picks_fields(const sparsum_read_options *options)
{
    return options->columns || options->where_count > 0;
}

static inline bool asks_for(const sparsum_read_options *options, const char *format)
{
    return options->format && strcmp(options->format, format) == 0;
}
