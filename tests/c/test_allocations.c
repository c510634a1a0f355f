/* The calls whose allocations fail in turn (exhaust.h). */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/portable.h"
#include "check.h"
#include "dist/thread_ranks.h"
#include "exhaust.h"
#include "faults.h"
#include "io/plugins/plugins.h"
#include "io/text/bytes.h"
#include "neighbors/nearest.h"
#include "runtime/arena.h"
#include "runtime/gpu.h"
#include "sample_frame.h"
#include "samples.h"
#include "table/view.h"

enum { ALS, IMPLICIT_ALS, CCD, FACTOR_KINDS };
enum { ITEM_KNN, IMPLICIT_KNN, CLASSIC_KNN, KNN_KINDS };
enum { FROBENIUS, KL, NMF_KINDS };
enum { FIT = FACTOR_KINDS + KNN_KINDS, RECOMMENDERS, MODELS = RECOMMENDERS + NMF_KINDS };

static sample_table ratings;
static sparsum_model *models[MODELS], *wide_models[2];

static sparsum_status make_table(attempt *run)
{
    sparsum_entries entries;
    sparsum_entries_init(&entries, sizeof entries);
    entries.rows = ratings.rows;
    entries.columns = ratings.columns;
    entries.count = ratings.count;
    entries.row_numbers = ratings.numbers[0];
    entries.column_numbers = ratings.numbers[1];
    entries.values = ratings.values;
    return sparsum_table_from_entries(run->context, &entries, &run->table, &last_error);
}

static const char *const FILES[][2] = {
    {"table", "user,item,rating,time\nann,\"t\"\"ea\",5,3\nbob,jam,2,1\n\nann,jam,1,2\nann,jam,4,9\n"},
    {"table", "3 3\n0 1 2\n2 0 1\n"},
    {"mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 4\n3 3 1\n"},
    {"mtx", "%%MatrixMarket matrix array real general\n2 1\n4\n1\n"},
    {"dense", "id,a,b\nann,1,2\nbob,,3\n"},
    {"gml", "graph [ node [ id 1 label \"a\" ] node [ id 2 label \"b\" ] edge [ source 1 target 2 ] ]"},
    {"metis", "3 2\n2\n1 3\n2\n"},
    {"cxt", "B\n\n2\n2\n\na\nb\np\nq\nX.\nXX\n"},
    {"sif", "a pp b c\nd\n"},
    {"baskets", "p q\nq r\n"},
    {"baskets", "7\n\n1 2\n2 3\n"},
    {"text", "The caf\xc3\xa9, the end\nand more\n"},
    {"categories", "colour,size\nred,1\nblue,2\nred,3\n"}};

static sparsum_status read_format(attempt *run)
{
    DEFAULT_OPTIONS(read);
    options.format = FILES[run->variant][0];
    options.exact_numbers = run->variant % 2 == 0;
    options.bins = run->variant + 1 == COUNT_OF(FILES) ? 2 : 0;
    const char *text = FILES[run->variant][1];
    TRY(sparsum_table_read(run->context, test_file(text, strlen(text)), &options, &run->table, &last_error));
    return sparsum_table_describe(run->context, run->table, &run->result, &last_error);
}

/* One member, long enough for several threads to share it. */
static sparsum_status read_long_gzip(attempt *run)
{
    enum { BYTES = 2 << 20 };
    static uint8_t text[BYTES], packed[BYTES], unpacked[BYTES + 1];
    static z_stream stream = {.next_in = text, .avail_in = BYTES, .next_out = packed, .avail_out = BYTES};
    uint64_t draws = 1;
    for (int at = 0; stream.avail_in > 0 && at < BYTES; at++)
        text[at] = (uint8_t)('0' + next_below(&draws, 64));
    CHECK(stream.avail_in == 0 ||
          (deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0) == Z_OK &&
           deflate(&stream, Z_FINISH) == Z_STREAM_END && deflateEnd(&stream) == Z_OK));
    call own = call_begin(run->context, PHASE_READ, &last_error);
    byte_reader file;
    size_t got = 0;
    if (bytes_open(run->context, test_file(packed, stream.total_out), &file) == SPARSUM_OK)
        bytes_read(&file, (char *)unpacked, sizeof unpacked, &got);
    bytes_close(&file);
    TRY(call_end(own));
    CHECK(got == BYTES && memcmp(unpacked, text, BYTES) == 0);
    return SPARSUM_OK;
}

/* zstd's own memory is not counted. */
static sparsum_status pack_and_read(attempt *run)
{
    char path[sizeof output + sizeof ".csv.zst"];
    snprintf(path, sizeof path, "%s.csv.%s", output, run->variant ? "zst" : "gz");
    TRY(make_table(run));
    TRY(sparsum_table_records(run->context, run->table, &run->result, &last_error));
    TRY(sparsum_result_write(run->result, path, NULL, &last_error));
    sparsum_result_free(run->result);
    run->result = NULL;
    sparsum_status status = sparsum_table_read(run->context, path, NULL, &run->parts[0], &last_error);
    CHECK(unlink(path) == 0);
    TRY(status);
    return sparsum_table_records(run->context, run->parts[0], &run->result, &last_error);
}

typedef struct shared_log {
    const char *path;
    bool by_row;
} shared_log;

static sparsum_status read_share(sparsum_context *member, void *data)
{
    const shared_log *log = data;
    DEFAULT_OPTIONS(read);
    options.shared = true;
    options.shared_by_row = log->by_row;
    sparsum_table *table;
    sparsum_status status = sparsum_table_read(member, log->path, &options, &table, member->error);
    CHECK(status != SPARSUM_OK || sparsum_table_get_summary(table)->records == LOG_RECORDS);
    if (status == SPARSUM_OK)
        status = table_view(member, table, SPARSUM_REPEATS_LAST, &(const csr *){NULL});
    sparsum_table_free(table);
    return status;
}

static sparsum_status read_slices(attempt *run)
{
    call own = call_begin(run->context, PHASE_READ, &last_error);
    run_on_ranks(run->context, read_share, &(shared_log){sample_log(), run->variant});
    return call_end(own);
}

static sparsum_status read_frame(attempt *run)
{
    DEFAULT_OPTIONS(read);
    options.format = run->variant ? "categories" : NULL;
    options.skip_missing = true;
    sample_frame frame;
    TRY(sparsum_table_from_arrow(run->context, sample_frame_stream(&frame, false), &options, &run->table,
                                 &last_error));
    return sparsum_table_describe(run->context, run->table, &run->result, &last_error);
}

/* The plug-ins' own memory is not counted. */
static const char *const CASES[][2] = {
    {"parts", NULL},         {"parts.parquet", NULL},   {"parts.parquet", "categories"},
    {"wide.arrow", "dense"}, {"wide.arrow", "baskets"}, {"cells.h5ad", NULL},
    {"cells.h5", NULL}};

static sparsum_status read_case(attempt *run)
{
    DEFAULT_OPTIONS(read);
    options.format = CASES[run->variant][1];
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", CASES_FOLDER, CASES[run->variant][0]);
    TRY(sparsum_table_read(run->context, path, &options, &run->table, &last_error));
    const sparsum_ids *rows = sparsum_table_ids(run->table, SPARSUM_ROWS);
    int32_t labels[8];
    if (strstr(path, ".h5ad") && strlen(path) < sizeof path - 8)
        TRY(sparsum_read_labels(run->context, strncat(path, ":kind", 7), rows, labels, &last_error));
    return sparsum_table_describe(run->context, run->table, &run->result, &last_error);
}

static sparsum_status write_parquet(attempt *run)
{
    char path[sizeof output + sizeof ".parquet"];
    snprintf(path, sizeof path, "%s.parquet", output);
    DEFAULT_OPTIONS(rules);
    options.top = 3;
    TRY(make_table(run));
    TRY(sparsum_rules(run->context, run->table, &options, &run->result, &last_error));
    TRY(sparsum_result_write(run->result, path, NULL, &last_error));
    CHECK(unlink(path) == 0);
    sparsum_result_free(run->result);
    run->result = NULL;
    return SPARSUM_OK;
}

static sparsum_status factor(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(factor);
    options.rank = 3;
    options.iterations = 3;
    options.solver = run->variant == CCD ? SPARSUM_FACTOR_CCD : SPARSUM_FACTOR_ALS;
    options.implicit = run->variant == IMPLICIT_ALS;
    options.test = options.implicit ? NULL : run->table;
    options.save_path = options.implicit ? output : NULL;
    return sparsum_factor(run->context, run->table, &options, &run->model, &last_error);
}

static sparsum_status knn(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(knn);
    options.implicit = run->variant == IMPLICIT_KNN;
    options.classic = run->variant == CLASSIC_KNN;
    return sparsum_knn(run->context, run->table, &options, &run->model, &last_error);
}

/* Variant 0 has too few users for a search. The other has times, repeats, and two tastes to find. */
static sparsum_status fit(attempt *run)
{
    enum { USERS = 70, EVENTS = 20 * USERS };
    static char log[16 * EVENTS] = "user,item,time\n";
    uint64_t draws = 1;
    for (int at = 0, length = (int)strlen(log); length < 20 || (at > 0 && at < EVENTS); at++)
        length += sprintf(log + length, "u%d,i%u,%d\n", at % USERS,
                          2 * next_below(&draws, 6) + at % 2 + at / 400, at);
    TRY(run->variant
            ? sparsum_table_read(run->context, test_file(log, strlen(log)), NULL, &run->table, &last_error)
            : make_table(run));
    DEFAULT_OPTIONS(fit);
    options.keep_seen = true;
    options.methods = run->variant ? 0 : SPARSUM_FIT_FILTER;
    return sparsum_fit(run->context, run->table, &options, &run->model, &last_error);
}

/* Variant 0 adds so little that the weights stay. */
static sparsum_status update(attempt *run)
{
    const char *text = run->variant ? "user,item\n1,2\n3,new\nnew,4\n5,6\n7,8\n" : "user,item\nnew,new\n";
    TRY(sparsum_table_read(run->context, test_file(text, strlen(text)), NULL, &run->table, &last_error));
    return sparsum_update(run->context, models[FIT], run->table, NULL, &run->model, &last_error);
}

static sparsum_status basket(attempt *run)
{
    DEFAULT_OPTIONS(recommend);
    options.items = (const sparsum_text[]){{"1", 1}, {"2", 1}};
    options.item_count = 2;
    return sparsum_recommend(run->context, models[run->variant ? FIT : ALS], &options, &run->result,
                             &last_error);
}

static sparsum_status nmf(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(nmf);
    options.rank = options.iterations = options.restarts = 2;
    options.loss = run->variant == KL ? SPARSUM_NMF_KL : SPARSUM_NMF_FROBENIUS;
    return sparsum_nmf(run->context, run->table, &options, &run->model, &last_error);
}

static sparsum_status neighbors(attempt *run)
{
    DEFAULT_OPTIONS(neighbors);
    options.center = run->variant == 1;
    options.metric = run->variant == 6 ? SPARSUM_EUCLIDEAN : SPARSUM_COSINE;
    const int kinds[] = {ALS, FIT, FACTOR_KINDS + ITEM_KNN, FACTOR_KINDS + CLASSIC_KNN};
    if (run->variant >= 2 && run->variant < 6)
        return sparsum_model_neighbors(run->context, models[kinds[run->variant - 2]], &options, &run->result,
                                       &last_error);
    TRY(make_table(run));
    return sparsum_neighbors(run->context, run->table, &options, &run->result, &last_error);
}

/* Enough items for the tensor cores, and in variant 1 so far apart that the shortlists leave doubts. */
static sparsum_status nearest(attempt *run)
{
    enum { COUNT = 2100, WIDTH = 2 };
    static float vectors[COUNT][WIDTH];
    for (int at = 0; at < COUNT; at++) {
        vectors[at][0] = run->variant ? (float)(at % 2) * 1e6F : 0.3F;
        vectors[at][1] = (float)at / 7;
    }
    nearest_request asked = {*vectors, COUNT, WIDTH, 3, NULL, (const int32_t[]){5, 9}, 2, !run->variant};
    neighbor_lists lists;
    call own = call_begin(run->context, PHASE_COMPUTE, &last_error);
    search_nearest(run->context, &asked, &lists);
    arena_release(&lists.memory);
    TRY(call_end(own));
    return make_table(run);
}

/* The last two variants have text for ids, which are sorted. */
static sparsum_status communities(attempt *run)
{
    const char edges[] = "source,target\nc,b\nb,a\na,c\ne,d\n";
    TRY(run->variant < 2 ? make_table(run)
                         : sparsum_table_read(run->context, test_file(edges, strlen(edges)), NULL,
                                              &run->table, &last_error));
    DEFAULT_OPTIONS(communities);
    options.iterations = 1;
    options.levels = options.bipartite = run->variant % 2;
    return sparsum_communities(run->context, run->table, &options, NULL, &run->result, &last_error);
}

static sparsum_status nmf_rank(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(nmf);
    options.iterations = 2;
    return sparsum_nmf_rank(run->context, run->table, &options, &options.rank, &run->result, &last_error);
}

static sparsum_status embed(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(embed);
    options.rank = 2;
    options.center = run->variant;
    options.of = run->variant ? SPARSUM_COLUMNS : SPARSUM_ROWS;
    TRY(sparsum_embed(run->context, run->table, &options, &run->model, &last_error));
    return sparsum_transform(run->context, run->model, run->table, NULL, &run->result, &last_error);
}

/* Counts, measurements, and a graph. */
static sparsum_status cluster(attempt *run)
{
    static const char POINTS[] = "id,a,b\np,0.1,1\nq,0.2,1\nr,0.1,2\ns,9.1,9\nt,9.2,9\nu,9.1,8\n";
    sparsum_read_options reading;
    sparsum_read_options_init(&reading, sizeof reading);
    reading.format = "dense";
    TRY(run->variant == 1 ? sparsum_table_read(run->context, test_file(POINTS, strlen(POINTS)), &reading,
                                               &run->table, &last_error)
                          : make_table(run));
    if (run->variant == 2) {
        DEFAULT_OPTIONS(communities);
        options.map = options.confidence = true;
        options.iterations = 1;
        TRY(sparsum_graph_groups(run->context, run->table, &options, NULL, &run->groups, &last_error));
        return sparsum_groups_draw(run->context, run->groups, NULL, &run->result, &last_error);
    }
    DEFAULT_OPTIONS(cluster);
    options.map = options.levels = run->variant == 0;
    TRY(sparsum_cluster(run->context, run->table, &options, &run->groups, &last_error));
    if (run->variant == 0)
        return sparsum_groups_members(run->context, run->groups, &run->result, &last_error);
    int32_t labels[6];
    sparsum_agreement scores;
    sparsum_agreement_init(&scores, sizeof scores);
    TRY(sparsum_read_labels(run->context, test_file(POINTS, strlen(POINTS)), sparsum_groups_ids(run->groups),
                            labels, &last_error));
    TRY(sparsum_groups_score(run->context, run->groups, labels, &scores, &last_error));
    return sparsum_groups_markers(run->context, run->groups, &run->result, &last_error);
}

static void note_failure(void *data, const sparsum_section *section)
{
    sparsum_error *first = data;
    if (section->failure && first->status == SPARSUM_OK) {
        first->status = SPARSUM_NO_MEMORY;
        snprintf(first->message, sizeof first->message, "%s", section->failure);
    }
}

/* A page that lacks a section counts as refused. */
static sparsum_status explore(attempt *run)
{
    static const sparsum_kind KINDS[] = {SPARSUM_KIND_COUNTS, SPARSUM_KIND_BASKETS, SPARSUM_KIND_GRAPH,
                                         SPARSUM_KIND_AUTO};
    sparsum_error failure = {0};
    DEFAULT_OPTIONS(explore);
    options.kind = KINDS[run->variant];
    options.on_section = note_failure;
    options.section_data = &failure;
    TRY(make_table(run));
    faults_in_json(true);
    sparsum_status status = sparsum_explore(run->context, run->table, &options, &run->result, &last_error);
    faults_in_json(false);
    last_error = status == SPARSUM_OK ? failure : last_error;
    return last_error.status;
}

static sparsum_status concepts(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(concepts);
    options.extents = run->variant == 1;
    options.top = run->variant == 2 || run->variant == 3 ? 5 : 0;
    options.sort = run->variant == 3 ? SPARSUM_CONCEPTS_BY_STABILITY : SPARSUM_CONCEPTS_BY_SUPPORT;
    options.cover = run->variant == 4 ? 3 : 0;
    options.maximal = run->variant == 5;
    return sparsum_concepts(run->context, run->table, &options, &run->result, &last_error);
}

static sparsum_status lattice(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(lattice);
    options.min_support = 5;
    options.diagram = run->variant;
    options.top = run->variant == 2 ? 6 : 0;
    return sparsum_lattice(run->context, run->table, &options, NULL, &run->result, &last_error);
}

static sparsum_status rules(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(rules);
    options.basis = run->variant == 2;
    options.minimal = options.significant = run->variant == 3;
    options.top = run->variant >= 3 ? 3 : 0;
    options.target = run->variant == 4 ? "1" : NULL;
    return run->variant == 1 ? sparsum_implications(run->context, run->table, NULL, &run->result, &last_error)
                             : sparsum_rules(run->context, run->table, &options, &run->result, &last_error);
}

static sparsum_status predict(attempt *run)
{
    TRY(make_table(run));
    return sparsum_predict(run->context, models[run->variant], run->table, &run->result, &last_error);
}

static sparsum_status recommend(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(recommend);
    options.history = run->variant % 2 ? run->table : NULL;
    options.explain = true;
    TRY(sparsum_recommend(run->context, models[run->variant / 2], &options, &run->result, &last_error));
    static const char NAMES[] = "0,tea\n1,jam\n";
    return sparsum_result_add_names(run->result, test_file(NAMES, strlen(NAMES)), &last_error);
}

/* The model has so many items that they are screened. It is a new copy, as it keeps what that works out. */
static sparsum_status one_user(attempt *run)
{
    DEFAULT_OPTIONS(recommend);
    options.items = &(const sparsum_text){"1", 1};
    options.item_count = 1;
    TRY(sparsum_model_forget_users(run->context, wide_models[run->variant], &run->model, &last_error));
    return sparsum_recommend(run->context, run->model, &options, &run->result, &last_error);
}

static sparsum_status evaluate(attempt *run)
{
    TRY(make_table(run));
    DEFAULT_OPTIONS(evaluate);
    options.keep_seen = true; /* the table is that of the fit */
    return sparsum_evaluate(run->context, models[run->variant], run->table, &options, NULL, &run->result,
                            &last_error);
}

static sparsum_status forget_users(attempt *run)
{
    return sparsum_model_forget_users(run->context, models[0], &run->model, &last_error);
}

/* Neither is a near miss, but that takes looking. */
static sparsum_status find_ids(attempt *run)
{
    const sparsum_text ids[] = {{"0.5", 3}, {"-1", 2}};
    int32_t numbers[COUNT_OF(ids)];
    return sparsum_model_find_ids(run->context, models[0], SPARSUM_COLUMNS, ids, COUNT_OF(ids), numbers,
                                  &last_error);
}

static sparsum_status transform(attempt *run)
{
    const sparsum_model *model = models[RECOMMENDERS + run->variant / 2];
    TRY(make_table(run));
    return run->variant % 2
               ? sparsum_components(run->context, model, NULL, &run->result, &last_error)
               : sparsum_transform(run->context, model, run->table, NULL, &run->result, &last_error);
}

static sparsum_status split(attempt *run)
{
    TRY(make_table(run));
    TRY(sparsum_split(run->context, run->table, NULL, &run->parts[0], &run->parts[1], &last_error));
    return sparsum_table_records(run->context, run->parts[1], &run->result, &last_error);
}

static sparsum_status compare(attempt *run)
{
    TRY(make_table(run));
    return sparsum_compare(run->context, run->table, NULL, NULL, &run->result, &last_error);
}

/* jansson's parser goes on after some failures with a letter missing, which the checksum then refuses. */
static sparsum_status reload(attempt *run)
{
    run->saves = true;
    faults_in_json(true);
    sparsum_status saved =
        sparsum_model_save(run->context, models[run->variant ? FACTOR_KINDS : ALS], output, &last_error);
    faults_in_json(false);
    TRY(saved);
    TRY(sparsum_model_load(run->context, output, &run->model, &last_error));
    return run->variant ? sparsum_model_describe(run->context, run->model, &run->result, &last_error)
                        : sparsum_export(run->context, run->model, NULL, &run->result, &last_error);
}

static sparsum_status open_context(attempt *run)
{
    sparsum_context_options options = test_options();
    sparsum_context *context;
    TRY(sparsum_context_new(&options, &context, &last_error));
    sparsum_context_free(context);
    return make_table(run);
}

/* The first large copy of a context pins the buffers that it passes through. */
static sparsum_status large_copy(attempt *run)
{
    static char sent[9 << 20];
    sparsum_context_options options = test_options();
    sparsum_context *context;
    TRY(sparsum_context_new(&options, &context, &last_error));
    arena memory = arena_in(context, ON_GPU);
    call own = call_begin(context, PHASE_IDLE, &last_error);
    gpu_start(context);
    arena_mirror(&memory, sent, sizeof sent, 1);
    sparsum_status status = call_end(own);
    arena_release(&memory);
    sparsum_context_free(context);
    return status == SPARSUM_OK ? make_table(run) : status;
}

static sparsum_entries borrowed;
static float *borrowed_results;

static sparsum_status arrays_on_gpu(attempt *run)
{
    sparsum_nmf_options parts;
    sparsum_embed_options axes;
    sparsum_nmf_options_init(&parts, sizeof parts);
    sparsum_embed_options_init(&axes, sizeof axes);
    parts.rank = axes.rank = 2;
    parts.iterations = 1;
    axes.center = true;
    float *columns = borrowed_results + 6;
    TRY(run->variant
            ? sparsum_nmf_on_gpu(run->context, &borrowed, &parts, borrowed_results, columns, &last_error)
            : sparsum_embed_on_gpu(run->context, &borrowed, &axes, borrowed_results, columns, &last_error));
    return make_table(run);
}

/* Its values need scaling, a column is full, and the centred matrix has a rank of 1. */
static void exhaust_arrays_on_gpu(sparsum_context *context)
{
    sparsum_context *owner = test_context(1);
    arena memory = arena_in(owner, ON_GPU);
    call own = call_begin(owner, PHASE_IDLE, &last_error);
    borrowed = (sparsum_entries){
        .size = sizeof borrowed,
        .rows = 3,
        .columns = 2,
        .count = 4,
        .on_gpu = true,
        .row_offsets = (const int64_t[]){0, 1, 3, 4},
        .column_numbers = arena_mirror(&memory, (const int32_t[]){0, 0, 1, 0}, 4, sizeof(int32_t)),
        .values = arena_mirror(&memory, (const float[]){1e9F, 1e9F, 3e9F, 1e9F}, 4, sizeof(float))};
    borrowed_results = arena_take(&memory, 10, sizeof(float));
    CHECK(call_end(own) == SPARSUM_OK);
    EXHAUST(context, arrays_on_gpu, 2);
    arena_release(&memory);
    sparsum_context_free(owner);
}

static void fit_models(sparsum_context *context)
{
    scenario *const fits[] = {factor, knn, fit, nmf};
    const int kinds[] = {FACTOR_KINDS, KNN_KINDS, 1, NMF_KINDS};
    for (int method = 0, count = 0; method < COUNT_OF(fits); method++)
        for (int variant = 0; variant < kinds[method]; variant++) {
            attempt run = {.context = context, .variant = variant};
            CHECK_OK(fits[method](&run));
            models[count++] = run.model;
            sparsum_table_free(run.table);
        }
    sample_table small = ratings;
    ratings = sample_make((sample_shape){.rows = 40, .columns = 1100, .row_entries = 60}, 1);
    for (int kind = 0; kind < 2; kind++) {
        attempt run = {.context = context};
        CHECK_OK(kind ? fit(&run) : factor(&run));
        wide_models[kind] = run.model;
        sparsum_table_free(run.table);
    }
    sample_free(&ratings);
    ratings = small;
}

static void exhaust_shared_methods(sparsum_context *context)
{
    EXHAUST(context, factor, FACTOR_KINDS);
    EXHAUST(context, nmf, NMF_KINDS);
    EXHAUST(context, embed, context->helpers ? 1 : 2);
    EXHAUST(context, neighbors, context->helpers ? 1 : 7);
    EXHAUST(context, communities, context->helpers ? 1 : 4);
}

static void exhaust_the_rest(sparsum_context *context)
{
    EXHAUST(context, open_context, 1);
    EXHAUST(context, read_format, COUNT_OF(FILES));
    EXHAUST(context, pack_and_read, 2);
    EXHAUST(context, read_frame, 2);
    if (access(plugin_path("arrow.so").text, R_OK) == 0 &&
        access(plugin_path("sparsum-hdf5").text, X_OK) == 0) {
        EXHAUST(context, read_case, COUNT_OF(CASES));
        EXHAUST(context, write_parquet, 1);
    }
    EXHAUST(context, nearest, 2);
    EXHAUST(context, reload, 2);
    EXHAUST(context, knn, KNN_KINDS);
    EXHAUST(context, concepts, 6);
    EXHAUST(context, lattice, 3);
    EXHAUST(context, rules, 5);
    EXHAUST(context, predict, RECOMMENDERS);
    EXHAUST(context, recommend, 2 * RECOMMENDERS);
    EXHAUST(context, evaluate, RECOMMENDERS);
    EXHAUST(context, forget_users, 1);
    EXHAUST(context, find_ids, 1);
    EXHAUST(context, transform, 2 * NMF_KINDS);
    EXHAUST(context, split, 1);
    EXHAUST(context, basket, 2);
    EXHAUST(context, one_user, 2);
    EXHAUST(context, update, 2);
    /* These make thousands of allocations, most of them again and again. Name one to fail them all. */
    allocation_step = only_scenario ? 1 : context->request == REQUEST_CPU ? 23 : 151;
    EXHAUST(context, fit, 2);
    EXHAUST(context, nmf_rank, 1);
    EXHAUST(context, cluster, 3);
    if (context->request == REQUEST_CPU) /* on a GPU it only repeats the calls above, slowly */
        EXHAUST(context, compare, 1);
    allocation_step = only_scenario ? 1 : 5 * allocation_step;
    EXHAUST(context, explore, 4);
    allocation_step = 1;
}

/* Under the lowest limit that the scenario accepts. */
static void exhaust_streamed(const char *name, scenario *steps, int variant)
{
    check_begin(name);
    sparsum_context *context = test_context(1);
    uint64_t lowest = 0;
    for (context->memory_limit = 32 << 20; succeeds(context, steps, variant);
         context->memory_limit -= context->memory_limit / 16)
        lowest = context->memory_limit;
    context->memory_limit = lowest;
    pinning_refusals = 0;
    fail_in_turn(context, steps, variant);
    CHECK(pinning_refusals > 0);
    sparsum_context_free(context);
}

static void exhaust_pinned_memory(sparsum_context *context)
{
    EXHAUST(context, large_copy, 1);
    CHECK(pinning_refusals == 1);
    sample_table small = ratings;
    ratings = sample_make((sample_shape){.rows = 600, .columns = 600, .row_entries = 250}, 1);
    exhaust_streamed("ALS, streamed", factor, ALS);
    exhaust_streamed("NMF, streamed", nmf, FROBENIUS);
    exhaust_streamed("KL, streamed", nmf, KL);
    exhaust_streamed("communities, streamed", communities, 0);
    sample_free(&ratings);
    ratings = small;
}

/* With the table in several blocks. */
static sparsum_context *two_ranks(void)
{
    sparsum_context_options options = test_options();
    options.threads = 2;
    options.device = strcmp(options.device, "cpu") == 0 ? "cpu" : "cuda:0,0";
    CHECK(setenv("SPARSUM_CPU_RANKS", "2", 1) == 0 && setenv("SPARSUM_BLOCK_ENTRIES", "32", 1) == 0);
    return test_context_with(options);
}

int main(int argc, char **argv)
{
    only_scenario = argc > 1 ? argv[1] : NULL;
    sparsum_context *context = test_context(1);
    CHECK(close(mkstemp(output)) == 0);
    ratings = sample_make((sample_shape){.rows = 16, .columns = 16, .row_entries = 6}, 1);
    fit_models(context);
    exhaust_shared_methods(context);
    exhaust_the_rest(context);
    if (context->request == REQUEST_CUDA)
        exhaust_arrays_on_gpu(context);
    if (context->request == REQUEST_CUDA && !only_scenario) {
        CHECK(gpu_refusals > 0);
        exhaust_pinned_memory(context);
    }
    sparsum_context_free(context);
    context = test_context(8);
    EXHAUST(context, read_long_gzip, 1);
    sparsum_context_free(context);
    context = two_ranks();
    EXHAUST(context, read_slices, 2);
    exhaust_shared_methods(context);
    allocation_step = only_scenario ? 1 : context->request == REQUEST_CPU ? 23 : 151;
    EXHAUST(context, fit, 2);
    sparsum_context_free(context);
    for (int index = 0; index < MODELS; index++)
        sparsum_model_free(models[index]);
    sparsum_model_free(wide_models[0]);
    sparsum_model_free(wide_models[1]);
    sample_free(&ratings);
    CHECK(unlink(output) == 0 && faults_held() == 0);
    return 0;
}
