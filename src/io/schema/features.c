#include "io/schema/features.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"

enum { MOST_TYPES_NAMED = 8 };

const char *features_wanted(const char *asked, bool has_genes)
{
    return !asked ? (has_genes ? GENE_EXPRESSION : NULL) : strcasecmp(asked, "all") == 0 ? NULL : asked;
}

int32_t *features_meet(feature_choice *choice, sparsum_text type, sparsum_error *error)
{
    if (!choice->ids) {
        ids_new(&choice->ids, error);
        ids_new(&choice->types, error);
    }
    if (memory_reserve(&choice->numbers, choice->count + 1LL, sizeof *choice->numbers, error) != SPARSUM_OK)
        return NULL;
    int32_t *number = &choice->numbers[choice->count++];
    if (type.length > 0 && choice->types->count < MOST_TYPES_NAMED)
        ids_add(choice->types, type, number, error);
    *number = -1;
    return !choice->type || text_spells(type, choice->type) ? number : NULL;
}

static sparsum_status drop_others(const feature_choice *choice, const char *file, sparsum_table *table,
                                  sparsum_error *error)
{
    if (choice->ids->count == 0)
        return fail_at(error, file, 0, "no feature has the type %s; its types are %s",
                       phrase_quoted(text_of(choice->type)).text, ids_in_words(choice->types).text);
    if (table->records.mirrored_from)
        return fail_at(error, table->name, 1,
                       "features and cells are not symmetric; save the matrix as general");
    size_t used = strlen(table->layout);
    snprintf(table->layout + used, sizeof table->layout - used, "; only the type %s, of %s (--features)",
             phrase_quoted(text_of(choice->type)).text, ids_in_words(choice->types).text);
    return records_renumber_rows(&table->records, choice->numbers, error);
}

void features_keep(feature_choice *choice, const char *file, sparsum_table *table, sparsum_error *error)
{
    if (!choice->ids)
        ids_new(&choice->ids, error);
    if (error->status == SPARSUM_OK && choice->ids->count < choice->count)
        drop_others(choice, file, table, error);
    ids_free(table->ids[SPARSUM_ROWS]);
    table->ids[SPARSUM_ROWS] = choice->ids;
    ids_free(choice->types);
    memory_free(choice->numbers);
}
