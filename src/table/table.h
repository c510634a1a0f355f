/* A table: ids, records, and the views made from them. */
#pragma once

#include <pthread.h>

#include "base/parts.h"
#include "table/csr.h"
#include "table/ids/ids.h"
#include "table/records.h"
#include "table/weighting.h"

typedef struct id_hashes {
    uint32_t *hashes;
    int32_t count;
} id_hashes;

/* What the input says of a row and a column that have the same id. */
typedef enum id_kinds {
    IDS_MAY_BE_ALIKE, /* nothing */
    IDS_SEEM_ALIKE,   /* as under "source" and "target" */
    IDS_MAY_DIFFER,   /* as under "user_id" and "widget_id" */
    IDS_DIFFER,
    IDS_ARE_ALIKE /* it has one list of vertices */
} id_kinds;

/* What the name of the values says. */
typedef enum value_name {
    CALLED_NOTHING,
    CALLED_DISTANCES,
    CALLED_RATINGS,
    CALLED_AMOUNTS,
    CALLED_COUNTS, /* from here on, repeats add up for every method */
    CALLED_QUANTITIES
} value_name;

enum { PREVIEW_LINES = 6, PREVIEW_FIELDS = 12, PREVIEW_BYTES = 48 };

/* The top of a table that has a record a line, and what its header says of the rows. */
typedef struct table_preview {
    int32_t lines, fields;        /* the first line has the names, which may be empty; 0 for another format */
    int8_t roles[PREVIEW_FIELDS]; /* as sparsum_role */
    char cells[PREVIEW_LINES][PREVIEW_FIELDS][PREVIEW_BYTES];
    enum { ARE_UNNAMED, MAY_BE_PEOPLE, ARE_BASKETS, ARE_OTHERS } are[2]; /* by axis */
    bool are_users[2];                                                   /* surely */
    bool picks[2]; /* a condition names some of its ids */
    bool is_text, transposed;
    bool seems_transposed; /* only their place made customers or the like the columns */
    bool has_titles;       /* a field that is not read is called as names are */
    phrase columns;        /* the option that picks its ids and its value, if an unread field has baskets */
} table_preview;

/* A table caches a view for each rule for repeats, and one of purchases. */
enum { PURCHASES_VIEW = SPARSUM_REPEATS_ERROR + 1, VIEWS };

struct sparsum_table {
    char *name;      /* for messages */
    part_list parts; /* empty if it is one file */
    sparsum_ids *ids[2];
    records records;
    sparsum_repeats repeats; /* the user's rule or the format's, which overrides a method's */
    sparsum_weighting weighting;
    id_kinds kinds;
    value_name values_are;
    bool sums_by_name;  /* nobody asked for that rule, so a model's own comes first */
    bool has_gaps;      /* as in sparsum_entries */
    bool has_returns;   /* quantities below 0: for every method they add up, and only what was kept counts */
    bool partial;       /* it has one rank's share of the records (hash_partition.h) */
    bool in_rank_order; /* or instead, each has the next part of them, and a cell's repeats may lie apart */
    bool counts_are_elsewhere; /* its values are fractions, and a layer that was not asked for has counts */
    id_hashes hashed[2];
    bool single_use;
    bool spent; /* its records are gone */
    char layout[512];
    table_preview preview;
    char other_values[320]; /* ends a message that refuses negative values, if the file has others */
    sparsum_table_summary summary;
    struct device_cache *cache; /* NULL unless it stays on the GPU */
    struct early_upload *early; /* of its first records, until a view is made; or NULL */
    pthread_mutex_t lock;       /* over the views */
    csr views[VIEWS];
    weighting_statistics learnt[VIEWS]; /* for each view */
};

sparsum_status table_new(const char *name, sparsum_repeats repeats, sparsum_weighting weighting,
                         sparsum_table **table, sparsum_error *error);

static inline file_line table_locate(const sparsum_table *table, int64_t line)
{
    return parts_locate(&table->parts, table->name, line);
}

/* Fails with a message about a line that the records have noted, or for 0 about all of the table. */
#define table_fail(error, table, noted, ...)                                                                 \
    fail_at(error, table_locate(table, noted).file, table_locate(table, noted).line, __VA_ARGS__)

/* For a reader, once it has all records. The ranks call it together. */
sparsum_status table_note_counts(sparsum_context *context, sparsum_table *table);

/* Ends the making of a table: fills its summary, or frees it and leaves NULL. Returns `status`. */
sparsum_status table_finish(sparsum_status status, sparsum_table **table);

/* Fails with the line of the first negative value, and "the value ... is negative, and " before the reason;
 * unless the weighting will make it 1, or it is a return. */
sparsum_status table_refuse_negative(const sparsum_context *context, const sparsum_table *table,
                                     sparsum_weighting weighting, const char *reason);

/* The first record with a negative value, or -1. */
int64_t table_first_negative(const sparsum_context *context, const sparsum_table *table);

/* While it is being made. */
void table_swap_axes(sparsum_table *table);

/* For calls that need all records in their order: fails if they are gone, or shared out. */
sparsum_status table_require_records(const sparsum_table *table, sparsum_error *error);

/* The same for a method that ranks can run on their shares. */
sparsum_status table_require_share(const sparsum_context *context, const sparsum_table *table);
