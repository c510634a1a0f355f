/* Writing a result. Threads turn pieces of a batch into text side by side, and write them in order, so
 * formatting overlaps the system's copying and each piece is written from the cache that made it. A GPU
 * computes the next batch meanwhile. */
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/typed_endings.h"
#include "io/write/encoder.h"
#include "io/write/lines.h"
#include "io/write/output.h"
#include "io/write/typed_file.h"
#include "runtime/limits.h"
#include "runtime/options.h"
#include "runtime/threads/background.h"

/* Room for the longest lines; usual ones fill a fifth of it. */
enum { PIECE_BYTES = 2 << 20 };

static const sparsum_write_options DEFAULTS = {.size = sizeof DEFAULTS};

void sparsum_write_options_init(sparsum_write_options *options, size_t size)
{
    sized_copy_out(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct writer {
    sparsum_result *result;
    output file;
    line_format format;
    char *buffers; /* a piece for each thread */
    compression kind;
    encoder *encoders; /* likewise */
    bool has_header;

    /* For writing a copy of a batch beside the next. The file then has this context, and the format these
     * columns. */
    sparsum_context aside;
    sparsum_column *copies;
    background thread;
    int64_t rows;
} writer;

static void write_encoded(writer *job, sparsum_text piece)
{
    if (piece.data)
        output_write(&job->file, piece.data, piece.length);
    else
        error_set(job->file.context->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory while compressing %s",
                  job->file.name);
}

static void write_pieces(writer *job, int64_t rows, int64_t piece_rows, int64_t piece_bytes, int threads)
{
    int64_t guarded = 0;
    const sparsum_context *context = job->file.context;
    PARALLEL_FOR(threads, ordered schedule(static, 1) reduction(+ : guarded))
    for (int64_t begin = 0; begin < rows; begin += piece_rows) {
        char *buffer = job->buffers + omp_get_thread_num() * piece_bytes;
        sparsum_text piece = {buffer, 0};
        if (!context_cancelled(context)) {
            const char *end =
                lines_put_rows(&job->format, begin, smaller(begin + piece_rows, rows), buffer, &guarded);
            piece =
                encode(&job->encoders[omp_get_thread_num()], (sparsum_text){buffer, (size_t)(end - buffer)});
        }
#pragma omp ordered
        if (!context_cancelled(context))
            write_encoded(job, piece);
    }
    job->result->written.rows += rows;
    job->result->written.guarded_fields += guarded;
}

static void write_batch(writer *job, int64_t rows)
{
    sparsum_context *context = job->file.context;
    if (!job->has_header && lines_prepare(&job->format, context->error) != SPARSUM_OK)
        return;
    int64_t longest = lines_longest(&job->format, rows);
    int64_t piece_rows = larger(1, smaller(PIECE_BYTES / longest, rows));
    int threads = context_threads(context, rows, piece_rows);
    for (int thread = 0; thread < threads; thread++)
        encoder_reserve(&job->encoders[thread], job->kind, piece_rows * longest, context->error);
    if (memory_reserve(&job->buffers, threads * piece_rows * longest, 1, context->error) != SPARSUM_OK ||
        !context_ok(context))
        return;
    if (job->format.style == SPARSUM_STYLE_ALIGNED)
        lines_measure(&job->format, rows, job->buffers);
    if (!job->has_header) {
        const char *end = lines_put_header(&job->format, job->buffers);
        write_encoded(job, encode(job->encoders, (sparsum_text){job->buffers, (size_t)(end - job->buffers)}));
        job->has_header = true;
    }
    if (context_ok(context))
        write_pieces(job, rows, piece_rows, piece_rows * longest, threads);
}

/* A write to a pipe may have to be cancelled, and texts and sets are not copied. */
static bool writes_aside(const writer *job, int64_t rows)
{
    const sparsum_result *result = job->result;
    bool pays = result->context->space == ON_GPU && result->fraction < 1 && !job->file.in_place &&
                rows * result->width >= runtime_limits().large_step;
    for (const sparsum_column *column = result->columns; column < result->columns + result->width; column++)
        pays &= column->stride == 1 && (column->type == SPARSUM_INT32 || column->type == SPARSUM_FLOAT32 ||
                                        column->type == SPARSUM_ID);
    return pays;
}

static void write_copy(void *data)
{
    writer *job = data;
    write_batch(job, job->rows);
}

static void start_aside(writer *job, int64_t rows)
{
    const sparsum_result *result = job->result;
    sparsum_context *context = result->context;
    job->copies = job->copies ? job->copies : memory_new(result->width, sizeof *job->copies, context->error);
    for (int32_t index = 0; index < result->width && context_ok(context); index++) {
        void *values = (void *)job->copies[index].values;
        if (memory_reserve(&values, rows, sizeof(int32_t), context->error) == SPARSUM_OK)
            context_copy(context, values, result->columns[index].values, rows * (int64_t)sizeof(int32_t));
        job->copies[index] = result->columns[index];
        job->copies[index].values = values;
    }
    if (!context_ok(context))
        return;
    /* Some cores stay free for the thread that feeds the GPU. */
    job->file.context = context_beside(context, context->threads * 3 / 4, &job->aside);
    job->format.columns = job->copies;
    job->rows = rows;
    background_start(&job->thread, true, write_copy, job);
}

static void await_aside(writer *job)
{
    background_wait(&job->thread);
    if (job->file.context == &job->aside && context_ok(job->result->context))
        *job->result->context->error = *job->aside.error;
    job->file.context = job->result->context;
    job->format.columns = job->result->columns;
}

static void write_batches(writer *job)
{
    sparsum_context *context = job->result->context;
    for (int64_t rows = 1; rows > 0 && context_ok(context);) {
        sparsum_result_next(job->result, &rows, context->error);
        await_aside(job);
        if (context_ok(context) && writes_aside(job, rows))
            start_aside(job, rows);
        else if (context_ok(context))
            write_batch(job, rows);
        context_progress(context, "writing", job->result->fraction);
    }
    await_aside(job);
    for (int32_t index = 0; job->copies && index < job->result->width; index++)
        memory_free(job->copies[index].values);
    memory_free(job->copies);
}

static sparsum_style style_for(const char *path, int descriptor)
{
    if (text_ends_with(uncompressed_name(path), ".csv"))
        return SPARSUM_STYLE_SPREADSHEET;
    return isatty(descriptor) ? SPARSUM_STYLE_ALIGNED : SPARSUM_STYLE_TSV;
}

sparsum_status sparsum_result_write(sparsum_result *result, const char *path,
                                    const sparsum_write_options *options, sparsum_error *error)
{
    if (!result || !path)
        return fail_null(error);
    sparsum_context *context = result->context;
    call own = call_begin(context, PHASE_WRITE, error);
    sparsum_write_options chosen = DEFAULTS;
    sized_copy_in(&chosen, sizeof chosen, options, context->error);
    if ((unsigned)chosen.style > SPARSUM_STYLE_CSV)
        error_set(context->error, SPARSUM_BAD_ARGUMENT, NULL, 0, "there is no style numbered %d",
                  (int)chosen.style);
    writer job = {result, .format = {chosen.style, context->isa, result->columns, .width = result->width},
                  .kind = compression_of_name(path)};
    job.encoders = memory_new(context->threads, sizeof *job.encoders, context->error);
    if (output_open(context, path, &job.file) == SPARSUM_OK && chosen.style == SPARSUM_STYLE_AUTO)
        job.format.style = style_for(path, job.file.descriptor);
    bool typed = chosen.style == SPARSUM_STYLE_AUTO && names_typed_file(path);
    if (typed && context_ok(context))
        write_typed(result, &job.file, names_parquet(path));
    if (!typed)
        write_batches(&job);
    sparsum_status status;
    if (context_ok(context) && chosen.on_written &&
        (status = chosen.on_written(chosen.written_data, error)) != SPARSUM_OK) {
        *context->error = error ? *error : (sparsum_error){0};
        context->error->status = status;
    }
    output_close(&job.file);
    lines_release(&job.format);
    for (int thread = 0; job.encoders && thread < context->threads; thread++)
        encoder_release(&job.encoders[thread]);
    memory_free(job.encoders);
    memory_free(job.buffers);
    return call_end(own);
}
