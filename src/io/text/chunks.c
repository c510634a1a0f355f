#include "io/text/chunks.h"

#include "base/memory.h"
#include "base/system.h"
#include "dist/placement.h"
#include "io/text/numbers.h"
#include "table/early_upload.h"
#include "table/ranks/hash_partition.h"

/* A thread's chunks and their records stay in its L2 cache. */
enum { CHUNK_BYTES = 64 << 10, THREAD_CHUNKS = 8, MOST_CHUNKS = 256, RECORD_BYTES = 20 };

typedef struct reader {
    sparsum_context *context;
    source *input;
    const record_format *format;
    sparsum_table *table;
    chunk *chunks;
    int most_chunks;
    int64_t first_record[MOST_CHUNKS];
    marks_found *marks;
} reader;

static bool has_text_ids(const sparsum_table *table)
{
    return table->ids[SPARSUM_ROWS]->offsets != NULL;
}

static sparsum_status reserve_records(const reader *job, records *all, int64_t count)
{
    return records_reserve(all, count, job->format->values, job->format->times, job->context->error);
}

/* Room for the most records that can start in CHUNK_BYTES; pages that stay unused cost nothing. */
static void reserve_chunk(const reader *job, chunk *part)
{
    sparsum_error *error = job->context->error;
    int64_t bytes = smaller(CHUNK_BYTES, part->stop - part->begin);
    int64_t most = bytes / job->format->shortest_record + 2;
    if (job->table->records.exact)
        records_keep_exact(&part->parsed, error);
    int64_t lazy = bytes == CHUNK_BYTES ? LAZY_BYTES : 0;
    reserve_records(job, &part->parsed, larger(most, lazy / (int64_t)sizeof(int32_t)));
    memory_reserve(&part->parsed.marks, most, sizeof(line_mark), error);
    if (!has_text_ids(job->table))
        return;
    for (int axis = 0; axis < 2; axis++)
        memory_reserve(&part->new_ids[axis], most, sizeof(new_id), error);
    memory_reserve(&part->unescaped, larger(bytes + 4 * (int64_t)SPARSUM_MAX_ID_BYTES + ID_SLACK, lazy), 1,
                   error);
}

/* Returns the number of chunks. */
static int cut_window(const reader *job)
{
    const source *input = job->input;
    int count = 0;
    for (const char *begin = input->begin; count < job->most_chunks && begin < input->limit; count++) {
        const char *stop = begin + smaller(CHUNK_BYTES, input->limit - begin) - 1;
        while (!is_line_end(*stop))
            stop++;
        chunk *part = &job->chunks[count];
        part->ids = job->table->ids;
        part->begin = begin;
        part->stop = after_line_end(stop);
        part->text =
            (cursor){begin, input->limit, 0, !input->finished || input->file.raw.end < input->file.raw.size};
        part->last_window = input->finished;
        part->parsed.count = part->parsed.mark_count = part->skipped = 0;
        part->line_shift = -1;
        part->new_id_count[SPARSUM_ROWS] = part->new_id_count[SPARSUM_COLUMNS] = 0;
        part->unescaped_bytes = 0;
        part->decimal_marks = job->marks->kinds;
        error_clear(&part->error);
        reserve_chunk(job, part);
        begin = part->stop;
    }
    return count;
}

/* The two axes have their own ids, so a thread can take each. */
static void number_new_ids(const reader *job, int count, int threads)
{
    sparsum_error errors[2] = {0};
    PARALLEL_FOR(threads)
    for (int axis = 0; axis < 2; axis++)
        for (const chunk *part = job->chunks; part < job->chunks + count; part++)
            ids_add_all(job->table->ids[axis], part->new_ids[axis], part->new_id_count[axis], &errors[axis]);
    for (int axis = 0; axis < 2; axis++)
        error_pass_on(job->context->error, &errors[axis], job->input->name, 0);
}

static void copy_chunk(const chunk *part, records *all, int64_t first)
{
    size_t count = (size_t)part->parsed.count;
    for (int axis = 0; axis < 2; axis++) {
        const int32_t *from = part->parsed.numbers[axis];
        int32_t *to = all->numbers[axis] + first;
        if (part->new_id_count[axis] == 0)
            memcpy(to, from, count * sizeof *to);
        else
            for (size_t at = 0; at < count; at++)
                to[at] = from[at] >= 0 ? from[at] : part->new_ids[axis][-1 - from[at]].number;
    }
    if (all->values)
        memcpy(all->values + first, part->parsed.values, count * sizeof(float));
    if (all->times)
        memcpy(all->times + first, part->parsed.times, count * sizeof(double));
    if (all->exact)
        memcpy(all->exact + first, part->parsed.exact, count * sizeof *all->exact);
}

/* Moves the source past the chunk, and gives its records their place and lines. */
static sparsum_status accept_chunk(reader *job, int index)
{
    const chunk *part = &job->chunks[index];
    source *input = job->input;
    records *all = &job->table->records;
    if (part->error.status != SPARSUM_OK)
        return error_pass_on(job->context->error, &part->error, input->name, input->line + part->error_line);
    marks_join(job->marks, (marks_found){part->decimal_marks, input->line + part->marked_line});
    if (marks_conflict(job->marks->kinds))
        return source_fail(input, job->marks->line, "%s", marks_conflict(job->marks->kinds));
    for (int64_t at = 0; at < part->parsed.mark_count; at++) {
        line_mark mark = part->parsed.marks[at];
        records_mark(all,
                     (line_mark){all->count + all->dropped + mark.record,
                                 line_in_part(input->part, input->line + mark.line)},
                     job->context->error);
    }
    job->first_record[index] = all->count;
    all->count += part->parsed.count;
    job->table->summary.skipped += part->skipped;
    input->begin = part->text.at;
    input->line += part->text.lines;
    return context_status(job->context);
}

static void read_window(reader *job)
{
    sparsum_context *context = job->context;
    records *all = &job->table->records;
    /* As many as in the last window. */
    int64_t expected = job->input->finished ? 0 : all->count - job->first_record[0];
    reserve_records(job, all, all->count + expected);
    int count = cut_window(job);
    if (!context_ok(context))
        return;
    int threads = context_threads(context, count, 1);
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int index = -RECORD_ARRAYS - 1; index < count; index++) {
        if (index < -RECORD_ARRAYS) /* so many catch up with the reading, and take less time than a window */
            early_upload_send(job->table->early, context, all, 5 * expected / 2);
        else if (index < 0)
            records_touch_pages(all, RECORD_ARRAYS + index, expected);
        else
            job->format->parse(job->format->settings, &job->chunks[index]);
    }

    int accepted = 0;
    while (accepted < count && context_ok(context) && job->chunks[accepted].begin == job->input->begin)
        accept_chunk(job, accepted++);
    if (reserve_records(job, all, all->count) == SPARSUM_OK && has_text_ids(job->table))
        number_new_ids(job, accepted, threads);
    if (!context_ok(context))
        return;
    PARALLEL_FOR(threads)
    for (int index = 0; index < accepted; index++)
        copy_chunk(&job->chunks[index], all, job->first_record[index]);
    if (!job->format->unnumbered)
        hash_partition_records(context, job->table);
}

void chunk_reader_release(chunk_reader *kept)
{
    for (int index = 0; kept->chunks && index < kept->most_chunks; index++) {
        chunk *part = &kept->chunks[index];
        records_release(&part->parsed);
        memory_free(part->new_ids[SPARSUM_ROWS]);
        memory_free(part->new_ids[SPARSUM_COLUMNS]);
        memory_free(part->unescaped);
    }
    memory_free(kept->chunks);
}

/* Growing a large array stops all threads, so it gets room for the rest at once, as far as the bytes so far
 * show that. Pages that stay unused cost nothing, and without the room it grows as before. Returns the room,
 * or 0. */
static int64_t reserve_for_rest(const reader *job, int64_t records_read, int64_t bytes_read)
{
    const source *input = job->input;
    if (!source_can_seek(input) || job->table->partial || bytes_read <= 0)
        return 0;
    double rest =
        (double)(input->file.raw.end - source_offset(input)) / (double)bytes_read * (double)records_read;
    records *all = &job->table->records;
    if (RECORD_BYTES * rest >= (double)system_available_memory() / 4)
        return 0;
    int64_t room = all->count + (int64_t)(1.05 * rest);
    reserve_records(job, all, room);
    return room;
}

sparsum_status read_chunks(chunk_reader *kept, sparsum_table *table)
{
    source *input = kept->input;
    sparsum_context *context = input->context;
    if (!kept->chunks) {
        kept->most_chunks = THREAD_CHUNKS * context_threads(context, MOST_CHUNKS, THREAD_CHUNKS);
        kept->chunks = memory_new(kept->most_chunks, sizeof(chunk), context->error);
    }
    reader job = {
        context,     input, kept->format, table, kept->chunks, kept->most_chunks, {table->records.count},
        &kept->marks};
    reserve_records(&job, &table->records, 0);
    int64_t room = 0;
    for (int64_t window = 0; context_ok(context) && !(input->finished && input->begin == input->limit);
         window++) {
        source_fill(input, (size_t)job.most_chunks * CHUNK_BYTES);
        const char *began = input->begin;
        read_window(&job);
        if (window == 1)
            room = reserve_for_rest(&job, table->records.count - job.first_record[0], input->begin - began);
        if (room > 0 && kept->format->is_for_gpu && !table->early && device_is_open(context)) {
            table->early = early_upload_new(context, &table->records, room);
            room = 0;
        }
        if (input->begin == began && !input->finished)
            source_widen(input);
        source_progress(input);
    }
    return context_status(context);
}
