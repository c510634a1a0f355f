#include "io/hdf5/annotations.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "table/ids/ids.h"

/* Takes both over. A code that names no category is a missing value. */
static text_list decode(text_list codes, text_list categories)
{
    for (int64_t at = 0; at < codes.count; at++) {
        int64_t code = text_to_count(codes.at[at]);
        codes.at[at] = code >= 0 && code < categories.count ? categories.at[code] : text_of("");
    }
    text_list decoded = {codes.count, codes.at, categories.bytes};
    memory_free(codes.bytes);
    memory_free(categories.at);
    return decoded;
}

/* A list, or a group of `values` and a `mask`. */
static text_list read_nullable(hdf5_file *file, hdf5_place place)
{
    if (hdf5_describe(file, place).kind != HDF5_GROUP)
        return hdf5_texts(file, place);
    text_list values = hdf5_texts(file, hdf5_child(place, "values"));
    text_list mask = hdf5_texts(file, hdf5_child(place, "mask"));
    for (int64_t at = 0; at < values.count && at < mask.count; at++)
        values.at[at] = text_spells(mask.at[at], "0") ? values.at[at] : text_of("");
    texts_release(&mask);
    return values;
}

text_list read_annotation(hdf5_file *file, const char *frame, const char *field)
{
    bool compound = hdf5_describe(file, hdf5_at(frame)).kind == HDF5_COMPOUND;
    hdf5_place own = compound ? hdf5_member(hdf5_at(frame), field) : hdf5_child(hdf5_at(frame), field);
    hdf5_kind kind = hdf5_describe(file, own).kind;
    char old_name[sizeof own.member + sizeof "_categories"];
    snprintf(old_name, sizeof old_name, "%s_categories", field);
    hdf5_place categories = kind == HDF5_GROUP ? hdf5_child(own, "categories")
                            : compound         ? hdf5_child(hdf5_at("uns"), old_name)
                                       : hdf5_child(hdf5_child(hdf5_at(frame), "__categories"), field);
    if ((kind != HDF5_GROUP && kind != HDF5_INTEGER) || hdf5_describe(file, categories).kind == HDF5_ABSENT)
        return read_nullable(file, own);
    text_list codes = hdf5_texts(file, kind == HDF5_GROUP ? hdf5_child(own, "codes") : own);
    return decode(codes, read_nullable(file, categories));
}

text_list read_index(hdf5_file *file, const char *frame)
{
    phrase name = hdf5_word(file, hdf5_attribute(hdf5_at(frame), "_index"));
    text_list fields = *name.text ? (text_list){0} : hdf5_members(file, hdf5_at(frame));
    bool compound = hdf5_describe(file, hdf5_at(frame)).kind == HDF5_COMPOUND;
    text_list index = read_annotation(file, frame,
                                      *name.text                 ? name.text
                                      : compound && fields.count ? fields.at->data
                                                                 : "_index");
    texts_release(&fields);
    return index;
}

phrase members_in_words(hdf5_file *file, const char *path)
{
    text_list members = hdf5_members(file, hdf5_at(path));
    sparsum_ids *shown = NULL;
    ids_new(&shown, file->context->error);
    for (int32_t at = 0, number; at < members.count; at++)
        if (members.at[at].length > 0 && members.at[at].data[0] != '_')
            ids_add(shown, members.at[at], &number, file->context->error);
    phrase words = shown ? ids_in_words(shown) : (phrase){""};
    ids_free(shown);
    texts_release(&members);
    return words;
}
