/* sparsum_table_from_arrow and sparsum_arrow_roles. */
#include "io/formats/frame_shapes.h"
#include "io/formats/readers.h"
#include "io/schema/filter.h"

/* Releases the stream in any case. */
static void open_with_options(sparsum_context *context, arrow_stream *stream,
                              const sparsum_read_options *given, sparsum_read_options *options, frame *opened)
{
    options_take(&read_options, given, options, context->error);
    refuse_other_options(frame_takes(options), options, "the frame",
                         options->format ? options->format : "records", context->error);
    frame_open_stream(context, stream, options->dates, opened);
}

sparsum_status sparsum_table_from_arrow(sparsum_context *context, struct ArrowArrayStream *stream,
                                        const sparsum_read_options *options, sparsum_table **table,
                                        sparsum_error *error)
{
    if (!context || !stream || !table)
        return fail_null(error);
    *table = NULL;
    call own = call_begin(context, PHASE_READ, error);
    error = context->error;
    sparsum_read_options chosen;
    frame opened;
    open_with_options(context, stream, options, &chosen, &opened);
    if (chosen.format && !asks_for(&chosen, "table") && !asks_for(&chosen, "categories"))
        error_set(error, SPARSUM_BAD_ARGUMENT, NULL, 0,
                  "an Arrow stream is read in the format table or categories");
    if (table_new(opened.fields.file, chosen.repeats, chosen.weighting, table, error) == SPARSUM_OK) {
        (*table)->summary.format = "table";
        read_frame(context, &opened, &chosen, *table);
    }
    if (context_ok(context))
        apply_read_options(context, &chosen, *table);
    frame_close(&opened);
    return table_finish(call_end(own), table);
}

static bool is_matrix_of_flags(const frame *opened, const sparsum_read_options *options)
{
    const field_list *fields = &opened->fields;
    bool flags = !options->format && !picks_fields(options) && fields->count > 0;
    for (int32_t at = 0; at < fields->count; at++)
        flags &= opened->types[at].kind == CELL_BOOLEAN ||
                 (options->dat_is_baskets && fields->at[at].flags && has_number(&opened->types[at]));
    return flags;
}

static void find_roles(const frame *opened, const sparsum_read_options *options, sparsum_role *roles)
{
    bool dense = asks_for(options, "dense");
    bool wide = dense || asks_for(options, "categories") || is_matrix_of_flags(opened, options);
    wide_schema matrix = {.name_field = -1};
    if (dense)
        schema_resolve_wide(&opened->fields, &matrix);
    for (int32_t at = 0; at < opened->width; at++)
        roles[at] = at == matrix.name_field                               ? SPARSUM_ROLE_ROW_IDS
                    : wide && (at >= SAMPLE_FIELDS || !matrix.passed[at]) ? SPARSUM_ROLE_VALUES
                                                                          : SPARSUM_ROLE_NONE;
    schema found;
    record_filter filter;
    if (wide || schema_resolve(&opened->fields, options, &found) != SPARSUM_OK ||
        filter_make(&opened->fields, &found, options, &filter) != SPARSUM_OK)
        return;
    for (int32_t at = 0; at < filter.count; at++)
        roles[filter.conditions[at].position] = SPARSUM_ROLE_CONDITION;
    for (role which = 0; which < ROLES; which++)
        if (found.position[which] >= 0)
            roles[found.position[which]] = (sparsum_role)which;
}

sparsum_status sparsum_arrow_roles(struct ArrowArrayStream *stream, const sparsum_read_options *options,
                                   sparsum_role *roles, int32_t count, sparsum_error *error)
{
    if (!stream || !roles)
        return fail_null(error);
    sparsum_context alone = {0};
    call own = call_begin(context_renew(&alone), PHASE_IDLE, error);
    sparsum_read_options chosen;
    frame opened;
    open_with_options(&alone, stream, options, &chosen, &opened);
    if (opened.width != count)
        error_set(alone.error, SPARSUM_BAD_ARGUMENT, NULL, 0, "the frame has %d fields, not %d", opened.width,
                  count);
    if (context_ok(&alone))
        find_roles(&opened, &chosen, roles);
    frame_close(&opened);
    return call_end(own);
}
