#include "objects.h"

#include <errno.h>
#include <lzf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

enum {
    LZF_FILTER = 32000, /* h5py's */
    BEST_RATIO = 1100,  /* no filter packs bytes tighter than deflate's 1032 to 1 */
    SPARE_BYTES = 1 << 28,
    FREE_CELLS = 1 << 20,  /* that need not be stored */
    PATIENT_SECONDS = 5,   /* of CPU time, after which a damaged file has sent libhdf5 round in a circle */
    SLOWEST_RATE = 1 << 21 /* stored bytes a second */
};

static const char ELSEWHERE[] =
    "lies in another file, and links to other files are not followed; save all in one";

/* A dataset, an attribute or a group. The process is short-lived, so a failure may leave these open. */
typedef struct object {
    hid_t owner, attribute, type, space;
    const hdf5_request *request;
    hdf5_reply *reply;
} object;

static bool refuse(hdf5_reply *reply, const char *cause)
{
    if (!*reply->fault)
        snprintf(reply->fault, sizeof reply->fault, "%s", cause);
    return false;
}

static herr_t note_cause(unsigned depth, const H5E_error2_t *step, void *reply)
{
    (void)depth;
    char cause[sizeof((hdf5_reply *)0)->fault];
    snprintf(cause, sizeof cause, "is damaged or cut short (%s)", step->desc);
    refuse(reply, step->min_num == H5E_NOTREGISTERED && step->maj_num == H5E_LINK ? ELSEWHERE : cause);
    return 0;
}

/* For what a call of libhdf5 has just returned. */
static bool went_well(hid_t outcome, hdf5_reply *reply)
{
    if (outcome < 0)
        H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_cause, reply);
    return outcome >= 0 || refuse(reply, "is damaged or cut short");
}

static void allow_seconds(hsize_t seconds)
{
    setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {(time_t)seconds, 0}}, NULL);
}

/* What a file claims can then take no more than its contents could. The sanitizers need all of the address
 * space. */
static void limit_memory(const char *path)
{
#ifndef SPARSUM_SANITIZE
    struct stat file;
    struct rlimit limit;
    if (stat(path, &file) == 0 && getrlimit(RLIMIT_AS, &limit) == 0 &&
        limit.rlim_cur > SPARE_BYTES + BEST_RATIO * (rlim_t)file.st_size)
        setrlimit(RLIMIT_AS,
                  &(struct rlimit){SPARE_BYTES + BEST_RATIO * (rlim_t)file.st_size, limit.rlim_max});
#endif
    (void)path;
}

/* Its third setting is the size of a chunk, where the writer gave one. */
static size_t undo_lzf(unsigned flags, size_t count, const unsigned *settings, size_t bytes, size_t *room,
                       void **chunk)
{
    for (size_t size = count > 2 && settings[2] ? settings[2] : *room;
         flags & H5Z_FLAG_REVERSE && size > 0 && size <= UINT32_MAX; size *= 2) {
        void *plain = malloc(size);
        unsigned made = plain ? lzf_decompress(*chunk, (unsigned)bytes, plain, (unsigned)size) : 0;
        int cause = errno;
        free(made ? *chunk : plain);
        if (made) {
            *chunk = plain;
            *room = size;
        }
        if (made || cause != E2BIG)
            return made;
    }
    return 0;
}

hid_t open_file(const char *path, hdf5_reply *reply)
{
    static const H5Z_class2_t LZF = {H5Z_CLASS_T_VERS, LZF_FILTER, 0, 1, "lzf", NULL, NULL, undo_lzf};
    allow_seconds(PATIENT_SECONDS);
    limit_memory(path);
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5PLset_loading_state(0);
    H5Zregister(&LZF);
    hid_t file =
        went_well(H5Lunregister(H5L_TYPE_EXTERNAL), reply) ? H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT) : -1;
    went_well(file, reply);
    return file;
}

/* Link by link, as libhdf5 fails for a path whose start is missing. */
static bool exists(hid_t file, const char *path, hdf5_reply *reply)
{
    char start[sizeof((hdf5_request *)0)->path];
    for (size_t end = 1; end <= strlen(path) && strcmp(path, "/") != 0; end++) {
        if (path[end] && path[end] != '/')
            continue;
        snprintf(start, sizeof start, "%.*s", (int)end, path);
        htri_t found = H5Lexists(file, start, H5P_DEFAULT);
        H5L_info_t link;
        if (!went_well(found, reply) || !found ||
            !went_well(H5Lget_info(file, start, &link, H5P_DEFAULT), reply))
            return false;
        if (link.type > H5L_TYPE_SOFT)
            return refuse(reply, ELSEWHERE);
    }
    return true;
}

static hdf5_kind kind_of(hid_t type)
{
    H5T_class_t kind = H5Tget_class(type);
    return kind == H5T_INTEGER || kind == H5T_ENUM ? HDF5_INTEGER
           : kind == H5T_FLOAT                     ? HDF5_FLOAT
           : kind == H5T_STRING                    ? HDF5_TEXT
           : kind == H5T_COMPOUND                  ? HDF5_COMPOUND
                                                   : HDF5_OTHER;
}

static bool check_filters(hid_t settings, hdf5_reply *reply)
{
    for (int at = 0; at < H5Pget_nfilters(settings); at++) {
        char name[32] = "";
        char cause[sizeof reply->fault];
        H5Z_filter_t filter =
            H5Pget_filter2(settings, (unsigned)at, NULL, NULL, NULL, sizeof name, name, NULL);
        snprintf(cause, sizeof cause, "is compressed by the filter %d (%s); save it with gzip, LZF or none",
                 filter, name);
        if (H5Zfilter_avail(filter) <= 0)
            return refuse(reply, cause);
    }
    return true;
}

/* Before the shape is asked for, which would open the sources of a virtual dataset. */
static bool check_storage(object *own)
{
    hid_t settings = H5Dget_create_plist(own->owner);
    if (!went_well(settings, own->reply))
        return false;
    H5D_layout_t layout = H5Pget_layout(settings);
    hsize_t chunk[H5S_MAX_RANK] = {1};
    if (layout == H5D_CHUNKED)
        H5Pget_chunk(settings, H5S_MAX_RANK, chunk);
    own->reply->chunk_rows = chunk[0] ? (int64_t)chunk[0] : 1;
    bool inside = layout != H5D_VIRTUAL && H5Pget_external_count(settings) == 0;
    bool readable = inside ? check_filters(settings, own->reply) : refuse(own->reply, ELSEWHERE);
    H5Pclose(settings);
    return readable;
}

static bool describe_array(hid_t file, object *own)
{
    hdf5_reply *reply = own->reply;
    bool is_attribute = own->attribute > 0;
    if (!is_attribute && !check_storage(own))
        return false;
    own->type = is_attribute ? H5Aget_type(own->attribute) : H5Dget_type(own->owner);
    own->space = is_attribute ? H5Aget_space(own->attribute) : H5Dget_space(own->owner);
    hsize_t shape[H5S_MAX_RANK] = {1, 1};
    hsize_t size = 0;
    if (!went_well(reply->dimensions = H5Sget_simple_extent_dims(own->space, shape, NULL), reply))
        return false;
    H5Fget_filesize(file, &size);
    if ((double)shape[0] * (double)(shape[1] ? shape[1] : 1) > BEST_RATIO * (double)size + FREE_CELLS ||
        shape[1] > INT32_MAX)
        return refuse(reply, "claims a shape that a file of this size cannot hold, so the file is damaged");
    allow_seconds(PATIENT_SECONDS + size / SLOWEST_RATE);
    reply->shape[0] = (int64_t)shape[0];
    reply->shape[1] = (int64_t)shape[1];
    if (*own->request->member) {
        hid_t whole = own->type;
        int member = H5Tget_member_index(whole, own->request->member);
        own->type = member < 0 ? -1 : H5Tget_member_type(whole, (unsigned)member);
        H5Tclose(whole);
    }
    reply->kind = own->type < 0 ? HDF5_ABSENT : reply->dimensions > 2 ? HDF5_OTHER : kind_of(own->type);
    return own->type >= 0;
}

static bool open_object(hid_t file, object *own)
{
    const hdf5_request *request = own->request;
    if (!exists(file, request->path, own->reply) ||
        !went_well(own->owner = H5Oopen(file, request->path, H5P_DEFAULT), own->reply))
        return false;
    if (*request->attribute) {
        htri_t found = H5Aexists(own->owner, request->attribute);
        return went_well(found, own->reply) && found &&
               went_well(own->attribute = H5Aopen(own->owner, request->attribute, H5P_DEFAULT), own->reply) &&
               describe_array(file, own);
    }
    if (H5Iget_type(own->owner) == H5I_DATASET)
        return describe_array(file, own);
    own->reply->kind = HDF5_GROUP;
    return true;
}

static int64_t cells_of(const object *own)
{
    return (own->attribute > 0 ? own->reply->shape[0] : own->request->count) * own->reply->shape[1];
}

/* NULL after a failure. */
static void *read_as(const object *own, hid_t type)
{
    size_t size = H5Tget_size(type);
    hid_t wanted = *own->request->member ? H5Tcreate(H5T_COMPOUND, size) : H5Tcopy(type);
    if (*own->request->member)
        H5Tinsert(wanted, own->request->member, 0, type);
    hsize_t start[2] = {(hsize_t)own->request->first, 0};
    hsize_t shape[2] = {(hsize_t)own->request->count, (hsize_t)own->reply->shape[1]};
    hid_t space = H5Screate_simple(own->reply->dimensions, shape, NULL);
    if (own->attribute <= 0 && own->reply->dimensions > 0)
        H5Sselect_hyperslab(own->space, H5S_SELECT_SET, start, NULL, shape, NULL);
    void *cells = calloc((size_t)cells_of(own) + 1, size);
    bool read = cells ? went_well(own->attribute > 0
                                      ? H5Aread(own->attribute, wanted, cells)
                                      : H5Dread(own->owner, wanted, space, own->space, H5P_DEFAULT, cells),
                                  own->reply)
                      : refuse(own->reply, "claims more bytes than the file or the memory can hold");
    H5Sclose(space);
    H5Tclose(wanted);
    if (!read)
        free(cells);
    return read ? cells : NULL;
}

static void put_texts(const object *own, FILE *texts)
{
    bool spelt = own->reply->kind != HDF5_TEXT;
    bool pointers = !spelt && H5Tis_variable_str(own->type) > 0;
    hid_t type = H5Tcopy(spelt ? H5T_NATIVE_LDOUBLE : own->type);
    size_t size = H5Tget_size(type);
    void *cells = read_as(own, type);
    for (int64_t at = 0; cells && at < cells_of(own); at++) {
        char *pointed = pointers ? ((char **)cells)[at] : NULL;
        if (spelt)
            fprintf(texts, "%.20Lg%c", ((long double *)cells)[at], '\0');
        else if (pointers)
            fprintf(texts, "%s%c", pointed ? pointed : "", '\0');
        else
            fprintf(texts, "%.*s%c", (int)size, (char *)cells + (size_t)at * size, '\0');
        H5free_memory(pointed);
    }
    free(cells);
    H5Tclose(type);
}

static herr_t put_link(hid_t group, const char *name, const H5L_info_t *link, void *texts)
{
    (void)group, (void)link;
    return fprintf(texts, "%s%c", name, '\0') < 0 ? -1 : 0;
}

static void put_members(const object *own, FILE *texts)
{
    if (own->reply->kind == HDF5_GROUP)
        went_well(H5Literate(own->owner, H5_INDEX_NAME, H5_ITER_INC, NULL, put_link, texts), own->reply);
    for (int at = 0; own->reply->kind == HDF5_COMPOUND && at < H5Tget_nmembers(own->type); at++) {
        char *name = H5Tget_member_name(own->type, (unsigned)at);
        put_link(0, name, NULL, texts);
        H5free_memory(name);
    }
}

static void *read_wish(const object *own)
{
    hdf5_wish wish = own->request->wish;
    if (wish >= WISH_INT32) {
        hid_t type = wish == WISH_INT32   ? H5T_NATIVE_INT32
                     : wish == WISH_INT64 ? H5T_NATIVE_INT64
                                          : H5T_NATIVE_FLOAT;
        void *cells = read_as(own, type);
        own->reply->bytes = cells ? cells_of(own) * (int64_t)H5Tget_size(type) : 0;
        return cells;
    }
    char *bytes = NULL;
    size_t count = 0;
    FILE *texts = open_memstream(&bytes, &count);
    if (texts)
        (wish == WISH_MEMBERS ? put_members : put_texts)(own, texts);
    if (!texts || ferror(texts) || fclose(texts) != 0)
        refuse(own->reply, "claims more bytes than the file or the memory can hold");
    own->reply->bytes = bytes ? (int64_t)count : 0;
    return bytes;
}

void *answer(hid_t file, const hdf5_request *request, hdf5_reply *reply)
{
    allow_seconds(PATIENT_SECONDS);
    object own = {.request = request, .reply = reply};
    void *bytes = open_object(file, &own) && request->wish != WISH_DESCRIPTION ? read_wish(&own) : NULL;
    const hid_t opened[] = {own.space, own.type, own.attribute, own.owner};
    for (size_t at = 0; at < sizeof opened / sizeof *opened; at++)
        if (opened[at] > 0)
            H5Idec_ref(opened[at]);
    return bytes;
}
