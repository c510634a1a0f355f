/* schema_resolve_wide: which field of a dense table names its rows, and which hold no cells. */
#include "io/schema/preview.h"
#include "io/schema/schema.h"

static bool holds_text(const schema_field *field)
{
    return field->storage != STORED_OTHERWISE || (field->type != HOLDS_NOTHING && !field->any_number);
}

static bool is_called_names(const schema_field *field)
{
    const meaning *meant = &field->meant;
    return (meant->kind == NAME_KEY && !meant->is_id) ||
           (meant->is_id && meant->rank > 0 && !meant->is_bare) || text_spells(field->name, "name") ||
           (meant->usual && role_of(meant->kind) == ROLE_ROW);
}

/* As "sample_id" and "SampleID" with a number for each row; but not "cell_number", or the gene PPID. */
static bool holds_numeric_ids(const schema_field *field)
{
    sparsum_text name = field->name;
    if (name.length < 3 || !text_spells((sparsum_text){name.data + name.length - 2, 2}, "id"))
        return false;
    char before = name.data[name.length - 3];
    bool is_word = !is_letter(before) || (!is_capital(before) && is_capital(name.data[name.length - 2]));
    return is_word && field->type >= HOLDS_NUMBERS && field->distinct && !field->fractions && !field->flags &&
           !field->gaps;
}

static int32_t find_name_field(const field_list *fields)
{
    const schema_field *first = fields->at;
    int32_t indexed = fields->named && first->name.length == 0 && fields->count > 1;
    const schema_field *lead = &fields->at[indexed];
    if (holds_text(lead) && lead->meant.kind != NAME_LOCUS && (fields->in_frame || is_called_names(lead)))
        return indexed;
    if (holds_text(first))
        return 0;
    if (is_called_names(lead) && !(lead->flags && fields->in_frame))
        return indexed;
    bool flags = true;
    for (int32_t at = 0; at < fields->count; at++) {
        const schema_field *field = &fields->at[at];
        if (is_called_names(field) && (holds_text(field) || field->type == HOLDS_WORDS ||
                                       (holds_numeric_ids(field) && first->fractions)))
            return at;
        flags &= field->flags;
    }
    if (indexed || fields->in_frame)
        return indexed - 1;
    /* numpy writes only numbers, and a table of flags needs no names. */
    return (flags && !first->meant.usual) || (first->decimals && first->type == HOLDS_NUMBERS) ? -1 : 0;
}

/* Where genes are the rows, their positions and lengths come before the samples. */
static int32_t end_of_loci(const field_list *fields, int32_t names)
{
    bool of_genes = names >= 0 && strncmp(fields->at[names].meant.word, "gene", 4) == 0;
    int32_t end = 0;
    for (int32_t at = names + 1; at < fields->count; at++) {
        const schema_field *field = &fields->at[at];
        if (field->meant.kind != NAME_LOCUS && !holds_text(field))
            break;
        of_genes |= field->meant.kind == NAME_LOCUS &&
                    (strncmp(field->meant.word, "chr", 3) == 0 || strcmp(field->meant.word, "seqnames") == 0);
        end = field->meant.kind == NAME_LOCUS ? at + 1 : end;
    }
    return of_genes ? end : 0;
}

void schema_resolve_wide(const field_list *fields, wide_schema *roles)
{
    *roles = (wide_schema){.name_field = fields->count > 0 ? find_name_field(fields) : -1};
    roles->rows_are_users = roles->name_field >= 0 && names_users(&fields->at[roles->name_field].meant);
    int32_t loci = end_of_loci(fields, roles->name_field);
    for (int32_t at = 0; at < fields->count; at++) {
        const schema_field *field = &fields->at[at];
        bool words =
            field->meant.kind == NAME_TITLE
                ? field->type < HOLDS_NUMBERS && field->type != HOLDS_NOTHING
                : field->type == HOLDS_WORDS && !field->any_number && !text_has_digit(field->example);
        roles->passed[at] = at == roles->name_field ||
                            (at == 0 && roles->name_field > 0 && field->meant.kind == NAME_LINE_NUMBERS);
        bool detail = !roles->passed[at] && fields->named &&
                      (words || holds_numeric_ids(field) || (at > roles->name_field && at < loci));
        roles->passed[at] |= detail;
        roles->details += detail;
    }
}
