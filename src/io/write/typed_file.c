#include "io/write/typed_file.h"

#include "base/memory.h"
#include "base/portable.h"
#include "io/plugins/plugins.h"
#include "io/write/typed_column.h"

enum { SLICE_ROWS = 1 << 16 };

typedef struct typed_writer {
    sparsum_result *result;
    output *file;
    const arrow_plugin *plugin;
    arrow_writer *writer;
    arrow_fault fault;
    typed_column *columns;
    arrow_schema **types;
    arrow_array **arrays;
} typed_writer;

static bool put_bytes(void *file, const void *bytes, int64_t count)
{
    return output_write(file, bytes, (size_t)count) == SPARSUM_OK;
}

static void refuse(const typed_writer *job)
{
    error_set(job->result->context->error, job->fault.out_of_memory ? SPARSUM_NO_MEMORY : SPARSUM_IO_FAILED,
              job->file->name, 0, "cannot write it: %s", job->fault.text);
}

static void start(typed_writer *job, bool parquet)
{
    int32_t width = job->result->width;
    for (int32_t at = 0; at < width; at++) {
        typed_array *array = typed_column_start(&job->columns[at], job->result, at);
        job->types[at] = &array->type;
        job->arrays[at] = &array->cells;
    }
    arrow_schema fields = {"+s", "", .n_children = width, job->types, .release = keep_schema};
    if (context_ok(job->result->context) &&
        !(job->writer = job->plugin->start(parquet, &fields, put_bytes, job->file, &job->fault)))
        refuse(job);
}

static void write_slice(typed_writer *job, int64_t first, int64_t rows)
{
    sparsum_context *context = job->result->context;
    for (int32_t at = 0; at < job->result->width; at++)
        typed_column_fill(&job->columns[at], first, rows, context->error);
    arrow_array batch = {rows,        .n_buffers = 1,       job->result->width, (const void *[]){NULL},
                         job->arrays, .release = keep_array};
    if (context_check(context) == SPARSUM_OK && !job->plugin->write(job->writer, &batch, &job->fault))
        refuse(job);
    job->result->written.rows += rows;
}

void write_typed(sparsum_result *result, output *file, bool parquet)
{
    sparsum_context *context = result->context;
    typed_writer job = {result, file, .plugin = load_arrow(file->name, context->error)};
    job.columns = memory_new(result->width, sizeof *job.columns, context->error);
    job.types = memory_new(result->width, sizeof(arrow_schema *), context->error);
    job.arrays = memory_new(result->width, sizeof(arrow_array *), context->error);
    for (int64_t rows = 1; job.arrays && rows > 0 && context_goes_on(context, "writing", result->fraction);) {
        if (sparsum_result_next(result, &rows, context->error) == SPARSUM_OK && !job.writer)
            start(&job, parquet);
        for (int64_t first = 0; first < rows && context_ok(context); first += SLICE_ROWS)
            write_slice(&job, first, smaller(SLICE_ROWS, rows - first));
    }
    if (job.writer && context_ok(context) && !job.plugin->finish(job.writer, &job.fault))
        refuse(&job);
    if (job.writer)
        job.plugin->discard(job.writer);
    for (int32_t at = 0; job.columns && at < result->width; at++)
        typed_column_release(&job.columns[at]);
    memory_free(job.columns);
    memory_free((const void *)job.types);
    memory_free((const void *)job.arrays);
}
