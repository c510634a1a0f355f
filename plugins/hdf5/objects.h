/* The groups, datasets and attributes of a file, by libhdf5. */
#pragma once

#include <hdf5.h>
#include <stdio.h>

#include "io/plugins/hdf5_protocol.h"

/* Nothing outside the file can be reached through it. Negative after filling the fault. */
hid_t open_file(const char *path, hdf5_reply *reply);

/* Fills the reply, and returns its bytes, which the caller frees. */
void *answer(hid_t file, const hdf5_request *request, hdf5_reply *reply);
