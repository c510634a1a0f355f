/* Writing a result. Threads turn pieces of a batch into text side by side, and write them in order, so
 * formatting overlaps the system's copying and each piece is written from the cache that made it. */
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "base/typed_endings.h"
#include "io/write/encoder.h"
#include "io/write/lines.h"
#include "io/write/output.h"
#include "io/write/typed_file.h"
#include "runtime/options.h"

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
    const sparsum_context *context = job->result->context;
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
    sparsum_context *context = job->result->context;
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
    for (int64_t rows = 1; !typed && rows > 0 && context_ok(context);) {
        if (sparsum_result_next(result, &rows, context->error) == SPARSUM_OK)
            write_batch(&job, rows);
        context_progress(context, "writing", result->fraction);
    }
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
