/* The parallel reader on files of many chunks, against what was written; and on damaged files, where any
 * clean outcome will do, and the sanitizers judge the rest. */
#include <stdio.h>
#include <stdlib.h>

#include "base/portable.h"
#include "check.h"
#include "samples.h"
#include "table/view.h"

enum { RECORDS = 60000, IDS = 9000, ID_ROOM = 96 };

/* Ids of every length around the inline limit; one in `quoted_share` holds a quote, a comma and line ends. */
static int write_id(char *to, uint32_t id, uint32_t quoted_share, bool in_file)
{
    if (id % quoted_share != 0)
        return snprintf(to, ID_ROOM, "%0*u", (int)(id % 29), id);
    return snprintf(to, ID_ROOM, in_file ? "\"%u \"\"a\"\",\nb,c,1\r\nd\"" : "%u \"a\",\nb,c,1\r\nd", id);
}

typedef struct written_record {
    uint32_t ids[2];
    int64_t line;
} written_record;

static const char *write_table(uint32_t quoted_share, written_record *written)
{
    char *text = test_allocate(RECORDS, (size_t)3 * ID_ROOM);
    char *end = stpcpy(text, "user,item,rating\n");
    uint64_t state = quoted_share;
    for (int64_t record = 0, line = 2; record < RECORDS; record++, line++) {
        if (next_below(&state, 50) == 0) {
            end = stpcpy(end, next_below(&state, 2) ? "\r\n" : ",,\n");
            line++;
        }
        written[record].line = line;
        for (int axis = 0; axis < 2; axis++) {
            uint32_t id = written[record].ids[axis] = axis ? next_below(&state, IDS) : (uint32_t)record / 7;
            end += write_id(end, id, quoted_share, true);
            *end++ = ',';
            line += id % quoted_share ? 0 : 2;
        }
        end += snprintf(end, ID_ROOM, "%d.5%s", (int)(record % 1000), record % 3 ? "\n" : "\r\n");
    }
    const char *path = test_file(text, (size_t)(end - text));
    free(text);
    return path;
}

static void check_table(const sparsum_table *table, uint32_t quoted_share, const written_record *written)
{
    CHECK(table->records.count == RECORDS);
    for (int axis = 0; axis < 2; axis++) {
        int32_t *number_plus_one = test_allocate(IDS, sizeof(int32_t));
        int32_t seen = 0;
        for (int64_t record = 0; record < RECORDS; record++) {
            uint32_t id = written[record].ids[axis];
            number_plus_one[id] = number_plus_one[id] ? number_plus_one[id] : ++seen;
            CHECK(table->records.numbers[axis][record] == number_plus_one[id] - 1);
            char expected[ID_ROOM];
            size_t length = (size_t)write_id(expected, id, quoted_share, false);
            sparsum_text text = ids_text(table->ids[axis], number_plus_one[id] - 1);
            CHECK(text.length == length && memcmp(text.data, expected, length) == 0);
        }
        CHECK(table->ids[axis]->count == seen);
        free(number_plus_one);
    }
    for (int64_t record = 0; record < RECORDS; record++)
        CHECK_NEAR(table->records.values[record], (double)(record % 1000) + 0.5, 0);
    for (int64_t record = 0; record < RECORDS; record += 97)
        CHECK(records_line(&table->records, record) == written[record].line);
}

static void numbering_and_lines_at_any_thread_count(void)
{
    static const uint32_t shares[] = {2, 40, UINT32_MAX};
    written_record *written = test_allocate(RECORDS, sizeof *written);
    for (int index = 0; index < COUNT_OF(shares); index++) {
        const char *path = write_table(shares[index], written);
        for (int32_t threads = 1; threads <= 5; threads += 2) {
            sparsum_context *context = test_context(threads);
            sparsum_table *table;
            CHECK_OK(sparsum_table_read(context, path, NULL, &table, &last_error));
            check_table(table, shares[index], written);
            sparsum_table_free(table);
            sparsum_context_free(context);
        }
    }
    free(written);
}

static void damaged_files_end_cleanly(void)
{
    static const char *const seeds[] = {
        "# note\nMy title\nuser,item,rating,time\r\nann,\"t,\"\"ea\",5,2024-01-02 10:00\nbob,jam,3.5,17\n",
        "3 4\n0 1 2\n2 3 1e3\n1 1 -4\n",
        "a;b;3,5\nc;d;1\n",
        "1::0104::7::1365029107\n2::0104::8::1364690142\n",
        "%%MatrixMarket matrix coordinate real symmetric\n% c\n3 3 2\n2 1 0.5\n3 3 7\n",
        "%%MatrixMarket matrix array integer general\n2 2\n1\n2\n3\n4\n"};
    static const char bytes[] = "\"\"\n\r,;: \t#%-.e019\xff\xfe\x1f\x8b"; /* and its terminator */
    sparsum_context *context = test_context(2);
    uint64_t state = 11;
    int outcomes[2] = {0, 0};
    for (int trial = 0; trial < 3000; trial++) {
        char text[256];
        uint32_t length = (uint32_t)snprintf(text, sizeof text, "%s", seeds[trial % COUNT_OF(seeds)]);
        for (uint32_t changes = 1 + next_below(&state, 4); changes > 0; changes--)
            text[next_below(&state, length)] = bytes[next_below(&state, sizeof bytes)];
        sparsum_table *table;
        const char *path = test_file(text, trial % 5 ? length : next_below(&state, length));
        sparsum_status status = sparsum_table_read(context, path, NULL, &table, &last_error);
        outcomes[status == SPARSUM_OK]++;
        if (status != SPARSUM_OK) {
            CHECK_FAILS(status, SPARSUM_BAD_DATA, path);
            continue;
        }
        const csr *view;
        CHECK_OK(table_view(context, table, SPARSUM_REPEATS_LAST, &view));
        CHECK(csr_is_valid(context, view));
        sparsum_table_free(table);
    }
    CHECK(outcomes[0] > 300 && outcomes[1] > 300);
    sparsum_context_free(context);
}

int main(void)
{
    RUN(numbering_and_lines_at_any_thread_count);
    RUN(damaged_files_end_cleanly);
    return 0;
}
