/* Saving a model. Among ranks, rank 0 writes it, and takes the others' history a piece at a time. */
#include "io/model/save.h"

#include "base/memory.h"
#include "dist/communicator.h"
#include "io/model/model_file.h"
#include "io/write/head_start.h"
#include "runtime/limits.h"

enum { COMMON_ARRAYS = 6, PIECE_BYTES = 32 << 20 };

typedef struct contents {
    named_array *arrays;
    int32_t count;
    int32_t ranges[2][2];
    int64_t bytes;
    int64_t *offsets;      /* of the history, over all ranks */
    checked_bytes *shares; /* for each array: of each rank's part, or of the whole on rank 0 */
} contents;

static void list_vector(contents *file, const char *name, element_type type, int64_t length, const void *data)
{
    file->arrays[file->count++] = (named_array){name, {type, length, VECTOR}, data, false};
}

static void list_arrays(const sparsum_model *model, contents *file)
{
    const csr *history = &model->history;
    list_vector(file, HISTORY_OFFSETS, ELEMENT_I64, (int64_t)history->rows + 1, file->offsets);
    list_vector(file, HISTORY_COLUMNS, ELEMENT_I32, model->summary.entries, history->indices);
    file->arrays[file->count - 1].partial = history->others.exist;
    for (int axis = 0; axis < 2; axis++) {
        const sparsum_ids *ids = model->ids[axis];
        if (ids->offsets) {
            list_vector(file, ID_NAMES[axis].offsets, ELEMENT_I64, (int64_t)ids->count + 1, ids->offsets);
            list_vector(file, ID_NAMES[axis].bytes, ELEMENT_U8, ids->offsets[ids->count], ids->bytes);
        } else {
            file->ranges[axis][0] = ids->first_number;
            file->ranges[axis][1] = ids->count;
            list_vector(file, ID_NAMES[axis].range, ELEMENT_I32, 2, file->ranges[axis]);
        }
    }
    /* A loaded model also has the arrays above among its own. */
    for (int32_t index = 0, common = file->count; index < model->array_count; index++) {
        bool listed = false;
        for (int32_t other = 0; other < common; other++)
            listed |= strcmp(file->arrays[other].name, model->arrays[index].name) == 0;
        if (!listed)
            file->arrays[file->count++] = model->arrays[index];
    }
    /* The widest elements come first, so that every array is aligned with no gap before it. */
    for (int32_t index = 1; index < file->count; index++)
        for (named_array *array = &file->arrays[index];
             array > file->arrays && element_size(array[-1].shape.type) < element_size(array->shape.type);
             array--) {
            named_array narrower = array[-1];
            array[-1] = *array;
            *array = narrower;
        }
}

static bool set_text(json_t *object, const char *prefix, const char *name, const char *value)
{
    char key[LONGEST_KEY];
    snprintf(key, sizeof key, "%s%s", prefix, name);
    return json_object_set_new(object, key, json_string(value)) == 0;
}

static json_t *describe_array(const named_array *array, json_int_t offset)
{
    json_int_t length = array->shape.length;
    json_t *shape = array->shape.width == VECTOR ? json_pack("[I]", length)
                                                 : json_pack("[II]", length, (json_int_t)array->shape.width);
    return json_pack("{s:s, s:o, s:[II]}", "dtype", ELEMENT_NAMES[array->shape.type], "shape", shape,
                     "data_offsets", offset, offset + shape_bytes(array->shape));
}

/* NULL when memory runs out. */
static char *make_header(const sparsum_context *context, const sparsum_model *model, contents *file)
{
    char version[16];
    snprintf(version, sizeof version, "%d", MODEL_VERSION);
    json_t *header = json_pack("{s:{s:s, s:s, s:s}}", METADATA_KEY, "format", "sparsum", "version", version,
                               "kind", model->summary.kind);
    json_t *metadata = json_object_get(header, METADATA_KEY);
    bool whole = metadata != NULL;
    for (int axis = 0; axis < 2 && whole; axis++)
        whole = set_text(metadata, "", ID_NAMES[axis].type, model->ids[axis]->offsets ? "text" : "range") &&
                (!*model->ids[axis]->type ||
                 set_text(metadata, ID_TYPE_PREFIX, ID_NAMES[axis].type, model->ids[axis]->type));
    for (int32_t index = 0; index < model->property_count && whole; index++)
        whole =
            set_text(metadata, OPTION_PREFIX, model->properties[index].name, model->properties[index].value);
    for (int32_t index = 0; index < file->count && whole; index++) {
        const named_array *array = &file->arrays[index];
        json_t *description = describe_array(array, file->bytes);
        const checked_bytes *shares = file->shares + (int64_t)index * context->ranks;
        whole = json_object_set_new(header, array->name, description) == 0 &&
                set_text(metadata, CHECKSUM_PREFIX, array->name,
                         checksum_of_array(description, shares, context->ranks).text);
        file->bytes += shape_bytes(array->shape);
    }
    checksum sum;
    whole = whole && checksum_of_metadata(metadata, &sum) && set_text(metadata, "", "crc32", sum.text);
    /* Not json_dumps, which can lose a key when memory runs out. */
    size_t length = whole ? json_dumpb(header, NULL, 0, JSON_COMPACT) : 0;
    char *text = length ? memory_new(1, length + 1, NULL) : NULL;
    if (text && json_dumpb(header, text, length, JSON_COMPACT) != length) {
        memory_free(text);
        text = NULL;
    }
    json_decref(header);
    return text;
}

static uint64_t padded_length(const char *header)
{
    return (strlen(header) + 7) / 8 * 8;
}

/* The history's columns, which are most of a model that was fitted to many entries. */
static file_part largest_part(const contents *file, const char *header)
{
    const named_array *array = file->arrays;
    int64_t offset = LENGTH_BYTES + (int64_t)padded_length(header);
    for (; strcmp(array->name, HISTORY_COLUMNS) != 0; array++)
        offset += shape_bytes(array->shape);
    return (file_part){array->data, offset, shape_bytes(array->shape)};
}

static void write_header(output *to, const char *header)
{
    size_t length = strlen(header);
    uint64_t padded = padded_length(header);
    output_write(to, &padded, LENGTH_BYTES);
    output_write(to, header, length);
    output_write(to, "        ", padded - length);
}

/* Every rank has counted its own entries before each row. */
static void join_offsets(sparsum_context *context, const csr *history, contents *file)
{
    int64_t count = history->rows + 1LL;
    file->offsets = history->others.exist
                        ? memory_copy(history->offsets, (size_t)count * sizeof(int64_t), context->error)
                        : memory_share(history->offsets);
    if (history->others.exist)
        comm_allreduce(context, ON_HOST, file->offsets, count, SUM_INT64);
}

static sparsum_status check_arrays(sparsum_context *context, const sparsum_model *model, contents *file)
{
    file->shares = memory_new((int64_t)file->count * context->ranks, sizeof *file->shares, context->error);
    for (int32_t index = 0; index < file->count && context_ok(context); index++) {
        const named_array *array = &file->arrays[index];
        checked_bytes *shares = file->shares + (int64_t)index * context->ranks;
        int64_t bytes = array->partial ? model->history.entries * (int64_t)element_size(array->shape.type)
                                       : shape_bytes(array->shape);
        if (array->partial || context->rank == 0)
            shares[context->rank] = check_bytes(context, array->data, bytes);
        comm_allgather(context, shares, sizeof *shares);
    }
    return context_status(context);
}

typedef struct writer {
    sparsum_context *context;
    output to;
    char *inbox;
    int64_t written, bytes;
} writer;

/* `data` is this rank's part of the array. */
static void write_share(writer *job, int32_t owner, const char *data, int64_t bytes)
{
    sparsum_context *context = job->context;
    for (int64_t at = 0; at < bytes && context_ok(context); at += PIECE_BYTES) {
        size_t piece = (size_t)smaller(PIECE_BYTES, bytes - at);
        sparsum_parcel sent[SPARSUM_MAX_PROCESSES] = {0};
        sparsum_parcel received[SPARSUM_MAX_PROCESSES] = {0};
        if (context->rank == owner)
            sent[0] = (sparsum_parcel){(char *)data + at, piece};
        if (context->rank == 0)
            received[owner] = (sparsum_parcel){job->inbox, piece};
        comm_alltoall(context, sent, received);
        if (context->rank == 0)
            output_write(&job->to, owner ? job->inbox : data + at, piece);
        job->written += (int64_t)piece;
        context_progress(context, "saving", (double)job->written / (double)job->bytes);
    }
}

static sparsum_status write_contents(sparsum_context *context, const sparsum_model *model, contents *file,
                                     const char *path)
{
    char *header = make_header(context, model, file);
    if (!header)
        return fail(context->error, SPARSUM_NO_MEMORY, "out of memory while saving %s", path);
    writer job = {.context = context, .to.descriptor = -1, .bytes = file->bytes};
    file_part largest = largest_part(file, header);
    bool resumes = head_start_take(context, model->head_start, path, largest, &job.to);
    job.written = resumes ? largest.bytes : 0;
    if (context->rank == 0) {
        if (model->history.others.exist)
            job.inbox = memory_new(PIECE_BYTES, 1, context->error);
        if (!resumes)
            output_open(context, path, &job.to);
        job.to.durable = true;
        write_header(&job.to, header);
    }
    const checked_bytes *share = file->shares;
    for (int32_t index = 0; index < file->count; index++)
        for (int32_t owner = 0; owner < context->ranks; owner++, share++)
            if (resumes && strcmp(file->arrays[index].name, HISTORY_COLUMNS) == 0)
                output_skip(&job.to, share->bytes);
            else
                write_share(&job, owner, file->arrays[index].data, share->bytes);
    comm_require_same(context, (uint64_t)job.written); /* so the old file stays if any rank has failed */
    output_close(&job.to);
    memory_free(job.inbox);
    memory_free(header);
    return context_status(context);
}

/* Checksums have a fixed width, so the header's length is known before they are. */
void model_begin_saving(sparsum_context *context, sparsum_model *model, const char *path)
{
    if (!path || !context_ok(context) || context->ranks > 1 ||
        model->summary.entries < runtime_limits().large_step)
        return;
    int32_t arrays = model->array_count + COMMON_ARRAYS;
    contents file = {.arrays = memory_new(arrays, sizeof(named_array), context->error),
                     .shares = memory_new(arrays, sizeof(checked_bytes), context->error)};
    if (context_ok(context))
        list_arrays(model, &file);
    char *header = context_ok(context) ? make_header(context, model, &file) : NULL;
    if (header) {
        model->head_start = head_start_new(path, largest_part(&file, header), context->error);
        model->end_head_start = head_start_free;
    }
    memory_free(header);
    memory_free(file.arrays);
    memory_free(file.shares);
}

sparsum_status sparsum_model_save(sparsum_context *context, const sparsum_model *model, const char *path,
                                  sparsum_error *error)
{
    if (!context || !model || !path)
        return fail_null(error);
    call own = comm_call_begin(context, PHASE_WRITE, error);
    error = context->error;
    contents file = {.arrays = memory_new(model->array_count + COMMON_ARRAYS, sizeof(named_array), error)};
    if (model->history.others.exist && context->ranks == 1)
        error_set(error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "this model's history is shared out among the ranks; save it with their contexts");
    join_offsets(context, &model->history, &file);
    if (context_ok(context)) {
        list_arrays(model, &file);
        UNTIL_FAILURE(check_arrays(context, model, &file), write_contents(context, model, &file, path));
    }
    memory_free(file.arrays);
    memory_free(file.offsets);
    memory_free(file.shares);
    return comm_call_end(own);
}
