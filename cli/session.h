/* One run of a command: what it has opened, and the steps that commands share. */
#pragma once

#include <jansson.h>

#include "arguments.h"
#include "console.h"
#include "files.h"

typedef struct session {
    const command *command;
    arguments arguments;
    console console;
    sparsum_error error;
    sparsum_context *context;
    sparsum_table *table; /* the report gives its shape, or else the model's */
    sparsum_table *second_table;
    sparsum_model *model;
    sparsum_result *result;
    sparsum_groups *groups;
    int32_t *labels;    /* of --labels */
    json_t *iterations; /* for the report; NULL unless the command iterates */
    json_t *levels;     /* likewise */
    json_t *quality;    /* more keys for the report, or NULL */
    bool report_is_incomplete;
    bool is_incomplete; /* a part of the work has failed and said so, and the rest is written */
    bool relayed;       /* mpirun passes standard output on, and poses as a terminal wherever it goes */
    bool assists;       /* a rank other than 0, which says and writes nothing */
} session;

#define say(run, ...) console_say(&(run)->console, __VA_ARGS__)

/* Checks that the outputs can be written and would destroy no input, and makes the context. */
sparsum_status session_open(session *run, const sparsum_collectives *links);
void session_close(session *run);

/* For commands that fit a model: fails unless -o names a place for it. */
sparsum_status session_require_output(session *run);

/* For the commands on concepts: reads the table, and gives --min-support as a count. */
sparsum_status session_read_context(session *run, int32_t *min_support);

/* Each says what it read or wrote. The data, or the model, is the first operand. */
sparsum_status session_read_table(session *run, const char *path, sparsum_table **table);
sparsum_status session_read_data(session *run);
sparsum_status session_load_model(session *run);
sparsum_status session_save_model(session *run);
sparsum_status session_write_result(session *run);
sparsum_status session_write(session *run, sparsum_result *result, const char *path,
                             sparsum_write_options options);
sparsum_status session_write_text(session *run, sparsum_text text);

/* From a file, or for NULL from the items' own symbols. session_write_result does it by itself. */
sparsum_status session_add_names(session *run, sparsum_result *result, const char *path);

/* The text of a result that is a picture. */
sparsum_status session_only_cell(session *run, sparsum_text *text);

/* `usual` is the method's own rule. */
void session_say_repeats(session *run, sparsum_repeats usual);

/* How many of the second table's ids the model lacks, as a wrong file would show there. */
void session_say_unknown(session *run, const char *consequence);
void session_say_unknown_ids(session *run, const sparsum_table *table, sparsum_axis axis, const char *noun,
                             const char *consequence);
void session_say_device(session *run);
void session_say_seen(session *run, bool keep_seen, int64_t seen_pairs, int64_t records);
void session_say_split(session *run, bool by_time, int64_t train, int64_t test);

/* How the commands on concepts end: with a list and its length, or with a count for the report too. */
sparsum_status session_list_found(session *run, const char *noun);
void session_say_concepts(session *run, int64_t count);

/* In report.c. */
void report_append(session *run, json_t **list, json_t *entry); /* to `iterations` or `levels` */
void report_add_keys(session *run, json_t *keys);
json_t *report_real(double number, json_t *otherwise); /* for a negative one, which doesn't apply */
sparsum_status report_write(session *run);
