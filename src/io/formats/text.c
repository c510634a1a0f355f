/* The format `text`: a document a line, or a file, as the counts of its words. A word is a run of letters,
 * marks and digits, folded by Unicode's NFKC_Casefold. Each spelling is folded once. */
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "base/memory.h"
#include "io/formats/readers.h"

enum { PROGRESS_LINES = 1 << 12 };

typedef struct word_use {
    int64_t record; /* its last, plus 1 */
    int32_t documents;
} word_use;

typedef struct word_counter {
    sparsum_error *error;
    sparsum_table *table;
    sparsum_ids *spellings, *words;
    int32_t *word_of; /* each spelling's, or -1 if nothing is left of it */
    word_use *uses;
    int32_t documents;    /* before the current one */
    int64_t first_record; /* of that one */
} word_counter;

/* Soft hyphens and joiners stand inside words, and folding removes them. */
static bool is_in_word(utf8proc_int32_t point)
{
    if (point < 0x80)
        return is_digit((char)point) || is_letter((char)point);
    utf8proc_category_t kind = utf8proc_category(point);
    return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_NL) ||
           (kind == UTF8PROC_CATEGORY_CF && point != 0x200b);
}

static int32_t add_spelling(word_counter *job, const id_key *key)
{
    int32_t spelling = -1;
    if (ids_add_key(job->spellings, key, &spelling, job->error) != SPARSUM_OK ||
        memory_reserve(&job->word_of, spelling + 1LL, sizeof *job->word_of, job->error) != SPARSUM_OK)
        return -1;
    utf8proc_uint8_t *folded = NULL;
    utf8proc_ssize_t length = utf8proc_map((const utf8proc_uint8_t *)key->data, key->length, &folded,
                                           UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT |
                                               UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    job->word_of[spelling] = -1;
    if (length < 0)
        error_set(job->error, SPARSUM_NO_MEMORY, NULL, 0, "out of memory while folding words");
    else if (length > 0)
        ids_add(job->words, (sparsum_text){(const char *)folded, (size_t)length}, &job->word_of[spelling],
                job->error);
    free(folded);
    return memory_reserve(&job->uses, job->words->count, sizeof *job->uses, job->error) == SPARSUM_OK
               ? spelling
               : -1;
}

static void count_word(word_counter *job, sparsum_text spelt)
{
    records *all = &job->table->records;
    id_key key = id_key_of(spelt.data, spelt.length);
    int32_t spelling = ids_find_key(job->spellings, &key);
    spelling = spelling >= 0 ? spelling : add_spelling(job, &key);
    if (spelling < 0 || job->word_of[spelling] < 0)
        return;
    word_use *use = &job->uses[job->word_of[spelling]];
    if (use->record <= job->first_record) {
        all->numbers[SPARSUM_ROWS][all->count] = job->documents;
        all->numbers[SPARSUM_COLUMNS][all->count] = job->word_of[spelling];
        all->values[all->count] = 0;
        *use = (word_use){++all->count, use->documents + 1};
    }
    all->values[use->record - 1]++;
}

static void count_line(word_counter *job, const source *input, sparsum_text line)
{
    records *all = &job->table->records;
    records_reserve(all, all->count + (int64_t)line.length / 2 + 1, true, false, job->error);
    for (size_t at = 0, begin = 0; at <= line.length && job->error->status == SPARSUM_OK;) {
        utf8proc_int32_t point = (uint8_t)line.data[at]; /* at last the line's end */
        utf8proc_ssize_t bytes = point < 0x80
                                     ? 1
                                     : utf8proc_iterate((const utf8proc_uint8_t *)line.data + at,
                                                        (utf8proc_ssize_t)(line.length - at), &point);
        if (bytes < 0 || point == 0)
            source_fail(input, input->line - 1, "this is not UTF-8 text; save it as that");
        else if (at - begin > SPARSUM_MAX_ID_BYTES)
            source_fail(input, input->line - 1,
                        "a word is over the limit of 4,096 bytes; put spaces between words");
        else if (!is_in_word(point)) {
            if (at > begin)
                count_word(job, (sparsum_text){line.data + begin, at - begin});
            begin = at + (size_t)bytes;
        }
        at += (size_t)bytes;
    }
}

static void end_document(word_counter *job)
{
    job->first_record = job->table->records.count;
    if (++job->documents == INT32_MAX)
        error_set(job->error, SPARSUM_BAD_DATA, job->table->name, 0,
                  "there can be at most 2^31 - 2 documents");
}

static void read_lines(word_counter *job, source *input)
{
    for (sparsum_text line; source_take_line(input, &line); end_document(job)) {
        count_line(job, input, line);
        if (input->line % PROGRESS_LINES == 0)
            source_progress(input);
    }
    ids_new_range(1, job->documents, &job->table->ids[SPARSUM_ROWS], job->error);
}

/* A document's id is its path, within its folder. */
static void read_files(word_counter *job, sparsum_context *context, const part_list *parts)
{
    ids_new(&job->table->ids[SPARSUM_ROWS], job->error);
    for (int32_t row; job->documents < parts->count &&
                      context_goes_on(context, "reading", job->documents / (double)parts->count);
         end_document(job)) {
        const char *path = parts->paths[job->documents];
        source input;
        source_open(context, path, &input);
        for (sparsum_text line; source_take_line(&input, &line);)
            count_line(job, &input, line);
        source_close(&input);
        ids_add(job->table->ids[SPARSUM_ROWS], text_of(path + parts->folder_bytes), &row, job->error);
    }
}

static void keep_words(const word_counter *job, const sparsum_read_options *options)
{
    records *all = &job->table->records;
    sparsum_ids **kept = &job->table->ids[SPARSUM_COLUMNS];
    ids_new(kept, job->error);
    int32_t *numbers = memory_new(job->words->count, sizeof *numbers, job->error);
    for (int32_t word = 0; numbers && word < job->words->count; word++) {
        int32_t documents = job->uses[word].documents;
        numbers[word] = -1;
        if (documents >= options->min_count &&
            (options->max_share < 0 || documents / (double)job->documents <= options->max_share))
            ids_add(*kept, ids_text(job->words, word), &numbers[word], job->error);
    }
    int64_t count = 0;
    for (int64_t at = 0; numbers && at < all->count; at++) {
        records_copy(all, at, all, count);
        all->numbers[SPARSUM_COLUMNS][count] = numbers[all->numbers[SPARSUM_COLUMNS][at]];
        count += all->numbers[SPARSUM_COLUMNS][count] >= 0;
    }
    all->count = count;
    memory_free(numbers);
    if (count == 0)
        error_set(job->error, SPARSUM_BAD_DATA, job->table->name, 0, "%s",
                  job->words->count ? "no word is left by " OPT(min_count) " and " OPT(max_share)
                                    : "there is no data: it has no words");
    else
        snprintf(job->table->layout, sizeof job->table->layout,
                 "a document a %s; %.32s of %.32s words are kept", job->table->parts.count ? "file" : "line",
                 phrase_count((*kept)->count).text, phrase_count(job->words->count).text);
}

static void read_text(source *input, const sparsum_read_options *options, sparsum_table *table)
{
    word_counter job = {input->context->error, .table = table};
    table->values_are = CALLED_AMOUNTS;
    ids_new(&job.spellings, job.error);
    ids_new(&job.words, job.error);
    if (input->parts)
        read_files(&job, input->context, input->parts);
    else
        read_lines(&job, input);
    if (context_ok(input->context))
        keep_words(&job, options);
    ids_free(job.spellings);
    ids_free(job.words);
    memory_free(job.word_of);
    memory_free(job.uses);
}

const file_format format_text = {"text", read_text, TAKES_WORD_LIMITS | TAKES_PARTS, .kinds = IDS_DIFFER};
