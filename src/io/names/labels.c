#include "io/names/labels.h"

#include <stdio.h>

#include "base/digits.h"
#include "base/file_field.h"
#include "io/names/catalogue.h"
#include "table/ids/near_miss.h"

typedef struct label_reader {
    catalogue file;
    int32_t field;
    sparsum_ids *words;
    int32_t *labels;
    int64_t labelled;
} label_reader;

static void seek_line(catalogue *file, int32_t line)
{
    dialect_seek(&file->text, line, &file->input);
}

/* The first line names the fields, whether or not it looks like a header. R leaves the ids' field out of it.
 */
static int32_t find_field(catalogue *file, const char *wanted)
{
    const sample *top = &file->text.lines;
    int32_t header = (int32_t)larger(file->text.header, 0);
    int32_t unnamed = top->count > header + 1 && top->lines[header + 1].width == top->lines[header].width + 1;
    phrase names = {""};
    for (int32_t at = 0, used = 0; at < sample_width(top, header); at++) {
        if (text_spells(sample_field(top, header, at), wanted))
            return at + unnamed;
        if (used < (int)sizeof names.text)
            used += snprintf(names.text + used, sizeof names.text - (size_t)used, "%s%s", at ? ", " : "",
                             phrase_quoted(sample_field(top, header, at)).text);
    }
    int64_t position = text_to_count(text_of(wanted));
    if (position < 1 || position > file->width + unnamed)
        source_fail(&file->input, 0, "there is no field %s; the first line has %s",
                    phrase_quoted(text_of(wanted)).text, names.text);
    return (int32_t)smaller(position - 1, INT32_MAX);
}

static void take_label(label_reader *job, int32_t member)
{
    wide_line *line = &job->file.line;
    if (separator_is_spaces(&line->between) && line->filled > job->file.width) {
        wide_line_fail(line, "this line has more fields than the others; put tabs or commas between them");
        return;
    }
    sparsum_text word = wide_line_text(line, job->field);
    int32_t label = -1;
    if (word.length > 0 && !text_equals(word, text_of("NA")) && !text_spells(word, "nan"))
        ids_add(job->words, word, &label, line->input->context->error);
    if (label < 0)
        return;
    if (job->labels[member] >= 0 && job->labels[member] != label)
        wide_line_fail(line, "this id has had another label before; give each id one");
    job->labelled += job->labels[member] < 0;
    job->labels[member] = label;
}

static bool counts_from_1(const sparsum_ids *ids)
{
    char digits[DIGITS_ROOM];
    sparsum_text last = {digits, (size_t)(digits_of_integer(digits, ids->count) - digits)};
    return sparsum_ids_find(ids, text_of("1")) == 0 && sparsum_ids_find(ids, last) == ids->count - 1;
}

static void read_by_id(label_reader *job)
{
    catalogue *file = &job->file;
    unknown_ids missed = {0};
    sparsum_context *context = file->input.context;
    seek_line(file, (int32_t)larger(file->text.header, 0));
    while (wide_line_take(&file->line, false)) {
        int32_t member = catalogue_item(file, file->id_at);
        sparsum_text id = catalogue_id(file, file->id_at);
        if (member >= 0)
            take_label(job, member);
        else if (text_equals(id, text_of("0")) && counts_from_1(file->items) && !context->exact_ids)
            wide_line_fail(&file->line, "these ids count from 0, and the data's from 1; add 1 to them");
        else
            unknown_ids_add(&missed, id, file->line.number, context->error);
    }
    unknown_ids_check(context, &missed, file->items, SPARSUM_ROWS, file->input.name);
    unknown_ids_release(&missed);
}

/* A line for each id in turn, maybe after a header: with no id, or with the start of it, as barcodes lose
 * their suffix. */
static void read_in_order(label_reader *job)
{
    catalogue *file = &job->file;
    int64_t lines = 0;
    for (seek_line(file, 0); wide_line_take(&file->line, false);)
        lines++;
    int64_t header = lines - file->items->count;
    if (header != 0 && header != 1)
        return;
    bool has_ids = job->field > 0 && !counts_from_1(file->items);
    seek_line(file, (int32_t)header);
    for (int32_t member = 0; wide_line_take(&file->line, false); member++) {
        sparsum_id_buffer buffer;
        sparsum_text whole = sparsum_ids_get(file->items, member, &buffer);
        sparsum_text start = has_ids ? catalogue_id(file, 0) : whole;
        if (start.length == 0 || start.length > whole.length ||
            memcmp(start.data, whole.data, start.length) != 0) {
            job->labelled = 0;
            return;
        }
        take_label(job, member);
    }
}

static void read_labels(label_reader *job, const char *field)
{
    catalogue *file = &job->file;
    bool any_line = file->text.lines.count > 0;
    job->field = field && any_line ? find_field(file, field) : file->width > 1 ? file->id_at + 1 : 0;
    if (any_line && file->matches > 0 && file->width > 1)
        read_by_id(job);
    else if (any_line)
        read_in_order(job);
    sparsum_id_buffer buffer;
    bool only_other_ids = file->width == 1 && job->words && job->words->count == file->items->count;
    if (job->labelled == 0 || only_other_ids)
        source_fail(&file->input, 0,
                    "no line has an id of the data, such as %s, and a label; each needs both, or else there "
                    "must be a line for each id in turn. FILE:FIELD picks the label's field",
                    phrase_quoted(sparsum_ids_get(file->items, 0, &buffer)).text);
}

sparsum_ids *labels_read(sparsum_context *context, const char *path, const sparsum_ids *ids, int32_t *labels)
{
    char file[PATH_MAX];
    const char *field = split_field(path, file);
    memset(labels, -1, (size_t)ids->count * sizeof *labels);
    label_reader job = {.labels = labels};
    ids_new(&job.words, context->error);
    if (catalogue_open(context, file, field, ids, &job.file) == SPARSUM_OK)
        read_labels(&job, field);
    catalogue_close(&job.file);
    return job.words;
}

sparsum_status sparsum_read_labels(sparsum_context *context, const char *path, const sparsum_ids *ids,
                                   int32_t *labels, sparsum_error *error)
{
    if (!context || !path || !ids || !labels)
        return fail_null(error);
    call own = call_begin(context, PHASE_READ, error);
    ids_free(labels_read(context, path, ids, labels));
    return call_end(own);
}
