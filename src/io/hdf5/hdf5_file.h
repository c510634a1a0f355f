/* An HDF5 file, read by copies of the plug-in's program (io/plugins/hdf5_protocol.h). Once the call has
 * failed, each function does nothing, and finds nothing. */
#pragma once

#include <sys/types.h>

#include "io/plugins/hdf5_protocol.h"
#include "runtime/context.h"

enum { MOST_HDF5_READERS = 16 };

typedef struct hdf5_reader {
    pid_t process; /* 0 until it is needed */
    int socket;
} hdf5_reader;

/* Start with the first two. */
typedef struct hdf5_file {
    sparsum_context *context;
    const char *path;
    hdf5_reader readers[MOST_HDF5_READERS];
} hdf5_file;

void hdf5_close(hdf5_file *file);

/* Where something lies in the file. */
typedef hdf5_request hdf5_place;

hdf5_place hdf5_at(const char *path);
hdf5_place hdf5_child(hdf5_place group, const char *name);
hdf5_place hdf5_attribute(hdf5_place owner, const char *name);
hdf5_place hdf5_member(hdf5_place compound, const char *name);

hdf5_reply hdf5_describe(hdf5_file *file, hdf5_place place);

/* Fails with "PLACE " and the rest. */
#define hdf5_fail(file, place, rest, ...)                                                                    \
    same_status(fail_at((file)->context->error, (file)->path, 0, "%s " rest, hdf5_in_words(&(place)).text,   \
                        __VA_ARGS__))
phrase hdf5_in_words(const hdf5_place *place);

/* Each also ends in a zero byte. */
typedef struct text_list {
    int64_t count;
    sparsum_text *at;
    char *bytes;
} text_list;

/* Of a list or a single value; none if it is absent. */
text_list hdf5_texts(hdf5_file *file, hdf5_place place);
text_list hdf5_members(hdf5_file *file, hdf5_place place);
void texts_release(text_list *list);

/* The first of those texts, or an empty one. */
phrase hdf5_word(hdf5_file *file, hdf5_place place);

/* Reads `count` rows from `first` on, with several processes. They must have `width` numbers each. */
sparsum_status hdf5_numbers(hdf5_file *file, hdf5_place place, hdf5_wish type, int64_t first, int64_t count,
                            int64_t width, void *numbers);
