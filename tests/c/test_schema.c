/* schema_resolve by a table of cases, and the Arrow stream's way to it. */
#include <stdio.h>

#include "check.h"
#include "io/schema/schema.h"
#include "sample_frame.h"

enum { MOST_FIELDS = 12 };

typedef struct schema_case {
    const char *names;
    const char *types; /* a letter for each field: words, numbers, a key's numbers, stamps, dates */
    bool for_concepts;
    const char *wanted; /* the fields of the roles; or after "!", words of the refusal */
} schema_case;

static const schema_case CASES[] = {
    {"rating,item,user", "nww", false, "user,item,rating"},
    {"a,b,x", "wwn", false, "a,b,x"},
    {"a,b,x", "wwd", false, "a,b,,x"},
    {"a,b,x", "wws", false, "!--columns a,b,,x or"},
    {",a,b,x", "kwwn", false, "a,b,x"},
    {"id,user,item,x", "kwwn", false, "user,item,x"},
    {"x,user,item", "kww", false, "!--columns user,item for no values"},
    {"user,item,x,date", "wwnd", false, "!--columns user,item,x,date if"},
    {"user,item,x,y", "wwns", false, "!--columns user,item,x,y if"},
    {"user,item,rating,x,y", "wwnns", false, "user,item,rating,y"},
    {"user,item,price", "wwn", false, "user,item,price"},
    {"user,item,price,date", "wwnd", false, "user,item,,date"},
    {"user,item,note", "www", false, "user,item"},
    {"invoice,customer,sku", "www", false, "customer,sku"},
    {"invoice,customer,sku", "www", true, "invoice,sku"},
    {"user,order", "ww", true, "user,order"},
    {"order_id,order_number,product_id", "nnn", false, "order_id,product_id"},
    {"from,to,weight,count", "wwnn", false, "from,to,weight"},
    {"from,to,product", "www", false, "!both \"to\" and \"product\""},
    {"customer,client,item", "www", false, "!--columns customer,item or --columns client,item"},
    {"film,genre", "ww", false, "film,genre"},
    {"probe,slide,tissue,value", "wwwn", false, "!--columns slide,tissue,value or"},
    {"id,u,v,weight", "knnn", false, "!--columns u,v,weight or"},
    {"user_id,review_id,game_id,rating", "nnnn", false, "user_id,game_id,rating"},
    {"uid,video_id,source,rating", "nnwn", false, "uid,video_id,rating"},
    {"order_id,customer_id,dish", "nnw", true, "order_id,dish"},
    {"user_id,gender,category,quantity", "nwwn", false, "!could be the column id"},
    {"customer_id,gender,product_id", "nwn", false, "customer_id,product_id"},
    {"user,item,rating,updated_at", "wwnd", false, "user,item,rating,updated_at"},
    {"...1,user,item,r", "kwwn", false, "user,item,r"}};

static void check_case(const schema_case *own)
{
    static const char LETTERS[] = "wnksd";
    static const field_type TYPES[] = {HOLDS_WORDS, HOLDS_NUMBERS, HOLDS_NUMBERS, HOLDS_STAMPS, HOLDS_DATES};
    schema_field all[MOST_FIELDS];
    sparsum_context alone = {0};
    int32_t count = (int32_t)strlen(own->types);
    field_list fields = {context_renew(&alone), "t", 1, 2, .named = true, .count = count, .at = all};
    const char *at = own->names;
    for (int32_t position = 0; position < fields.count; position++, at++) {
        sparsum_text name = {at, strcspn(at, ",")};
        all[position] =
            (schema_field){name, meaning_of(name), TYPES[strchr(LETTERS, own->types[position]) - LETTERS],
                           .example = text_of("x"), .distinct = own->types[position] == 'k'};
        at += name.length;
    }
    DEFAULT_OPTIONS(read);
    options.dat_is_baskets = own->for_concepts;
    schema roles;
    bool refused = schema_resolve(&fields, &options, &roles) != SPARSUM_OK;
    phrase read = refused ? (phrase){""} : columns_option(&fields, roles.position);
    char wanted[sizeof read.text];
    snprintf(wanted, sizeof wanted, OPT_IS(columns, "%s"), own->wanted);
    if (refused ? own->wanted[0] != '!' || !strstr(alone.error->message, own->wanted + 1)
                : strcmp(read.text, wanted) != 0)
        check_failed(__FILE__, __LINE__, "%s gave: %s", own->names,
                     refused ? alone.error->message : read.text);
}

static void names_and_types_give_roles(void)
{
    for (int at = 0; at < COUNT_OF(CASES); at++)
        check_case(&CASES[at]);
}

static void a_stream_is_read_and_released(void)
{
    sparsum_context *context = test_context(1);
    sample_frame frame;
    sparsum_table *table;
    DEFAULT_OPTIONS(read);
    CHECK_FAILS(
        sparsum_table_from_arrow(context, sample_frame_stream(&frame, false), &options, &table, &last_error),
        SPARSUM_BAD_DATA, "line 2: the row id is empty");
    CHECK(frame.unreleased == 0);
    CHECK_FAILS(sparsum_table_from_arrow(context, &frame.stream, &options, &table, &last_error),
                SPARSUM_BAD_ARGUMENT, "released");
    CHECK_FAILS(
        sparsum_table_from_arrow(context, sample_frame_stream(&frame, true), &options, &table, &last_error),
        SPARSUM_BAD_DATA, "the disk is gone");
    CHECK(frame.unreleased == 0);
    options.skip_missing = true;
    CHECK_OK(
        sparsum_table_from_arrow(context, sample_frame_stream(&frame, false), &options, &table, &last_error));
    const sparsum_table_summary *read = sparsum_table_get_summary(table);
    CHECK(frame.unreleased == 0 && read->records == 4 && read->skipped == 2 && read->two_kinds_of_id);
    CHECK(sparsum_ids_find(sparsum_table_ids(table, SPARSUM_ROWS), text_of("9007199254740993")) == 0);
    CHECK(sparsum_ids_find(sparsum_table_ids(table, SPARSUM_COLUMNS), text_of("jam")) == 1);
    CHECK(table->records.values[2] == 4.5F && table->records.values[3] == 2);
    int64_t lines[2];
    CHECK_OK(sparsum_table_first_lines(table, SPARSUM_ROWS, lines, &last_error));
    CHECK(lines[0] == 1 && lines[1] == 3);
    sparsum_table_free(table);
    sparsum_context_free(context);
}

static void a_stream_tells_its_roles(void)
{
    sample_frame frame;
    sparsum_role roles[3];
    DEFAULT_OPTIONS(read);
    options.columns = "item,user";
    options.where = (const char *const[]){"rating=1"};
    options.where_count = 1;
    CHECK_OK(sparsum_arrow_roles(sample_frame_stream(&frame, false), &options, roles, 3, &last_error));
    CHECK(roles[0] == SPARSUM_ROLE_COLUMN_IDS && roles[1] == SPARSUM_ROLE_ROW_IDS &&
          roles[2] == SPARSUM_ROLE_CONDITION);
    CHECK_FAILS(sparsum_arrow_roles(sample_frame_stream(&frame, false), NULL, roles, 2, &last_error),
                SPARSUM_BAD_ARGUMENT, "3 fields");
    CHECK(frame.unreleased == 0);
}

int main(void)
{
    RUN(names_and_types_give_roles);
    RUN(a_stream_is_read_and_released);
    RUN(a_stream_tells_its_roles);
    return 0;
}
