#include "io/text/chunks.h"

#include "base/memory.h"
#include "io/text/numbers.h"
#include "table/hash_partition.h"

/* A thread's chunks and their records stay in its L2 cache. */
enum { CHUNK_BYTES = 64 << 10, THREAD_CHUNKS = 8, MOST_CHUNKS = 256, PREFETCH_DISTANCE = 8 };
enum { RECORD_ARRAYS = 4, PAGE_BYTES = 4096 };

typedef struct reader {
    source *input;
    const record_format *format;
    sparsum_table *table;
    chunk *chunks;
    int most_chunks;
    int64_t first_record[MOST_CHUNKS];
    unsigned decimal_marks;
    int64_t marked_line;
} reader;

static bool has_text_ids(const sparsum_table *table)
{
    return table->ids[SPARSUM_ROWS]->offsets != NULL;
}

/* Room for the most records that can start in CHUNK_BYTES; pages that stay unused cost nothing. */
static sparsum_status reserve_chunk(const reader *job, chunk *part, sparsum_error *error)
{
    int64_t bytes = smaller(CHUNK_BYTES, part->stop - part->begin);
    int64_t most = bytes / job->format->shortest_record + 2;
    sparsum_status status =
        UNTIL_FAILURE(job->table->records.exact ? records_keep_exact(&part->parsed, error) : SPARSUM_OK,
                      records_reserve(&part->parsed, most, job->format->values, job->format->times, error),
                      memory_reserve(&part->parsed.marks, most, sizeof(line_mark), error));
    if (!has_text_ids(job->table))
        return status;
    for (int axis = 0; axis < 2 && status == SPARSUM_OK; axis++)
        status = memory_reserve(&part->new_ids[axis], most, sizeof(new_id), error);
    return UNTIL_FAILURE(
        status,
        memory_reserve(&part->unescaped, bytes + 4 * (int64_t)SPARSUM_MAX_ID_BYTES + ID_SLACK, 1, error));
}

static sparsum_status cut_window(reader *job, int *count, sparsum_error *error)
{
    const source *input = job->input;
    sparsum_status status = SPARSUM_OK;
    const char *begin = input->begin;
    for (*count = 0; *count < job->most_chunks && begin < input->limit && status == SPARSUM_OK; ++*count) {
        const char *stop = begin + smaller(CHUNK_BYTES, input->limit - begin) - 1;
        while (!is_line_end(*stop))
            stop++;
        chunk *part = &job->chunks[*count];
        part->begin = begin;
        part->stop = after_line_end(stop);
        part->text = (cursor){begin, input->limit, 0};
        part->last_window = input->finished;
        part->parsed.count = part->parsed.mark_count = part->skipped = 0;
        part->line_shift = -1;
        part->new_id_count[SPARSUM_ROWS] = part->new_id_count[SPARSUM_COLUMNS] = 0;
        part->unescaped_bytes = 0;
        part->decimal_marks = job->decimal_marks;
        part->status = SPARSUM_OK;
        status = reserve_chunk(job, part, error);
        begin = part->stop;
    }
    return status;
}

static sparsum_status add_new_ids(sparsum_ids *ids, new_id *list, int32_t count, sparsum_error *error)
{
    sparsum_status status = SPARSUM_OK;
    id_key keys[PREFETCH_DISTANCE];
    for (int32_t at = 0; at < count + PREFETCH_DISTANCE && status == SPARSUM_OK; at++) {
        id_key *key = &keys[at % PREFETCH_DISTANCE];
        if (at >= PREFETCH_DISTANCE)
            status = ids_add_key(ids, key, &list[at - PREFETCH_DISTANCE].number, error);
        if (at < count) {
            *key = id_key_of(list[at].data, list[at].length);
            ids_prefetch_slot(ids, key);
        }
    }
    return status;
}

/* The two axes have their own ids, so a thread can take each. */
static sparsum_status number_new_ids(const reader *job, int count, int threads, sparsum_error *error)
{
    sparsum_error errors[2] = {0};
    PARALLEL_FOR(threads)
    for (int axis = 0; axis < 2; axis++)
        for (int index = 0; index < count && errors[axis].status == SPARSUM_OK; index++)
            add_new_ids(job->table->ids[axis], job->chunks[index].new_ids[axis],
                        job->chunks[index].new_id_count[axis], &errors[axis]);
    error_pass_on(error, &errors[SPARSUM_ROWS], job->input->name, 0);
    return error_pass_on(error, &errors[SPARSUM_COLUMNS], job->input->name, 0);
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
static sparsum_status accept_chunk(reader *job, int index, sparsum_error *error)
{
    const chunk *part = &job->chunks[index];
    source *input = job->input;
    records *all = &job->table->records;
    if (part->status != SPARSUM_OK)
        return error_pass_on(error, &part->error, input->name, input->line + part->error_line);
    if (part->decimal_marks & ~job->decimal_marks & (MARK_POINT | MARK_COMMA))
        job->marked_line = input->line + part->marked_line;
    job->decimal_marks |= part->decimal_marks;
    if (marks_conflict(job->decimal_marks))
        return fail_at(error, input->name, job->marked_line, "%s", marks_conflict(job->decimal_marks));
    sparsum_status status = SPARSUM_OK;
    for (int64_t at = 0; at < part->parsed.mark_count && status == SPARSUM_OK; at++) {
        line_mark mark = part->parsed.marks[at];
        status = records_mark(
            all, (line_mark){all->count + all->dropped + mark.record, input->line + mark.line}, error);
    }
    job->first_record[index] = all->count;
    all->count += part->parsed.count;
    job->table->summary.skipped += part->skipped;
    input->begin = part->text.at;
    input->line += part->text.lines;
    return status;
}

/* Has the system clear the pages for the coming records while other threads parse. Left to the copying, all
 * threads would wait on the same huge page. */
static void touch_pages(const records *all, int array, int64_t coming)
{
    void *const arrays[RECORD_ARRAYS] = {all->numbers[SPARSUM_ROWS], all->numbers[SPARSUM_COLUMNS],
                                         all->values, all->times};
    int64_t size = arrays[array] == all->times ? sizeof(double) : sizeof(int32_t);
    for (int64_t at = all->count * size; arrays[array] && at < (all->count + coming) * size; at += PAGE_BYTES)
        ((volatile char *)arrays[array])[at] = 0;
}

static sparsum_status read_window(reader *job, sparsum_error *error)
{
    records *all = &job->table->records;
    int64_t expected =
        job->input->finished ? 0 : all->count - job->first_record[0]; /* as in the last window */
    int count = 0;
    sparsum_status status = UNTIL_FAILURE(
        records_reserve(all, all->count + expected, job->format->values, job->format->times, error),
        cut_window(job, &count, error));
    if (status != SPARSUM_OK)
        return status;
    int threads = context_threads(job->input->context, count, 1);
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int index = -RECORD_ARRAYS; index < count; index++) {
        if (index < 0)
            touch_pages(all, RECORD_ARRAYS + index, expected);
        else
            job->format->parse(job->format->settings, &job->chunks[index]);
    }

    int accepted = 0;
    while (accepted < count && status == SPARSUM_OK && job->chunks[accepted].begin == job->input->begin)
        status = accept_chunk(job, accepted++, error);
    status = UNTIL_FAILURE(
        status, records_reserve(all, all->count, job->format->values, job->format->times, error),
        has_text_ids(job->table) ? number_new_ids(job, accepted, threads, error) : SPARSUM_OK);
    if (status != SPARSUM_OK)
        return status;
    PARALLEL_FOR(threads)
    for (int index = 0; index < accepted; index++)
        copy_chunk(&job->chunks[index], all, job->first_record[index]);
    return job->format->unnumbered ? SPARSUM_OK : hash_partition_records(job->input->context, job->table);
}

static void free_chunks(const reader *job)
{
    for (int index = 0; job->chunks && index < job->most_chunks; index++) {
        chunk *part = &job->chunks[index];
        records_release(&part->parsed);
        memory_free(part->new_ids[SPARSUM_ROWS]);
        memory_free(part->new_ids[SPARSUM_COLUMNS]);
        memory_free(part->unescaped);
    }
    memory_free(job->chunks);
}

sparsum_status read_chunks(source *input, const record_format *format, sparsum_table *table,
                           sparsum_error *error)
{
    reader job = {.input = input, .format = format, .table = table, .decimal_marks = format->decimal_marks};
    job.most_chunks = THREAD_CHUNKS * context_threads(input->context, MOST_CHUNKS, THREAD_CHUNKS);
    job.chunks = memory_new(job.most_chunks, sizeof(chunk), error);
    sparsum_status status = job.chunks ? SPARSUM_OK : SPARSUM_NO_MEMORY;
    int64_t expected = format->expected_records / (table->partial ? input->context->ranks : 1);
    if (status == SPARSUM_OK)
        status = records_reserve(&table->records, expected, format->values, format->times, error);
    while (status == SPARSUM_OK && !(input->finished && input->begin == input->limit)) {
        status = source_fill(input, (size_t)job.most_chunks * CHUNK_BYTES, error);
        const char *began = input->begin;
        status =
            UNTIL_FAILURE(status, read_window(&job, error),
                          input->begin == began && !input->finished ? source_widen(input, error) : SPARSUM_OK,
                          source_progress(input));
    }
    free_chunks(&job);
    const char *ambiguity = marks_ambiguity(job.decimal_marks, format->semicolons);
    return status == SPARSUM_OK && ambiguity ? fail_at(error, input->name, job.marked_line, "%s", ambiguity)
                                             : status;
}
