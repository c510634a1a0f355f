#include "io/write/spelling.h"

#include "base/memory.h"

static sparsum_status spell_names(const sparsum_ids *ids, const sparsum_text *names, spelling *made,
                                  sparsum_error *error)
{
    int32_t count = sparsum_ids_count(ids);
    sparsum_status status = memory_reserve(&made->offsets, count + 1LL, sizeof *made->offsets, error);
    for (int32_t number = 0; number < count && status == SPARSUM_OK; number++) {
        sparsum_id_buffer buffer;
        sparsum_text name =
            names && names[number].length ? names[number] : sparsum_ids_get(ids, number, &buffer);
        int64_t used = made->offsets[number];
        status = memory_reserve(&made->bytes, used + 2 * (int64_t)name.length + 1 + COPIED_BYTES, 1, error);
        if (status != SPARSUM_OK)
            break;
        for (size_t at = 0; at < name.length; at++) {
            if (name.data[at] == '|' || name.data[at] == '\\')
                made->bytes[used++] = '\\';
            made->bytes[used++] = name.data[at];
        }
        made->bytes[used++] = '|';
        made->offsets[number + 1] = used;
        made->longest = larger(made->longest, used - made->offsets[number]);
    }
    return status;
}

static sparsum_status fill_slots(const set_list *sets, spelling *made, sparsum_error *error)
{
    int64_t longest = 0;
    for (int64_t bit = 0, before = 0; bit < sets->bit_count; bit++) {
        before = bit % 8 ? before : made->all_bits;
        made->all_bits += (int64_t)spelling_of(made, sets->legend[bit]).length + 1;
        longest = larger(longest, made->all_bits - before);
    }
    if (longest >= SPELLING_SLACK)
        return SPARSUM_OK;
    made->slot_bytes = longest < 32 ? 32 : 64;
    int64_t count = 256 * divide_up(sets->bit_count, 8);
    made->slots = memory_new(count + 1, (size_t)made->slot_bytes, error);
    for (int64_t index = 0; made->slots && index < count; index++) {
        char *slot = made->slots + index * made->slot_bytes;
        char *end = slot;
        for (int64_t first = index / 256 * 8, bit = first; bit < smaller(first + 8, sets->bit_count); bit++)
            if (index >> (bit - first) & 1)
                end = spell_name(made, sets->legend[bit], end);
        slot[made->slot_bytes - 1] = (char)(end - slot);
    }
    return made->slots ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

sparsum_status spelling_make(const sparsum_ids *ids, const set_column *column, spelling *made,
                             sparsum_error *error)
{
    *made = (spelling){0};
    return UNTIL_FAILURE(spell_names(ids, column->names, made, error),
                         column->sets->words ? fill_slots(column->sets, made, error) : SPARSUM_OK);
}

void spelling_release(spelling *names)
{
    memory_free(names->bytes);
    memory_free(names->offsets);
    memory_free(names->slots);
}
