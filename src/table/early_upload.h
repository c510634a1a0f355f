/* Records that a thread copies to the GPU while later ones are read, for the sort that follows. Whatever it
 * has not copied by then, for any reason, the sort copies itself. Every function takes NULL for no upload. */
#pragma once

#include "runtime/context.h"
#include "table/records.h"

typedef struct early_upload early_upload;

/* For records that have room for `room`, and whose arrays stay where they are until it has stopped. Those
 * that were offered must not change any more. NULL if it would not pay. */
early_upload *early_upload_start(sparsum_context *context, const records *all, int64_t room);

/* So many records are complete. */
void early_upload_offer(early_upload *upload, int64_t count);

/* For a reader that is about to ask for so much room. The second also waits for the thread to end. */
void early_upload_stop_beyond(early_upload *upload, int64_t room);
void early_upload_stop(early_upload *upload);

void early_upload_swap_axes(early_upload *upload);

/* After early_upload_stop: fills a GPU's array with all the numbers of an axis, or with the values. */
enum { UPLOADED_VALUES = 2, UPLOADED_ARRAYS };
sparsum_status early_upload_complete(early_upload *upload, sparsum_context *context, const records *all,
                                     int array, void *on_gpu);

/* Leaves NULL. */
void early_upload_free(early_upload **owner);
