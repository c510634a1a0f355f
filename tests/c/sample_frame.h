/* A small Arrow stream of two equal batches:
 *
 *   user (int64)   item (a dictionary of text)   rating (double)
 *   2^53 + 1       tea                           4.5
 *   null           jam                           1
 *   7              jam                           2
 *
 * Its arrays start at an offset. */
#pragma once

#include <stdbool.h>

#include "io/plugins/arrow_structs.h"

typedef struct sample_frame {
    arrow_stream stream;
    int batches_given;
    int unreleased; /* of the stream, its schema and its batches */
    bool fails;     /* in place of the second batch */
} sample_frame;

arrow_stream *sample_frame_stream(sample_frame *frame, bool fails);
