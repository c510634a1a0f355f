#include "io/text/read_records.h"

#include "dist/apart.h"
#include "dist/communicator.h"
#include "io/text/numbers.h"
#include "table/ranks/slices.h"

/* A slice's records stay in the cache until they are sent. */
enum { THREAD_BYTES = 2 << 20, MOST_THREADS = 16 };

typedef struct slice_report {
    int64_t lines;
    marks_found marks; /* with a line from 1 in the slice */
    bool faulty;
} slice_report;

typedef struct sliced_file {
    source *input;
    chunk_reader *reader;
    slice_exchange exchange;
    int64_t begin, slice_bytes;
    int64_t line;      /* at which the round begins */
    marks_found marks; /* before the round */
} sliced_file;

static int64_t start_of_slice(const sliced_file *job, int64_t slice)
{
    return slice == 0 ? job->begin : source_next_line(job->input, job->begin + slice * job->slice_bytes);
}

static slice_report read_slice(sliced_file *job, int64_t slice)
{
    source *input = job->input;
    rank_place place;
    apart_begin(input->context, &place);
    job->reader->marks = (marks_found){job->marks.kinds, 0};
    if (source_seek(input, start_of_slice(job, slice), start_of_slice(job, slice + 1), 1) == SPARSUM_OK)
        read_chunks(job->reader, &job->exchange.own);
    slice_report report = {input->line - 1, job->reader->marks,
                           context_status(input->context) == SPARSUM_BAD_DATA};
    if (report.faulty)
        error_clear(input->context->error);
    apart_end(&place);
    return report;
}

/* False, with the table as it was, if a slice has a fault. */
static bool read_round(sliced_file *job, int64_t first_slice)
{
    sparsum_context *context = job->input->context;
    slice_report reports[SPARSUM_MAX_PROCESSES] = {0};
    reports[context->rank] = read_slice(job, first_slice + context->rank);
    if (comm_allgather(context, reports, sizeof *reports) != SPARSUM_OK)
        return false;
    records *own = &job->exchange.own.records;
    marks_found marks = job->marks;
    int64_t line = job->line;
    for (int32_t rank = 0; rank < context->ranks; line += reports[rank++].lines) {
        const slice_report *report = &reports[rank];
        marks_join(&marks, (marks_found){report->marks.kinds, line + report->marks.line - 1});
        if (report->faulty || marks_conflict(marks.kinds))
            return false;
        for (int64_t at = 0; rank == context->rank && at < own->mark_count; at++)
            own->marks[at].line += line - 1;
    }
    job->marks = marks;
    job->line = line;
    const record_format *format = job->reader->format;
    if (format->may_stay)
        slices_keep(&job->exchange);
    else
        slices_share(&job->exchange, format->values, format->times);
    return context_ok(context);
}

/* Leaves the source at what is still to be read. */
static void read_slices(chunk_reader *reader, sparsum_table *table)
{
    source *input = reader->input;
    sparsum_context *context = input->context;
    sliced_file job = {input, reader, .begin = source_offset(input), .line = input->line,
                       .marks = reader->marks};
    int64_t threads = smaller(context->threads, MOST_THREADS);
    if (comm_allreduce(context, ON_HOST, &threads, 1, MIN_INT64) != SPARSUM_OK)
        return;
    int64_t size = input->file.raw.size;
    int64_t rounds = reader->format->may_stay
                         ? size > job.begin
                         : divide_up(size - job.begin, THREAD_BYTES * threads * context->ranks);
    int64_t slices = rounds * context->ranks;
    job.slice_bytes = divide_up(size - job.begin, larger(slices, 1));
    slices_open(context, table, &job.exchange);
    int64_t done = 0;
    while (done < slices && context_ok(context) && read_round(&job, done))
        done += context->ranks;
    slices_close(&job.exchange);
    reader->marks = job.marks;
    source_seek(input, start_of_slice(&job, done), size, job.line);
}

sparsum_status read_records(source *input, const record_format *format, sparsum_table *table)
{
    sparsum_context *context = input->context;
    chunk_reader reader = {input, format, .marks.kinds = format->decimal_marks};
    records_reserve(&table->records, format->expected_records / (table->partial ? context->ranks : 1),
                    format->values, format->times, context->error);
    uint64_t stamp = source_can_seek(input) && !format->unnumbered
                         ? stamp_file((uint64_t)source_offset(input), &input->file.raw.opened)
                         : 0;
    if (ranks_can_slice(context, table, stamp))
        read_slices(&reader, table);
    read_chunks(&reader, table);
    chunk_reader_release(&reader);
    const char *ambiguity = marks_ambiguity(reader.marks.kinds, format->semicolons);
    if (ambiguity)
        source_fail(input, reader.marks.line, "%s", ambiguity);
    return context_status(context);
}
