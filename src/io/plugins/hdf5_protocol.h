/* What the library asks of plugins/hdf5, a program that has one file open. libhdf5 is not thread-safe, and a
 * damaged file can crash it. In processes of their own, several copies read side by side, and a crash becomes
 * an error.
 *
 * A request goes over a socket, and a reply comes back, followed by its `bytes`. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum hdf5_wish {
    WISH_DESCRIPTION,
    WISH_MEMBERS, /* of a group or a compound type, as texts */
    WISH_TEXTS,   /* each with a zero byte after it; numbers are spelt */
    WISH_INT32,
    WISH_INT64,
    WISH_FLOAT32
} hdf5_wish;

typedef struct hdf5_request {
    hdf5_wish wish;
    int64_t first, count; /* along the first dimension of a dataset; an attribute is read whole */
    char path[1024];
    char attribute[32]; /* of that object, or empty */
    char member[256];   /* of its compound type, or empty */
} hdf5_request;

typedef enum hdf5_kind {
    HDF5_ABSENT,
    HDF5_GROUP,
    HDF5_COMPOUND,
    HDF5_TEXT,
    HDF5_INTEGER, /* or a boolean */
    HDF5_FLOAT,
    HDF5_OTHER
} hdf5_kind;

typedef struct hdf5_reply {
    hdf5_kind kind;
    int32_t dimensions;
    int64_t shape[2];   /* 1 where it has no such dimension */
    int64_t chunk_rows; /* 1 if it has no chunks */
    int64_t bytes;
    char fault[320]; /* empty unless the request has failed */
} hdf5_reply;

enum { HDF5_SOCKET = 3 };
