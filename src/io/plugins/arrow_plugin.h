/* What the library asks of plugins/arrow, which wraps Arrow C++. All data crosses by Arrow's C interface.
 * Each call that can fail returns false or NULL, and fills the fault. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ArrowSchema;
struct ArrowArray;

typedef struct arrow_fault {
    bool out_of_memory;
    char text[320];
} arrow_fault;

/* A Parquet or Arrow IPC file, as its footer describes it. It holds no descriptor. */
typedef struct arrow_file {
    int32_t width, groups; /* an IPC file is one group of rows */
    const char *const *names;
    const int64_t *rows; /* of each group */
    const char *pandas;  /* its note in JSON, or an empty text */
} arrow_file;

typedef struct arrow_wish {
    int32_t field;
    struct ArrowSchema *type;
    struct ArrowArray *cells;
} arrow_wish;

typedef struct arrow_writer arrow_writer;
typedef bool arrow_sink(void *data, const void *bytes, int64_t count);

typedef struct arrow_plugin {
    arrow_file *(*open)(const char *path, bool parquet, arrow_fault *fault);
    void (*close)(arrow_file *file);

    /* The first `rows` cells in a group of some fields, each as one array whose contents have been checked.
     * Any list comes as a large list, and another nested field as a struct without fields. Threads can call
     * it side by side. */
    bool (*read)(const arrow_file *file, int32_t group, int64_t rows, const arrow_wish *wishes, int32_t count,
                 arrow_fault *fault);
    void (*return_memory)(void);

    /* The first two take over their Arrow struct. */
    arrow_writer *(*start)(bool parquet, struct ArrowSchema *fields, arrow_sink *sink, void *data,
                           arrow_fault *fault);
    bool (*write)(arrow_writer *writer, struct ArrowArray *batch, arrow_fault *fault);
    bool (*finish)(arrow_writer *writer, arrow_fault *fault);
    void (*discard)(arrow_writer *writer);
} arrow_plugin;
