/* Parsers for the values of options. Each stores the value at `to` and returns NULL, or returns what was
 * expected instead. */
#ifndef SPARSUM_CLI_VALUES_H
#define SPARSUM_CLI_VALUES_H

typedef const char *value_parser(const char *text, void *to);

/* For options that take no value. */
value_parser set_true, set_false, set_yes, set_no;

value_parser parse_text;                  /* const char * */
value_parser parse_separator;             /* const char *, from the text or a name such as "tab" */
value_parser parse_count, parse_positive; /* int32_t */
value_parser parse_rank, parse_threads;   /* int32_t */
value_parser parse_seed;                  /* uint64_t */
value_parser parse_size;                  /* uint64_t, from 512M */
value_parser parse_penalty;               /* double */
value_parser parse_share;                 /* double, from 0.8 or 80% */
value_parser parse_support;               /* a support */
value_parser parse_axis, parse_repeats, parse_solver, parse_metric, parse_weighting, parse_rank_by,
    parse_split_by, parse_one_file;
value_parser parse_decimal, parse_dates;
value_parser parse_effort, parse_method, parse_objective, parse_loss, parse_nmf_solver, parse_init;
value_parser parse_of_rows;                 /* sparsum_choice, from an axis */
value_parser append_text, append_condition; /* a text_list that has room */

#endif
