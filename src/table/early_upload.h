/* Records that go to the GPU while later ones are read, for the sort that follows. Whatever has not gone by
 * then, for any reason, the sort copies itself. Every function takes NULL for no upload. */
#pragma once

#include "runtime/context.h"
#include "table/records.h"

typedef struct early_upload early_upload;

/* Takes room for so many records on the GPU. NULL unless that is at hand, and will sort them. */
early_upload *early_upload_new(sparsum_context *context, const records *all, int64_t room);

/* Copies up to `most` further records, which must not change any more. It can run on any thread, while the
 * context's own leaves the GPU alone. */
void early_upload_send(early_upload *upload, const sparsum_context *context, const records *all,
                       int64_t most);

void early_upload_swap_axes(early_upload *upload);

/* Fills a GPU's array with all the numbers of an axis, or with the values. */
enum { UPLOADED_VALUES = 2, UPLOADED_ARRAYS };
sparsum_status early_upload_complete(const early_upload *upload, sparsum_context *context, const records *all,
                                     int array, void *on_gpu);

/* Leaves NULL. */
void early_upload_free(early_upload **owner);
