/* sparsum: structure in a sparse table, on an NVIDIA GPU and on the CPU.
 *
 *   file or arrays -> table -> method -> model or result
 *
 * Conventions, the same for every call:
 *  - A call that can fail returns a status and fills the caller's `error`, which may be NULL. On
 *    failure its outputs are NULL, unless a required argument was. The library never prints, exits
 *    or aborts.
 *  - Handles are opaque, and every `..._free` accepts NULL.
 *  - Options are filled by `..._init(&options, sizeof options)`, then changed. NULL options are the
 *    defaults. Later versions add fields at the end, so compiled callers keep working.
 *  - Structs that the library hands out by pointer also grow at the end: never copy or index them.
 *  - A context serves one call at a time. Tables and models can be shared between threads.
 *  - A call that uses a GPU leaves it as the calling thread's current CUDA device. */
#ifndef SPARSUM_H
#define SPARSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPARSUM_API __attribute__((visibility("default")))

/* For a struct's first new field, which an older caller's size must not cover. */
#define SPARSUM_AFTER_PADDING __attribute__((aligned(8)))

#define SPARSUM_VERSION "0.1.0"
#define SPARSUM_MAX_RANK 1024
#define SPARSUM_MAX_ID_BYTES 4096
#define SPARSUM_MAX_PROCESSES 256

/* The version of the library that is linked, which may be later than SPARSUM_VERSION. */
SPARSUM_API const char *sparsum_version(void);

/* ---- Errors ---- */

typedef enum sparsum_status {
    SPARSUM_OK = 0,
    SPARSUM_BAD_ARGUMENT = 1, /* an option or argument makes no sense, whatever the data */
    SPARSUM_BAD_DATA = 2,     /* a file, an array or a model is malformed or doesn't suit the call */
    SPARSUM_IO_FAILED = 3,
    SPARSUM_NO_MEMORY = 4, /* on the host or the GPU, or over the context's limit */
    SPARSUM_DEVICE_FAILED = 5,
    SPARSUM_CANCELLED = 6
} sparsum_status;

typedef struct sparsum_error {
    sparsum_status status;
    int64_t line;       /* of the input, from 1; 0 when no line is at fault */
    char message[1024]; /* the file, the line, the cause and what to do */
} sparsum_error;

/* ---- Contexts: where and how calls run ---- */

typedef struct sparsum_context sparsum_context;

typedef struct sparsum_progress {
    const char *stage; /* "reading", "fitting", ... */
    double fraction;   /* from 0 to 1; negative when the total is unknown */
} sparsum_progress;

/* Called on the thread that called the library. A result other than 0 cancels the call. */
typedef int (*sparsum_progress_callback)(void *data, const sparsum_progress *progress);

typedef struct sparsum_parcel {
    void *data;
    size_t bytes;
} sparsum_parcel;

/* Links the contexts of several processes, the ranks, as MPI can. They then make these calls together, with
 * the same arguments: sparsum_context_new, sparsum_table_read, sparsum_fit, sparsum_factor, sparsum_nmf,
 * sparsum_embed, sparsum_cluster, sparsum_neighbors, sparsum_model_neighbors, sparsum_communities,
 * sparsum_compare, sparsum_model_save (which rank 0 writes) and sparsum_context_agree. Each rank gets the
 * result, or the same error; after an error, free the contexts. */
typedef struct sparsum_collectives {
    size_t size;
    int32_t rank, ranks;
    int32_t local_rank, local_ranks; /* on this machine, for sharing out its GPUs and memory */
    /* Sends sent[r] to each other rank r, and fills received[r] with what r sends. A parcel may be empty.
     * Returns 0 unless the link has failed. It is called on the thread that called the library. */
    int (*exchange)(void *data, const sparsum_parcel *sent, const sparsum_parcel *received);
    void *data;
} sparsum_collectives;

typedef struct sparsum_context_options {
    size_t size;
    const char *device;    /* "auto" (default), "cpu", "cuda", "cuda:N", or several GPUs as in "cuda:0,1" */
    int32_t threads;       /* 0: all that affinity and cgroup limits allow */
    uint64_t seed;         /* default 0 */
    uint64_t memory_limit; /* bytes that a method may take on its device; 0: what is available */
    sparsum_progress_callback on_progress;
    void *progress_data;
    const sparsum_collectives *collectives; /* or NULL; it is copied */
    /* By default, an id that is put to a model is refused if it is unknown but equals a known one as a number
     * (63 for 0063), and so is a table whose axes are plainly swapped. This takes them as they are. */
    bool exact_ids;
} sparsum_context_options;

/* What a context's calls have used so far. */
typedef struct sparsum_usage {
    const char *device;        /* where the last method ran: "cpu", "cuda:N" or "cuda:N,M" */
    const char *device_name;   /* the GPU's model, or the CPU's instruction set */
    const char *device_reason; /* why "auto" took the CPU; otherwise empty */
    int32_t threads;
    double read_seconds;
    double start_seconds;    /* making the CUDA context */
    double transfer_seconds; /* copies to and from the GPU */
    double compute_seconds;  /* the methods' work, with their preparation */
    double write_seconds;
    uint64_t peak_host_bytes;   /* of the whole process; like the next, the most of any rank */
    uint64_t peak_device_bytes; /* the CUDA context aside */
    uint64_t received_bytes;    /* from other ranks */
    int32_t ranks;              /* the processes or GPUs that shared the last method */
    bool streamed;              /* whether it took the entries in parts, as they did not fit its device */
} sparsum_usage;

SPARSUM_API void sparsum_collectives_init(sparsum_collectives *collectives, size_t size);
SPARSUM_API void sparsum_context_options_init(sparsum_context_options *options, size_t size);

/* "cuda" without a usable GPU fails here. "auto" starts CUDA only when a job is large enough. */
SPARSUM_API sparsum_status sparsum_context_new(const sparsum_context_options *options,
                                               sparsum_context **context, sparsum_error *error);
SPARSUM_API void sparsum_context_free(sparsum_context *context);

/* Makes the running call, or else the next one, return SPARSUM_CANCELLED. Safe from any thread and
 * from a signal handler. */
SPARSUM_API void sparsum_context_cancel(sparsum_context *context);

/* For what a rank does by itself: waits for the others, and fails if any `status` is a failure. A rank that
 * has failed can call this in place of the others' next call together, which then fails with its error. */
SPARSUM_API sparsum_status sparsum_context_agree(sparsum_context *context, sparsum_status status,
                                                 sparsum_error *error);

/* Valid until the context's next call. */
SPARSUM_API const sparsum_usage *sparsum_context_usage(sparsum_context *context);

/* ---- Ids ---- */

/* Any bytes, with no terminator. */
typedef struct sparsum_text {
    const char *data;
    size_t length;
} sparsum_text;

/* Makes text safe to show, as the library's messages are: each byte of a control character becomes \xNN. The
 * string is cut to fit `size`; four times the length, and one, is always enough. */
SPARSUM_API void sparsum_escape(sparsum_text text, char *escaped, size_t size);

typedef enum sparsum_axis { SPARSUM_ROWS = 0, SPARSUM_COLUMNS = 1 } sparsum_axis;

/* The ids of one axis, numbered from 0 by first appearance. Owned by a table, model or result. */
typedef struct sparsum_ids sparsum_ids;

/* Room for the digits of an id that is stored as a number. */
typedef struct sparsum_id_buffer {
    char bytes[32];
} sparsum_id_buffer;

SPARSUM_API int32_t sparsum_ids_count(const sparsum_ids *ids);

/* The id with this number; empty when there is none. The text may lie in `buffer`. */
SPARSUM_API sparsum_text sparsum_ids_get(const sparsum_ids *ids, int32_t number, sparsum_id_buffer *buffer);

/* The number of this id, or -1. */
SPARSUM_API int32_t sparsum_ids_find(const sparsum_ids *ids, sparsum_text id);

/* All ids at once. If they are consecutive numbers, returns the first. Otherwise returns -1, and id n is the
 * bytes from (*offsets)[n] up to (*offsets)[n + 1]. */
SPARSUM_API int32_t sparsum_ids_storage(const sparsum_ids *ids, const int64_t **offsets, const char **bytes);

/* What sparsum_entries said that they are; empty otherwise. A model's file keeps it. */
SPARSUM_API const char *sparsum_ids_type(const sparsum_ids *ids);

/* Reads a file with an id on each line, and sets listed[number] for each of `ids`: true if it is there.
 * `unknown` gets how many other ids there are, and the line of the first. It heeds `exact_ids`. */
SPARSUM_API sparsum_status sparsum_read_id_list(sparsum_context *context, const char *path,
                                                const sparsum_ids *ids, bool *listed, int64_t unknown[2],
                                                sparsum_error *error);

/* ---- Results: named columns, pulled in batches ---- */

/* A result borrows the context, model and table that it was made from: free it before them. */
typedef struct sparsum_result sparsum_result;

typedef enum sparsum_type {
    SPARSUM_INT32 = 0,
    SPARSUM_FLOAT32 = 1,
    SPARSUM_ID = 2,     /* int32_t numbers into the column's `ids` */
    SPARSUM_TEXT = 3,   /* sparsum_text */
    SPARSUM_SET = 4,    /* sets of numbers into `ids`; read them with sparsum_column_set */
    SPARSUM_FLOAT64 = 5 /* for what float32 has no range for; it is written with seven digits */
} sparsum_type;

typedef struct sparsum_column {
    const char *name;
    sparsum_type type;
    const sparsum_ids *ids;
    const void *values; /* of the current batch: row r is element r * stride */
    int64_t stride;
} sparsum_column;

/* The size of the set in a row of the current batch, or -1 for a column of another type. `numbers`, unless
 * NULL, gets its members: in rising order, or in `because` the strongest first. */
SPARSUM_API int32_t sparsum_column_set(const sparsum_column *column, int64_t row, int32_t *numbers);

SPARSUM_API int32_t sparsum_result_width(const sparsum_result *result);

/* NULL when there is no such column. The pointer lasts until the result is freed or given names. */
SPARSUM_API const sparsum_column *sparsum_result_column(const sparsum_result *result, int32_t index);

/* Computes the next batch, which replaces the last. `*rows` is 0 at the end. After a failure the
 * result can only be freed. */
SPARSUM_API sparsum_status sparsum_result_next(sparsum_result *result, int64_t *rows, sparsum_error *error);

/* Adds a last column, `name`, with the name of each item. The file holds an id and then a name on
 * each line, or one name a line where the items are numbered. Sets of items get a column each, which
 * shows the names when it is written. Call it before the first batch. */
SPARSUM_API sparsum_status sparsum_result_add_names(sparsum_result *result, const char *path,
                                                    sparsum_error *error);

/* The same with the symbols that came with the items, as genes' do. It does nothing if there are none, or if
 * the result has names. */
SPARSUM_API sparsum_status sparsum_result_add_symbols(sparsum_result *result, sparsum_error *error);

typedef enum sparsum_style {
    SPARSUM_STYLE_AUTO = 0, /* SPREADSHEET for a path in .csv, ALIGNED on a terminal, else TSV */
    SPARSUM_STYLE_TSV = 1,
    SPARSUM_STYLE_SPREADSHEET = 2, /* commas; text that would run as a formula gets an apostrophe */
    SPARSUM_STYLE_ALIGNED = 3,     /* for reading; control characters are escaped */
    SPARSUM_STYLE_CSV = 4          /* commas, with all text as it is */
} sparsum_style;

typedef struct sparsum_write_options {
    size_t size;
    sparsum_style style;
    /* Called when all is written, before the file takes its name; a failure leaves the old file. Files
     * that must match can be written from here. */
    sparsum_status (*on_written)(void *data, sparsum_error *error);
    void *written_data;
} sparsum_write_options;

typedef struct sparsum_written {
    int64_t rows;
    int64_t guarded_fields; /* how many got an apostrophe */
} sparsum_written;

SPARSUM_API void sparsum_write_options_init(sparsum_write_options *options, size_t size);

/* Writes the header and all remaining batches to `path`, or to standard output for "-". A regular
 * file is replaced only once the new one is whole. A name that ends in .gz or .zst is compressed. In
 * SPARSUM_STYLE_AUTO, one in .parquet, .arrow or .feather gets that format. */
SPARSUM_API sparsum_status sparsum_result_write(sparsum_result *result, const char *path,
                                                const sparsum_write_options *options, sparsum_error *error);
SPARSUM_API const sparsum_written *sparsum_result_written(const sparsum_result *result);
SPARSUM_API void sparsum_result_free(sparsum_result *result);

/* Writes bytes with the same care as a result. */
SPARSUM_API sparsum_status sparsum_write_file(const char *path, sparsum_text content, sparsum_error *error);

/* Fails if `path` could not be written, and changes nothing: call it before long work. */
SPARSUM_API sparsum_status sparsum_check_output(const char *path, sparsum_error *error);

/* Whether writing to `output` would replace `other`, or change what is read from it. `other` is a file, a
 * folder, or a path that is still to be written. Links are followed, dangling ones too. Both are paths: for
 * "-", give /dev/stdin or /dev/stdout. */
SPARSUM_API bool sparsum_would_overwrite(const char *output, const char *other);

/* The CPU and each usable GPU: device, name, processors, memory, available (both in bytes). Without a
 * GPU, the usage's `device_reason` then says why. */
SPARSUM_API sparsum_status sparsum_devices(sparsum_context *context, sparsum_result **result,
                                           sparsum_error *error);

/* ---- Tables ---- */

typedef struct sparsum_table sparsum_table;

/* What becomes of a pair that comes twice. */
typedef enum sparsum_repeats {
    SPARSUM_REPEATS_AUTO = 0, /* each method's own rule */
    SPARSUM_REPEATS_LAST = 1, /* the latest by time, else the last */
    SPARSUM_REPEATS_SUM = 2,
    SPARSUM_REPEATS_MEAN = 3,
    SPARSUM_REPEATS_MAX = 4,
    SPARSUM_REPEATS_ERROR = 5
} sparsum_repeats;

/* What becomes of the values, once repeats are merged. Of n rows, df have a non-zero value in a column. */
typedef enum sparsum_weighting {
    SPARSUM_WEIGHTING_AUTO = 0, /* each method's own rule */
    SPARSUM_WEIGHTING_NONE = 1,
    SPARSUM_WEIGHTING_BINARY = 2,   /* 1 unless x is 0 */
    SPARSUM_WEIGHTING_LOG = 3,      /* ln(1 + x) */
    SPARSUM_WEIGHTING_TFIDF = 4,    /* x (ln((1 + n) / (1 + df)) + 1) */
    SPARSUM_WEIGHTING_BM25 = 5,     /* with k1 = 1.2 and b = 0.75; a row's length is its sum */
    SPARSUM_WEIGHTING_HELLINGER = 6 /* the square root of x's share of its row's sum */
} sparsum_weighting;

typedef enum sparsum_choice { SPARSUM_AUTO = 0, SPARSUM_YES = 1, SPARSUM_NO = 2 } sparsum_choice;

/* Once the decimal mark is named, the other one, a space or an apostrophe may stand between thousands. */
typedef enum sparsum_decimal {
    SPARSUM_DECIMAL_AUTO = 0, /* either; a file where it could mark thousands is refused */
    SPARSUM_DECIMAL_POINT = 1,
    SPARSUM_DECIMAL_COMMA = 2
} sparsum_decimal;

/* For dates that end in the year. */
typedef enum sparsum_date_order {
    SPARSUM_DATES_AUTO = 0, /* as the first lines show; refused if they don't */
    SPARSUM_DATES_DMY = 1,
    SPARSUM_DATES_MDY = 2,
    SPARSUM_DATES_YMD = 3 /* needed only for years of two digits */
} sparsum_date_order;

typedef struct sparsum_read_options {
    size_t size;
    const char *format;    /* as for --format, such as "table" or "mtx"; NULL: tell from the file */
    const char *columns;   /* "ROW,COLUMN[,VALUE[,TIME]]": header names, or positions from 1 */
    const char *separator; /* up to 8 bytes; " " means runs of spaces and tabs; NULL: tell from the file */
    sparsum_choice header;
    sparsum_repeats repeats;
    bool transpose;
    bool pairs_only; /* read the two ids and ignore all else */
    bool single_use; /* to save memory, the first method drops the file's order, lines and times */
    sparsum_weighting weighting;
    /* The table is for concepts: a .dat file holds baskets unless it has "::" or a header, and a log's row is
     * its invoice sooner than its customer. */
    bool dat_is_baskets;
    /* With collectives, each rank keeps only a share of the entries. The table serves one call of
     * sparsum_factor, sparsum_nmf or sparsum_communities, and a model of it must be saved and loaded before
     * it can recommend. */
    bool shared;
    sparsum_decimal decimal;
    sparsum_date_order dates;
    const char *const
        *where;          /* each "FIELD=VALUE[,VALUE]...": only the records that meet them all are read */
    int32_t where_count; /* up to 8 */
    bool skip_missing;   /* pass over records that lack an id, the value or the time */
    /* For records that are written again. sparsum_table_records then gives the values as text, with the
     * file's digits; and calls a graph's ids source and target, and values with returns quantity. */
    bool exact_numbers;
    const char *features; /* the type of feature in a 10x folder, or "all"; NULL: gene expression, if any */
    bool starts_gpu;      /* a method follows, so CUDA is started while a large file is read */
    const char *layer;    /* of an h5ad file, or "raw"; NULL: X */
    int32_t bins;         /* for categories: cut a numeric field that has more values into so many ranges */
    int32_t min_count;    /* for text: the fewest documents that a word must be in */
    double max_share;     /* for text: the largest share of the documents that a word may be in */
    const char *const *more_paths; /* further files of the same table, after the one that is named */
    int32_t more_path_count;
    /* With `shared`: the call is not sparsum_communities, so the ranks may exchange less. */
    SPARSUM_AFTER_PADDING bool shared_by_row;
} sparsum_read_options;

/* Entries in the caller's memory, which are checked and copied. */
typedef struct sparsum_entries {
    size_t size;
    int32_t rows, columns;
    int64_t count;
    const int32_t *row_numbers;     /* `count` numbers from 0 */
    const int32_t *column_numbers;  /* likewise */
    const float *values;            /* or NULL: each is 1 */
    const double *times;            /* or NULL */
    const sparsum_text *row_ids;    /* `rows` distinct ids, or NULL: the numbers are the ids */
    const sparsum_text *column_ids; /* for a graph, `row_ids` again: its vertices keep that order */
    sparsum_repeats repeats;
    sparsum_weighting weighting;
    const int64_t *row_offsets; /* for CSR, in place of `row_numbers`: rows + 1, always on the host */
    const char *id_types[2];    /* by axis: a word of up to 31 bytes, such as "int64", or NULL */
    bool on_gpu; /* the numbers, values and times are on the context's GPU, and the table stays there */
    SPARSUM_AFTER_PADDING bool has_gaps; /* some absent cells are unknown, and not 0 */
} sparsum_entries;

typedef struct sparsum_table_summary {
    const char *format; /* as in the read options, or "arrays" */
    const char *layout; /* in words: the separator, the header and the role of each field */
    int32_t rows, columns;
    int64_t records; /* as read, repeats included */
    int64_t entries; /* distinct cells; -1 until a method or sparsum_table_describe has merged them */
    int64_t repeats; /* records - entries, or -1 likewise */
    bool has_values, has_times;
    bool two_kinds_of_id; /* the input says so: by a header such as "user,item", or by its format or shape */
    int64_t skipped;      /* records that `where` and `skip_missing` passed over */
    sparsum_repeats repeats_rule; /* the caller's or the format's, if either has one */
    bool directed;                /* the format says that it is a directed graph */
} sparsum_table_summary;

SPARSUM_API void sparsum_read_options_init(sparsum_read_options *options, size_t size);
SPARSUM_API void sparsum_entries_init(sparsum_entries *entries, size_t size);

typedef enum sparsum_role {
    SPARSUM_ROLE_ROW_IDS = 0,
    SPARSUM_ROLE_COLUMN_IDS = 1,
    SPARSUM_ROLE_VALUES = 2,
    SPARSUM_ROLE_TIMES = 3,
    SPARSUM_ROLE_SPARE = 4,    /* could hold values or times, which only its contents can show */
    SPARSUM_ROLE_NONE = 5,     /* such as line numbers, a key, a further id, or "order" beside "user" */
    SPARSUM_ROLE_CONDITION = 6 /* it has no other role, and `where` names it */
} sparsum_role;

typedef enum sparsum_clue {
    SPARSUM_CLUE_NONE = 0,            /* an id then goes by its position */
    SPARSUM_CLUE_LESS_USUAL_NAME = 1, /* such as "customer" or "stars" */
    SPARSUM_CLUE_USUAL_NAME = 2       /* such as "user" or "rating" */
} sparsum_clue;

/* The names of fields that the caller holds, as in a data frame. */
typedef struct sparsum_header {
    size_t size;
    const sparsum_text *names;
    int32_t count;
    bool pairs_only;   /* only the ids are wanted */
    bool unique_first; /* the first field hardly repeats in the first records, so it can be a key */
    /* The call sets these. */
    bool two_kinds_of_id;  /* as in a table's summary */
    bool rows_may_be_keys; /* doubt the row ids if none ever repeats, as with "like_id" before two more ids */
    bool names_records;    /* both ids have names, and the fields are not just many words that were counted */
} sparsum_header;

SPARSUM_API void sparsum_header_init(sparsum_header *header, size_t size);

/* Fills a role and a clue for each field, from the names alone, as reading a file does before it looks at the
 * contents. A role, even an id's, can be left without a field. If two fields get one of the first four, the
 * header is ambiguous. Later versions can know more names. */
SPARSUM_API sparsum_status sparsum_header_roles(sparsum_header *header, sparsum_role *roles,
                                                sparsum_clue *clues, sparsum_error *error);

/* Reads a file, a gzip or zstd file, a folder, or standard input for "-". For HDF5 it starts child processes,
 * and has waited for them when it returns. */
SPARSUM_API sparsum_status sparsum_table_read(sparsum_context *context, const char *path,
                                              const sparsum_read_options *options, sparsum_table **table,
                                              sparsum_error *error);
SPARSUM_API sparsum_status sparsum_table_from_entries(sparsum_context *context,
                                                      const sparsum_entries *entries, sparsum_table **table,
                                                      sparsum_error *error);

/* From Arrow's C stream interface. Both calls take the stream over, and release it even if they fail. */
struct ArrowArrayStream;

/* Reads a frame as a file with its names and cells would be read, in the format "table" or "categories". A
 * null or NaN is a missing cell, times are in UTC, and durations count in seconds. Ids become text. A message
 * counts the rows as lines, from 1. */
SPARSUM_API sparsum_status sparsum_table_from_arrow(sparsum_context *context, struct ArrowArrayStream *stream,
                                                    const sparsum_read_options *options,
                                                    sparsum_table **table, sparsum_error *error);

/* Fills the role that each of a frame's `count` fields would get, by its first 100 rows and its nulls. No
 * field has SPARSUM_ROLE_COLUMN_IDS if the frame is a matrix: by the format "dense", or without a format if
 * it is all booleans, or for concepts all 0 and 1. Then the fields of SPARSUM_ROLE_VALUES are its columns. */
SPARSUM_API sparsum_status sparsum_arrow_roles(struct ArrowArrayStream *stream,
                                               const sparsum_read_options *options, sparsum_role *roles,
                                               int32_t count, sparsum_error *error);

/* For callers who hold the ids in a type of their own. The first fills, for each id of the axis, the line
 * where it first stands, or 0. The second notes the type as sparsum_entries does, before the table is used.
 */
SPARSUM_API sparsum_status sparsum_table_first_lines(const sparsum_table *table, sparsum_axis axis,
                                                     int64_t *lines, sparsum_error *error);
SPARSUM_API sparsum_status sparsum_table_set_id_type(sparsum_table *table, sparsum_axis axis,
                                                     const char *type, sparsum_error *error);

/* A table as bytes, for another process with the same version of the library. `count` has the room in
 * `bytes`, and gets what is needed; with NULL for `bytes`, that is all that happens. The lines of a file are
 * not kept. */
SPARSUM_API sparsum_status sparsum_table_pack(const sparsum_table *table, void *bytes, size_t *count,
                                              sparsum_error *error);
SPARSUM_API sparsum_status sparsum_table_unpack(sparsum_context *context, const void *bytes, size_t count,
                                                sparsum_table **table, sparsum_error *error);

/* Lets the entries stay on a GPU once a method has copied them there, until the table is freed and that
 * method's context has gone on to another. Call it before the table is shared between threads. */
SPARSUM_API sparsum_status sparsum_table_keep_on_device(sparsum_table *table, sparsum_error *error);
SPARSUM_API const sparsum_table_summary *sparsum_table_get_summary(const sparsum_table *table);
SPARSUM_API const sparsum_ids *sparsum_table_ids(const sparsum_table *table, sparsum_axis axis);

/* The table's shape and the statistics of its values: property, value. */
SPARSUM_API sparsum_status sparsum_table_describe(sparsum_context *context, sparsum_table *table,
                                                  sparsum_result **result, sparsum_error *error);

/* user, item, and value and time where it has them: its records, in their order. A time is text. */
SPARSUM_API sparsum_status sparsum_table_records(sparsum_context *context, const sparsum_table *table,
                                                 sparsum_result **result, sparsum_error *error);
SPARSUM_API void sparsum_table_free(sparsum_table *table);

/* ---- Models: immutable, and independent of the table and device that made them ---- */

typedef struct sparsum_model sparsum_model;

typedef struct sparsum_model_summary {
    const char *kind; /* "fit", "factor", "knn", "nmf" or "embed" */
    int32_t rows, columns;
    int64_t entries; /* of the table that it was fitted to; 0 for "embed", and like `rows` once it has
                        forgotten its users */
} sparsum_model_summary;

SPARSUM_API const sparsum_model_summary *sparsum_model_get_summary(const sparsum_model *model);
SPARSUM_API const sparsum_ids *sparsum_model_ids(const sparsum_model *model, sparsum_axis axis);

/* Gives the number of each id in the model, or -1. Unlike sparsum_ids_find, it heeds `exact_ids`. */
SPARSUM_API sparsum_status sparsum_model_find_ids(sparsum_context *context, const sparsum_model *model,
                                                  sparsum_axis axis, const sparsum_text *ids, int32_t count,
                                                  int32_t *numbers, sparsum_error *error);

/* How many of the table's ids the model lacks. Where both are numbered matrices, they match by position. */
SPARSUM_API int32_t sparsum_model_count_unknown(const sparsum_model *model, const sparsum_table *table,
                                                sparsum_axis axis);

/* An option that the model was fitted with, such as "lambda", as text; NULL if it has none. */
SPARSUM_API const char *sparsum_model_property(const sparsum_model *model, const char *name);

/* The model's kind, shape and options: property, value. */
SPARSUM_API sparsum_status sparsum_model_describe(sparsum_context *context, const sparsum_model *model,
                                                  sparsum_result **result, sparsum_error *error);
SPARSUM_API sparsum_status sparsum_model_save(sparsum_context *context, const sparsum_model *model,
                                              const char *path, sparsum_error *error);
SPARSUM_API sparsum_status sparsum_model_load(sparsum_context *context, const char *path,
                                              sparsum_model **model, sparsum_error *error);

/* Whether `path` is a regular file that starts like a model. */
SPARSUM_API bool sparsum_is_model_file(const char *path);
SPARSUM_API void sparsum_model_free(sparsum_model *model);

/* ---- Matrix factorization ---- */

typedef enum sparsum_factor_solver {
    SPARSUM_FACTOR_AUTO = 0, /* the best that this version has: ALS */
    SPARSUM_FACTOR_CCD = 1,
    SPARSUM_FACTOR_ALS = 2
} sparsum_factor_solver;

typedef struct sparsum_iteration {
    int32_t number;     /* from 1 */
    int32_t total;      /* how many will run */
    double seconds;     /* of compute, since the fit began */
    double loss;        /* the objective, penalties included */
    double train_rmse;  /* without clipping; negative if implicit */
    double test_rmse;   /* negative without a test table, or if all of it is left out */
    int64_t seen_pairs; /* the test's records whose pair is fitted, too */
} sparsum_iteration;

typedef void (*sparsum_iteration_callback)(void *data, const sparsum_iteration *iteration);

typedef struct sparsum_factor_options {
    size_t size;
    sparsum_factor_solver solver;
    int32_t rank;              /* 0: 40, or 64 if implicit */
    int32_t iterations;        /* 0: the solver's default */
    int32_t inner;             /* ALS: conjugate gradient steps; CCD++: alternations a rank. 0: the default */
    double lambda;             /* negative (default): chosen from the data */
    bool bias;                 /* default true; false leaves out the mean, the biases and clipping */
    const sparsum_table *test; /* scored after each iteration */
    sparsum_iteration_callback on_iteration;
    void *iteration_data;
    bool implicit; /* the values are no ratings; ALS also takes a table without values so */
    SPARSUM_AFTER_PADDING bool keep_outliers; /* fit a rare value that lies far outside the scale of the
                           ratings, and don't refuse it */
    SPARSUM_AFTER_PADDING bool keep_seen; /* score the test's seen pairs too, which are otherwise left out */
    /* Where sparsum_model_save will be asked to put the model, or NULL. The history is then written while the
     * fit runs, though nothing shows there before that call. */
    SPARSUM_AFTER_PADDING const char *save_path;
} sparsum_factor_options;

SPARSUM_API void sparsum_factor_options_init(sparsum_factor_options *options, size_t size);

/* Fits r_ij = mean + b_i + c_j + w_i . h_j to the known cells, by ALS or CCD++, minimising
 *
 *   sum of squared errors + lambda (sum n_i |w_i|^2 + sum n_j |h_j|^2) + 3 (sum b_i^2 + sum c_j^2)
 *
 * where n counts a row's or column's entries. Without a lambda, ALS learns its penalties from the data. If
 * `implicit`, w_i . h_j is fitted to 1 where a value is above 0 and to 0 in all other cells, with the weight
 * 1 + 2 log2(1 + value / median) and the penalty lambda (|W|^2 + |H|^2). An iteration costs O(rank x
 * entries), times the smaller of the rank and 64 for ALS. */
SPARSUM_API sparsum_status sparsum_factor(sparsum_context *context, sparsum_table *table,
                                          const sparsum_factor_options *options, sparsum_model **model,
                                          sparsum_error *error);

/* A copy of a model from sparsum_fit or sparsum_factor with nothing of any user: it has no rows, and serves
 * by a `history`. */
SPARSUM_API sparsum_status sparsum_model_forget_users(sparsum_context *context, const sparsum_model *model,
                                                      sparsum_model **without_users, sparsum_error *error);

/* ---- Non-negative matrix factorization ---- */

typedef enum sparsum_nmf_solver {
    SPARSUM_NMF_AUTO = 0, /* HALS, or multiplicative updates for KL */
    SPARSUM_NMF_HALS = 1,
    SPARSUM_NMF_PGD = 2
} sparsum_nmf_solver;

typedef enum sparsum_nmf_loss { SPARSUM_NMF_FROBENIUS = 0, SPARSUM_NMF_KL = 1 } sparsum_nmf_loss;
typedef enum sparsum_nmf_init { SPARSUM_NMF_SVD = 0, SPARSUM_NMF_RANDOM = 1 } sparsum_nmf_init;

typedef struct sparsum_nmf_iteration {
    int32_t number;        /* from 1 */
    double seconds;        /* of compute, since the call began */
    double loss;           /* penalties included; for KL, before the iteration's update of W */
    double relative_error; /* negative for KL */
} sparsum_nmf_iteration;

typedef void (*sparsum_nmf_callback)(void *data, const sparsum_nmf_iteration *iteration);

typedef struct sparsum_nmf_options {
    size_t size;
    int32_t rank; /* required */
    sparsum_nmf_solver solver;
    sparsum_nmf_loss loss;
    sparsum_nmf_init init; /* of the first start; the others are random */
    int32_t iterations;    /* at most; 0: 500 */
    int32_t inner;         /* steps for each side in an iteration; 0: by the solver */
    int32_t restarts;      /* the number of starts; default 1 */
    double tolerance;      /* 0 runs all iterations; negative (default): by the solver */
    double l1, l2;
    sparsum_nmf_callback on_iteration; /* called at the end, for each iteration of the best start */
    void *iteration_data;
} sparsum_nmf_options;

SPARSUM_API void sparsum_nmf_options_init(sparsum_nmf_options *options, size_t size);

/* Fits V = W H with W, H >= 0, where an absent cell is 0, by minimising
 *
 *   |V - W H|^2 / 2, or the KL divergence,  + l1 (sum W + sum H) + l2 (|W|^2 + |H|^2) / 2
 *
 * Each row of H then adds up to 1, and the components come by falling size. The model's properties
 * "error" (the norm of V - W H), "relative_error" and "kl" say how good it is. An iteration costs O(rank x
 * entries + rank^2 (rows + columns)). */
SPARSUM_API sparsum_status sparsum_nmf(sparsum_context *context, sparsum_table *table,
                                       const sparsum_nmf_options *options, sparsum_model **model,
                                       sparsum_error *error);

/* The same for a matrix that stays on the context's GPU. The entries have `on_gpu`, `row_offsets`, values,
 * and in each row strictly rising columns; there can be up to 2^30. `rows` and `columns` lie on that GPU too,
 * and get `rank` numbers for each: W, and H transposed. The context's device must be "cuda" or "cuda:N".
 * Earlier work on the arrays must have finished, and this work has when it returns. */
SPARSUM_API sparsum_status sparsum_nmf_on_gpu(sparsum_context *context, const sparsum_entries *entries,
                                              const sparsum_nmf_options *options, float *rows, float *columns,
                                              sparsum_error *error);

/* Chooses a rank of up to 64, whatever the options' is. `curve` has  rank held_out_loss stability  for those
 * that were tried: the loss on entries that the fit didn't see, beside that at rank 1, and the mean cosine
 * with which components recur over restarts. The table cannot be shared. */
SPARSUM_API sparsum_status sparsum_nmf_rank(sparsum_context *context, sparsum_table *table,
                                            const sparsum_nmf_options *options, int32_t *rank,
                                            sparsum_result **curve, sparsum_error *error);

typedef struct sparsum_components_options {
    size_t size;
    int32_t top; /* columns for each component; default 10 */
    bool names;  /* default true: adds `name` if the model has gene symbols */
} sparsum_components_options;

SPARSUM_API void sparsum_components_options_init(sparsum_components_options *options, size_t size);

/* component, rank, id, weight; and after restarts `recurrence`, its mean cosine with its match in the others.
 */
SPARSUM_API sparsum_status sparsum_components(sparsum_context *context, const sparsum_model *model,
                                              const sparsum_components_options *options,
                                              sparsum_result **result, sparsum_error *error);

typedef struct sparsum_transform_options {
    size_t size;
} sparsum_transform_options;

SPARSUM_API void sparsum_transform_options_init(sparsum_transform_options *options, size_t size);

/* id, factor_1, factor_2, ...: the W of new rows, or their scores under a model from sparsum_embed. Columns
 * are matched by id, and weighted as in the fit. */
SPARSUM_API sparsum_status sparsum_transform(sparsum_context *context, const sparsum_model *model,
                                             sparsum_table *table, const sparsum_transform_options *options,
                                             sparsum_result **result, sparsum_error *error);

/* ---- Embedding ---- */

typedef struct sparsum_embed_options {
    size_t size;
    int32_t rank;    /* default 30; it is cut to the table's shorter side */
    sparsum_axis of; /* default SPARSUM_ROWS; for columns the table is transposed, and then weighted */
    bool center;     /* subtracts each dimension's mean, without making the table dense */
} sparsum_embed_options;

SPARSUM_API void sparsum_embed_options_init(sparsum_embed_options *options, size_t size);

/* The leading singular vectors, A = U S V', by randomized subspace iteration (Halko, Martinsson and Tropp,
 * 2011). The model's factors are the scores U S for the axis `of`, and V for the other. Repeats add up, and
 * an absent cell is 0. A round costs O(rank x entries + rank^2 (rows + columns)), and they go on until S has
 * settled. */
SPARSUM_API sparsum_status sparsum_embed(sparsum_context *context, sparsum_table *table,
                                         const sparsum_embed_options *options, sparsum_model **model,
                                         sparsum_error *error);

/* The same for the rows of a matrix as in sparsum_nmf_on_gpu. `scores` gets U S, and `axes` V. The rank can
 * be at most the number of rows or columns. */
SPARSUM_API sparsum_status sparsum_embed_on_gpu(sparsum_context *context, const sparsum_entries *entries,
                                                const sparsum_embed_options *options, float *scores,
                                                float *axes, sparsum_error *error);

/* Points at the model's `rank` singular values, and at their squares as shares of A's sum of squares. */
SPARSUM_API sparsum_status sparsum_model_spectrum(const sparsum_model *model, int32_t *rank,
                                                  const float **singular_values,
                                                  const float **variance_shares, sparsum_error *error);

/* ---- Neighbours ---- */

typedef enum sparsum_metric {
    SPARSUM_COSINE = 0,  /* a . b / (|a| |b| + shrink) */
    SPARSUM_JACCARD = 1, /* of the sets of non-zero entries: shared / (all + shrink) */
    SPARSUM_DOT = 2,
    SPARSUM_EUCLIDEAN = 3 /* a distance, for the neighbours of dense vectors; an absent cell is 0 */
} sparsum_metric;

typedef struct sparsum_neighbors_options {
    size_t size;
    sparsum_axis of; /* default SPARSUM_COLUMNS */
    int32_t k;       /* default 10 */
    sparsum_metric metric;
    bool center;             /* subtracts from each vector's entries their own mean */
    int32_t min_overlap;     /* the entries that two vectors must share */
    double shrink;           /* added to the denominator */
    const sparsum_text *ids; /* whose neighbours are wanted; NULL: everyone's */
    int32_t id_count;
    const bool *allowed; /* for each vector: whether it can be a neighbour; NULL: all can */
    bool undirected;     /* the vectors are a graph's vertices, each with its edges in both directions */
} sparsum_neighbors_options;

SPARSUM_API void sparsum_neighbors_options_init(sparsum_neighbors_options *options, size_t size);

/* id, neighbor, similarity: the exact k most similar vectors of each, the best first and ties going to
 * the earlier one; only those above 0, and never itself. Time follows the number of products of two
 * entries in one dimension, and memory follows entries + vectors x k. SPARSUM_EUCLIDEAN gives `distance`, the
 * nearest first. */
SPARSUM_API sparsum_status sparsum_neighbors(sparsum_context *context, sparsum_table *table,
                                             const sparsum_neighbors_options *options,
                                             sparsum_result **result, sparsum_error *error);

/* The same among a model's factors. A model without factors gives its own neighbours or item weights; and for
 * the other axis, or with another measure than the plain cosine, its entries are compared. */
SPARSUM_API sparsum_status sparsum_model_neighbors(sparsum_context *context, const sparsum_model *model,
                                                   const sparsum_neighbors_options *options,
                                                   sparsum_result **result, sparsum_error *error);

/* The same among `count` dense vectors that lie row by row on the context's GPU, by SPARSUM_COSINE or
 * SPARSUM_EUCLIDEAN. `neighbors` and `scores` lie there too, and get k places for each vector, with -1 and
 * NaN where it has fewer. The context's device must be "cuda" or "cuda:N". Earlier work on the arrays must
 * have finished, and this work has when it returns. */
SPARSUM_API sparsum_status sparsum_neighbors_on_gpu(sparsum_context *context, const float *vectors,
                                                    int32_t count, int32_t width, sparsum_metric metric,
                                                    int32_t k, int32_t *neighbors, float *scores,
                                                    sparsum_error *error);

typedef struct sparsum_knn_options {
    size_t size;
    sparsum_choice of_rows; /* compare users, not items; by default only if `classic` */
    int32_t k;              /* 0: 100, or 5% of the vectors if `classic` */
    bool implicit; /* the values are no ratings; also taken for a table with a weighting or no values */
    bool classic;  /* the textbook formula, around each user's mean */
    sparsum_metric metric;
    bool center;
    int32_t min_overlap;
    double shrink;      /* negative (default): from the data for the cosine of residuals, otherwise 0 */
    bool keep_outliers; /* as for sparsum_factor */
} sparsum_knn_options;

SPARSUM_API void sparsum_knn_options_init(sparsum_knn_options *options, size_t size);

/* Fits a neighbourhood recommender. Ratings are predicted as
 *
 *   baseline + sum(similarity x residual) / (sum(similarity) + 0.3)
 *
 * over those of the k neighbours that have the rating, where the baseline is mean + b_i + c_j. If
 * `classic`, the baseline is the vector's own mean, nothing is added to the denominator, and neighbours
 * are found when the model is used. If `implicit`, a prediction is the sum of the similarities. */
SPARSUM_API sparsum_status sparsum_knn(sparsum_context *context, sparsum_table *table,
                                       const sparsum_knn_options *options, sparsum_model **model,
                                       sparsum_error *error);

/* ---- Communities ---- */

typedef enum sparsum_effort {
    SPARSUM_EFFORT_DEFAULT = 0,
    SPARSUM_EFFORT_FAST = 1,
    SPARSUM_EFFORT_BEST = 2
} sparsum_effort;

typedef enum sparsum_community_method {
    SPARSUM_METHOD_AUTO = 0, /* Leiden, unless the effort is SPARSUM_EFFORT_FAST */
    SPARSUM_LEIDEN = 1,
    SPARSUM_LOUVAIN = 2
} sparsum_community_method;

typedef enum sparsum_objective {
    SPARSUM_MODULARITY = 0,
    SPARSUM_CPM = 1 /* the constant Potts model: weight inside, less resolution x pairs inside */
} sparsum_objective;

/* One visit to a level of contraction, on a cycle's way down or up. */
typedef struct sparsum_level {
    int32_t cycle; /* from 1 */
    int32_t vertices, sweeps;
    double modularity;
    double seconds; /* of compute, since the call began */
} sparsum_level;

typedef void (*sparsum_level_callback)(void *data, const sparsum_level *level);

typedef struct sparsum_communities_options {
    size_t size;
    sparsum_effort effort;
    sparsum_community_method method;
    sparsum_objective objective;
    int32_t iterations; /* cycles through the levels; 0: by the effort */
    double resolution;  /* default 1; higher gives smaller communities */
    double tolerance;   /* the least gain of a sweep, as a share of all weight; negative: by the effort */
    bool directed;
    bool bipartite; /* rows and columns are different vertices */
    bool drop_loops;
    bool levels; /* adds level_1, level_2, ...: nested parts of the communities, the finest first */
    sparsum_level_callback on_level;
    void *level_data;
    /* A graph is also directed or bipartite where the table's summary says so, unless these override it. */
    bool undirected, unipartite;
    SPARSUM_AFTER_PADDING bool
        confidence; /* adds that column, as for sparsum_cluster; the table cannot be shared */
    bool map;       /* adds x and y, likewise */
} sparsum_communities_options;

#define SPARSUM_LARGEST_COMMUNITIES 5

typedef struct sparsum_partition {
    size_t size;
    int64_t edges;
    double modularity; /* at the options' resolution; at 1 for SPARSUM_CPM */
    int32_t vertices, communities;
    int32_t largest[SPARSUM_LARGEST_COMMUNITIES]; /* their sizes; 0 where there are fewer */
    SPARSUM_AFTER_PADDING int32_t components;     /* connected ones; a vertex without edges is one */
    SPARSUM_AFTER_PADDING bool bipartite; /* by the options, or by what the table says or its shape shows */
} sparsum_partition;

SPARSUM_API void sparsum_communities_options_init(sparsum_communities_options *options, size_t size);
SPARSUM_API void sparsum_partition_init(sparsum_partition *partition, size_t size);

/* id, community, and side ("row" or "column") if bipartite. Communities are connected, and numbered from 0
 * by falling size. The same seed gives the same answer on every device. Repeats add up, and an undirected
 * edge has the larger weight of its two directions. `partition`, unless NULL, gets a summary. */
SPARSUM_API sparsum_status sparsum_communities(sparsum_context *context, sparsum_table *table,
                                               const sparsum_communities_options *options,
                                               sparsum_partition *partition, sparsum_result **result,
                                               sparsum_error *error);

/* ---- Groups, with their confidence, markers and map ---- */

typedef struct sparsum_groups sparsum_groups;

typedef struct sparsum_cluster_options {
    size_t size;
    sparsum_axis of;   /* default SPARSUM_ROWS; for columns the table is transposed, and then weighted */
    int32_t rank;      /* 0: 30, or a quarter of the rows if that is less */
    int32_t k;         /* 0: 50, or 1.2 times the root of the rows if that is less */
    double resolution; /* negative (default): 0.5, or less for vectors along few dimensions */
    bool levels;       /* adds level_1, level_2, ...: nested groups, the coarsest first */
    bool map;          /* adds x and y, by the objective of UMAP (McInnes, Healy and Melville, 2018) */
} sparsum_cluster_options;

typedef struct sparsum_groups_summary {
    int32_t members, count;
    const int32_t *sizes; /* of each group, falling */
    double modularity;
    int32_t levels;
    const int32_t *level_groups;     /* how many each has */
    const double *level_resolutions; /* 0 for those of a graph */
    const char *recipe;              /* of sparsum_cluster, in words */
    int32_t empty_rows;              /* which are one group, with a confidence of 0 */
    bool judged;                     /* without confidence, the rest is 0 */
    bool structure;                  /* the groups are more than noise would give */
    double null_modularity;          /* of the graph rewired, with the same degrees */
    double stability;                /* the mean over the members of */
    const float *stabilities;        /* each group's mean Jaccard index with its match in perturbed reruns */
} sparsum_groups_summary;

typedef struct sparsum_agreement {
    size_t size;
    double ari, nmi; /* the adjusted Rand index; mutual information over the mean entropy */
    int32_t labelled;
} sparsum_agreement;

SPARSUM_API void sparsum_cluster_options_init(sparsum_cluster_options *options, size_t size);
SPARSUM_API void sparsum_agreement_init(sparsum_agreement *scores, size_t size);

/* Groups the rows. Counts get Hellinger weighting and are embedded; then each row is linked to its nearest by
 * cosine, and the groups are that graph's communities. The search for the nearest costs O(rows^2 x rank), and
 * memory follows entries + rows x (rank + k). */
SPARSUM_API sparsum_status sparsum_cluster(sparsum_context *context, sparsum_table *table,
                                           const sparsum_cluster_options *options, sparsum_groups **groups,
                                           sparsum_error *error);

/* What sparsum_communities finds, for the calls below. */
SPARSUM_API sparsum_status sparsum_graph_groups(sparsum_context *context, sparsum_table *table,
                                                const sparsum_communities_options *options,
                                                sparsum_partition *partition, sparsum_groups **groups,
                                                sparsum_error *error);
SPARSUM_API const sparsum_groups_summary *sparsum_groups_get_summary(const sparsum_groups *groups);

/* Of the members; in a bipartite graph, of the rows. */
SPARSUM_API const sparsum_ids *sparsum_groups_ids(const sparsum_groups *groups);

/* id, cluster, confidence, and the columns that the options add; or for a graph those of sparsum_communities.
 */
SPARSUM_API sparsum_status sparsum_groups_members(sparsum_context *context, const sparsum_groups *groups,
                                                  sparsum_result **result, sparsum_error *error);

/* cluster, rank, id, inside, outside: up to ten columns for each group of sparsum_cluster, by how much the
 * share of its rows that have them exceeds that of the other rows. */
SPARSUM_API sparsum_status sparsum_groups_markers(sparsum_context *context, const sparsum_groups *groups,
                                                  sparsum_result **result, sparsum_error *error);

/* One cell, `svg`: the map, with the groups' markers as labels. `names` is a file as for
 * sparsum_result_add_names, or NULL. */
SPARSUM_API sparsum_status sparsum_groups_draw(sparsum_context *context, const sparsum_groups *groups,
                                               const char *names, sparsum_result **result,
                                               sparsum_error *error);

/* `labels` has a number for each of sparsum_groups_ids, below their count; a negative one is none. */
SPARSUM_API sparsum_status sparsum_groups_score(sparsum_context *context, const sparsum_groups *groups,
                                                const int32_t *labels, sparsum_agreement *scores,
                                                sparsum_error *error);

/* Gives such numbers from a file with an id and then a label on each line. In place of the second field,
 * "FILE:FIELD" takes the one with that name or position. */
SPARSUM_API sparsum_status sparsum_read_labels(sparsum_context *context, const char *path,
                                               const sparsum_ids *ids, int32_t *labels, sparsum_error *error);
SPARSUM_API void sparsum_groups_free(sparsum_groups *groups);

/* ---- Formal concepts ----
 *
 * Every entry that is not 0 is a cross. A concept is a set of rows (its extent) and the set of columns that
 * they all have (its intent), where neither can grow. Its support is the number of those rows.
 *
 * A `min_support` of 0 means all. So does a negative one, the default, but then a result that could pass 10
 * million rows or 1 GB is refused, unless another option bounds it. */

typedef enum sparsum_concept_order {
    SPARSUM_CONCEPTS_BY_SUPPORT = 0,
    SPARSUM_CONCEPTS_BY_AREA = 1,     /* the support times the intent's size */
    SPARSUM_CONCEPTS_BY_STABILITY = 2 /* the support less the largest support below it */
} sparsum_concept_order;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields keep their places */
typedef struct sparsum_concepts_options {
    size_t size;
    int32_t min_support; /* under 1, the concept of all columns counts even if no row has them */
    int32_t min_size;    /* of an intent */
    int32_t top;         /* only the first so many; 0: all */
    bool extents;
    bool unsorted; /* in any order, and in memory that doesn't grow with their number; not with `top` */
    /* These leave out a concept without rows. */
    SPARSUM_AFTER_PADDING sparsum_concept_order sort; /* the others add a column of their name */
    int32_t cover; /* up to so many that together cover most crosses; adds `covered`, the share so far */
    bool frequent; /* all itemsets with the support, closed or not */
    bool maximal;  /* only those that lose it with any further column */
} sparsum_concepts_options;

SPARSUM_API void sparsum_concepts_options_init(sparsum_concepts_options *options, size_t size);

/* support, intent, and extent if asked: by falling support, then by the intent's column numbers. Found by
 * Close-by-One (Kuznetsov, 1993), in time that follows their number, which can be exponential. */
SPARSUM_API sparsum_status sparsum_concepts(sparsum_context *context, sparsum_table *table,
                                            const sparsum_concepts_options *options, sparsum_result **result,
                                            sparsum_error *error);
SPARSUM_API sparsum_status sparsum_count_concepts(sparsum_context *context, sparsum_table *table,
                                                  const sparsum_concepts_options *options, int64_t *count,
                                                  sparsum_error *error);

typedef struct sparsum_lattice_options {
    size_t size;
    int32_t min_support;
    bool diagram;      /* the result is one cell, `dot`: the line diagram in Graphviz's language */
    const char *names; /* for the diagram: a file as for sparsum_result_add_names, or NULL */
    int32_t top;       /* only so many of the best concepts, in their own order; 0: all */
    SPARSUM_AFTER_PADDING sparsum_concept_order
        sort; /* what is best; default SPARSUM_CONCEPTS_BY_STABILITY */
} sparsum_lattice_options;

SPARSUM_API void sparsum_lattice_options_init(sparsum_lattice_options *options, size_t size);

/* lower, upper: the intents of each pair of concepts with none in between, in the order of the upper one and
 * then the lower. `concepts`, unless NULL, gets their number. A diagram of over 200 is refused. */
SPARSUM_API sparsum_status sparsum_lattice(sparsum_context *context, sparsum_table *table,
                                           const sparsum_lattice_options *options, int64_t *concepts,
                                           sparsum_result **result, sparsum_error *error);

typedef enum sparsum_rule_order {
    SPARSUM_RULES_BY_CONFIDENCE = 0,
    SPARSUM_RULES_BY_SUPPORT = 1,
    SPARSUM_RULES_BY_LIFT = 2,
    SPARSUM_RULES_BY_LEVERAGE = 3,
    SPARSUM_RULES_BY_CONVICTION = 4
} sparsum_rule_order;

typedef struct sparsum_rules_options {
    size_t size;
    int32_t min_support;
    double min_confidence; /* from 0 (default) to 1 */
    const char *target;    /* the id of the conclusion; or NULL */
    int32_t top;           /* only the first so many; 0: all */
    sparsum_rule_order sort;
    bool minimal;     /* drops a rule if a part of its premise, not empty, is as confident */
    bool significant; /* keeps those that pass Fisher's test at 5% for the whole search */
    bool basis; /* for each pair of the lattice whose lower concept has rows, the rule from the upper intent
                   to what the lower adds (Luxenburger, 1991) */
} sparsum_rules_options;

SPARSUM_API void sparsum_rules_options_init(sparsum_rules_options *options, size_t size);

/* The support that sparsum_rules goes down to. With `top` and none given, it chooses one where the order
 * needs it. */
SPARSUM_API sparsum_status sparsum_rules_support(sparsum_context *context, sparsum_table *table,
                                                 const sparsum_rules_options *options, int32_t *min_support,
                                                 sparsum_error *error);

/* premise, conclusion, support, confidence, lift, leverage, conviction, p_value: each rule from a premise
 * that is not empty to one further column. The conviction of a rule without exception is infinite, and is
 * written as nothing. */
SPARSUM_API sparsum_status sparsum_rules(sparsum_context *context, sparsum_table *table,
                                         const sparsum_rules_options *options, sparsum_result **result,
                                         sparsum_error *error);

typedef struct sparsum_implications_options {
    size_t size;
    int32_t min_support;
} sparsum_implications_options;

SPARSUM_API void sparsum_implications_options_init(sparsum_implications_options *options, size_t size);

/* premise, conclusion, support: the fewest implications from which all that hold follow (Guigues and
 * Duquenne, 1986), by falling support. Found by LinCbO (Janostik, Konecny and Krajca, 2021), which visits
 * every concept. */
SPARSUM_API sparsum_status sparsum_implications(sparsum_context *context, sparsum_table *table,
                                                const sparsum_implications_options *options,
                                                sparsum_result **result, sparsum_error *error);

/* ---- Using a model ---- */

/* user, item, prediction, source: one row for each record of `pairs`, in their order. A user or item
 * that had no entries gets the mean and the known bias, with the source "fallback"; and so does a pair
 * that no neighbour has. */
SPARSUM_API sparsum_status sparsum_predict(sparsum_context *context, const sparsum_model *model,
                                           const sparsum_table *pairs, sparsum_result **result,
                                           sparsum_error *error);

typedef enum sparsum_rank_by {
    /* For a model of ratings, a blend of popularity and the prediction: with factors, ln(1 + the item's
     * entries) + (prediction - mean) / the ratings' range. For an implicit one, the prediction or similarity.
     */
    SPARSUM_RANK_BY_AUTO = 0,
    SPARSUM_RANK_BY_SIMILARITY =
        1,                     /* summed over the user's items, or over the neighbours who have the item */
    SPARSUM_RANK_BY_RATING = 2 /* the prediction before clipping */
} sparsum_rank_by;

typedef struct sparsum_recommend_options {
    size_t size;
    int32_t count;             /* items a user; default 10 */
    const sparsum_text *users; /* NULL: all of the model's, or of the history */
    int32_t user_count;
    sparsum_rank_by rank_by;
    sparsum_table *history;    /* if not NULL, the users are its rows, and all are new to the model */
    const bool *allowed;       /* for each of the model's items; NULL: all are */
    bool keep_seen;            /* always so for a model that was fitted with it, but for a basket */
    const sparsum_text *items; /* if not NULL, the one user is "basket", who has these */
    int32_t item_count;
    bool explain; /* adds `because`: up to three of the user's items, which gave most of the score */
} sparsum_recommend_options;

SPARSUM_API void sparsum_recommend_options_init(sparsum_recommend_options *options, size_t size);

/* user, rank, item, score, source: each user's best unseen items, ties going to the earlier item.
 * The score is what they are ranked by; by similarity, only items that a neighbour speaks for have one. A
 * user who had no entries gets the most popular or trending items, scored by their number of entries, with
 * the source "fallback". Costs O(users x items x rank) in time for a factor model, and never holds users x
 * items scores.
 */
SPARSUM_API sparsum_status sparsum_recommend(sparsum_context *context, const sparsum_model *model,
                                             const sparsum_recommend_options *options,
                                             sparsum_result **result, sparsum_error *error);

typedef struct sparsum_evaluate_options {
    size_t size;
    int32_t count; /* the length of the lists that are judged; default 10 */
    SPARSUM_AFTER_PADDING bool
        keep_seen; /* scores the pairs that the model was fitted to, and lets lists hold seen items */
    SPARSUM_AFTER_PADDING sparsum_rank_by rank_by; /* as for sparsum_recommend */
} sparsum_evaluate_options;

/* A metric that doesn't apply is negative. None applies if every pair is left out. */
typedef struct sparsum_metrics {
    size_t size;
    double rmse, mae;               /* over the test records that are scored, fallbacks included */
    double ndcg, recall, precision; /* averaged over the test's users, unknown ones included */
    double coverage;                /* the share of the model's items that are in some list */
    int32_t unknown_users, unknown_items;
    int64_t seen_pairs; /* test records that the model was fitted to: left out, unless `keep_seen` */
} sparsum_metrics;

SPARSUM_API void sparsum_evaluate_options_init(sparsum_evaluate_options *options, size_t size);
SPARSUM_API void sparsum_metrics_init(sparsum_metrics *metrics, size_t size);

/* model, then each metric as text, empty where it doesn't apply: a row for the model, one for the biases
 * alone, and one for the most popular unseen items; with `keep_seen` also "buy-again", the user's own most
 * frequent. `metrics`, unless NULL, gets the model's row. */
SPARSUM_API sparsum_status sparsum_evaluate(sparsum_context *context, const sparsum_model *model,
                                            sparsum_table *test, const sparsum_evaluate_options *options,
                                            sparsum_metrics *metrics, sparsum_result **result,
                                            sparsum_error *error);

typedef enum sparsum_split_by {
    SPARSUM_BY_AUTO = 0, /* time, where there are times */
    SPARSUM_BY_RANDOM = 1,
    SPARSUM_BY_TIME = 2
} sparsum_split_by;

typedef struct sparsum_split_options {
    size_t size;
    sparsum_split_by by;
    double fraction; /* of the records, for the test; default 0.2 */
} sparsum_split_options;

SPARSUM_API void sparsum_split_options_init(sparsum_split_options *options, size_t size);

/* Makes two new tables, each with only its own ids. The test has the latest records, or those of random
 * pairs. Records of one time, or of one pair, stay together, so the fraction is met as closely as they allow.
 */
SPARSUM_API sparsum_status sparsum_split(sparsum_context *context, const sparsum_table *table,
                                         const sparsum_split_options *options, sparsum_table **train,
                                         sparsum_table **test, sparsum_error *error);

typedef struct sparsum_compare_options {
    size_t size;
    sparsum_split_by by;
    int32_t count;                        /* the length of the lists that are judged; default 10 */
    double fraction;                      /* default 0.2 */
    bool implicit;                        /* the values are no ratings */
    SPARSUM_AFTER_PADDING bool keep_seen; /* as for sparsum_evaluate */
    bool keep_outliers;                   /* as for sparsum_factor */
} sparsum_compare_options;

typedef struct sparsum_comparison {
    size_t size;
    int64_t train_records, test_records;
    int32_t test_users, new_users;
    bool by_time;
    char verdict[512];  /* one line: the best model beside the best baseline */
    int64_t seen_pairs; /* as in sparsum_metrics */
    char winner[32];    /* the row with the best nDCG; empty if the best two are within noise */
} sparsum_comparison;

SPARSUM_API void sparsum_compare_options_init(sparsum_compare_options *options, size_t size);
SPARSUM_API void sparsum_comparison_init(sparsum_comparison *comparison, size_t size);

/* Splits the table, and fits each recommender that suits it. The result is sparsum_evaluate's, with a row for
 * each of them and for each baseline, and with ndcg_low, ndcg_high, rmse_low and rmse_high: 95% intervals
 * from a paired bootstrap over the test's users. `comparison` may be NULL. */
SPARSUM_API sparsum_status sparsum_compare(sparsum_context *context, const sparsum_table *table,
                                           const sparsum_compare_options *options,
                                           sparsum_comparison *comparison, sparsum_result **result,
                                           sparsum_error *error);

/* ---- The best recommender for a table ---- */

typedef enum sparsum_fit_method {
    SPARSUM_FIT_LINEAR = 1,
    SPARSUM_FIT_FILTER = 2,
    SPARSUM_FIT_ALS = 4,
    SPARSUM_FIT_KNN = 8,
    SPARSUM_FIT_TRENDING = 16,
    SPARSUM_FIT_POPULARITY = 32
} sparsum_fit_method;

typedef struct sparsum_candidate {
    const char *method; /* such as "linear"; with `keep_seen` also "buy-again" */
    double ndcg, ndcg_low,
        ndcg_high;  /* by itself, with a 95% interval; negative if no user could be judged */
    double weight;  /* its share of the model, from 0 to 1 */
    double seconds; /* of tuning it */
} sparsum_candidate;

typedef void (*sparsum_candidate_callback)(void *data, const sparsum_candidate *candidate);

typedef struct sparsum_fit_options {
    size_t size;
    int32_t methods; /* a sum of sparsum_fit_method; 0: all that the effort tries */
    sparsum_split_by by;
    sparsum_effort effort;
    int32_t count;                           /* the length of the lists that it tunes for; default 10 */
    sparsum_candidate_callback on_candidate; /* called for each, once all are tuned */
    void *candidate_data;
    bool keep_seen; /* a user's items can come again, in the tuning and in the model's lists */
} sparsum_fit_options;

SPARSUM_API void sparsum_fit_options_init(sparsum_fit_options *options, size_t size);

/* Sets a tenth of the records aside, tunes each method on them, blends those that help, and fits the blend to
 * all:
 *
 *   score_j = lift_j x (sum over the user's items of x_i W_ij) + prior_j
 *
 * W is sparse plus low-rank. The model's properties "chosen" and "verdict" say what it is, and how it stands
 * beside popularity. */
SPARSUM_API sparsum_status sparsum_fit(sparsum_context *context, sparsum_table *table,
                                       const sparsum_fit_options *options, sparsum_model **model,
                                       sparsum_error *error);

typedef struct sparsum_update_options {
    size_t size;
} sparsum_update_options;

SPARSUM_API void sparsum_update_options_init(sparsum_update_options *options, size_t size);

/* Makes a new model from one of sparsum_fit and further events, of any users and items, with no search. The
 * property "weights" says whether W was "kept", as it is for a few events, or "refitted". */
SPARSUM_API sparsum_status sparsum_update(sparsum_context *context, const sparsum_model *model,
                                          sparsum_table *table, const sparsum_update_options *options,
                                          sparsum_model **updated, sparsum_error *error);

/* ---- One page about a table ---- */

typedef enum sparsum_kind {
    SPARSUM_KIND_AUTO = 0,
    SPARSUM_KIND_RATINGS = 1,
    SPARSUM_KIND_EVENTS = 2,
    SPARSUM_KIND_COUNTS = 3,
    SPARSUM_KIND_BASKETS = 4,
    SPARSUM_KIND_GRAPH = 5
} sparsum_kind;

typedef struct sparsum_section {
    const char
        *name; /* "data", "map", "groups", "neighbors", "parts", "recommending", "rules" or "network" */
    double seconds;
    const char *failure; /* NULL if it is on the page */
} sparsum_section;

typedef void (*sparsum_section_callback)(void *data, const sparsum_section *section);

typedef struct sparsum_explore_options {
    size_t size;
    sparsum_kind kind;
    bool show_rows;                 /* of ratings, events or baskets, which are otherwise kept off the page */
    const char *names;              /* a file as for sparsum_result_add_names, or NULL */
    const char *labels;             /* one as for sparsum_read_labels, or NULL */
    const sparsum_text *row_labels; /* in its place, one for each row, which is empty for none; or NULL */
    const char *source;             /* what the page's commands have for DATA and its options; NULL: "DATA" */
    sparsum_section_callback on_section; /* called as each is done */
    void *section_data;
} sparsum_explore_options;

SPARSUM_API void sparsum_explore_options_init(sparsum_explore_options *options, size_t size);

/* The kind that sparsum_explore would take the table for. */
SPARSUM_API sparsum_status sparsum_table_kind(sparsum_context *context, sparsum_table *table,
                                              sparsum_kind *kind, sparsum_error *error);

/* One cell, `html`: a page that needs no server, with the results of the methods that suit the table. A
 * section that fails has the reason in its place, and the call still succeeds. The table cannot be for a
 * single use. */
SPARSUM_API sparsum_status sparsum_explore(sparsum_context *context, sparsum_table *table,
                                           const sparsum_explore_options *options, sparsum_result **result,
                                           sparsum_error *error);

/* ---- Exporting ---- */

typedef struct sparsum_export_options {
    size_t size;
    sparsum_axis of; /* default SPARSUM_COLUMNS */
    bool biases;     /* adds a column `bias` after the factors */
} sparsum_export_options;

SPARSUM_API void sparsum_export_options_init(sparsum_export_options *options, size_t size);

/* id, factor_1, factor_2, ... */
SPARSUM_API sparsum_status sparsum_export(sparsum_context *context, const sparsum_model *model,
                                          const sparsum_export_options *options, sparsum_result **result,
                                          sparsum_error *error);

#ifdef __cplusplus
}
#endif

#endif
