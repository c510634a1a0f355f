#include "sample_frame.h"

#include <errno.h>
#include <stddef.h>

static const int64_t USERS[] = {0, (1LL << 53) + 1, 0, 7};
static const uint8_t KNOWN_USERS[] = {0xb};
static const int8_t ITEMS[] = {0, 1, 0, 0};
static const int32_t ITEM_OFFSETS[] = {0, 3, 6};
static const char ITEM_BYTES[6] = {'j', 'a', 'm', 't', 'e', 'a'};
static const double RATINGS[] = {0, 4.5, 1, 2};

static void release_schema(arrow_schema *schema)
{
    ((sample_frame *)schema->private_data)->unreleased--;
    schema->release = NULL;
}

static void release_array(arrow_array *array)
{
    ((sample_frame *)array->private_data)->unreleased--;
    array->release = NULL;
}

static void release_stream(arrow_stream *stream)
{
    ((sample_frame *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

static int get_schema(arrow_stream *stream, arrow_schema *out)
{
    static arrow_schema words = {.format = "u"};
    static arrow_schema fields[] = {{.format = "l", .name = "user"},
                                    {.format = "c", .name = "item", .dictionary = &words},
                                    {.format = "g", .name = "rating"}};
    static arrow_schema *children[] = {&fields[0], &fields[1], &fields[2]};
    sample_frame *frame = stream->private_data;
    frame->unreleased++;
    *out = (arrow_schema){"+s", .n_children = 3, .children = children, .release = release_schema,
                          .private_data = frame};
    return 0;
}

static int get_next(arrow_stream *stream, arrow_array *out)
{
    static const void *buffers[][3] = {
        {KNOWN_USERS, USERS}, {NULL, ITEMS}, {NULL, RATINGS}, {NULL, ITEM_OFFSETS, ITEM_BYTES}};
    static arrow_array words = {2, .n_buffers = 3, .buffers = buffers[3]};
    static arrow_array fields[] = {{3, -1, 1, 2, .buffers = buffers[0]},
                                   {3, 0, 1, 2, .buffers = buffers[1], .dictionary = &words},
                                   {3, 0, 1, 2, .buffers = buffers[2]}};
    static arrow_array *children[] = {&fields[0], &fields[1], &fields[2]};
    sample_frame *frame = stream->private_data;
    if (frame->fails && frame->batches_given == 1)
        return EIO;
    *out = (arrow_array){3, .n_children = 3, .children = children, .private_data = frame};
    out->release = frame->batches_given++ < 2 ? release_array : NULL;
    frame->unreleased += out->release != NULL;
    return 0;
}

static const char *get_last_error(arrow_stream *stream)
{
    (void)stream;
    return "the disk is gone";
}

arrow_stream *sample_frame_stream(sample_frame *frame, bool fails)
{
    *frame = (sample_frame){
        {get_schema, get_next, get_last_error, release_stream, frame}, .unreleased = 1, .fails = fails};
    return &frame->stream;
}
