/* The inside of a result, what each kind of result supplies, and the ways of writing one that the
 * command needs. */
#ifndef FAROUT_RESULT_RESULT_H
#define FAROUT_RESULT_RESULT_H

#include "base/text/json.h"
#include "io/output.h"
#include "result/writers/writer.h"
#include "search/tables.h"

struct extra_columns;

/* A command whose result is a list of entries. Its `content` is what it computes and keeps. */
struct result_kind {
    const char *function; /* the public one, for messages */

    /* The ids of the field "row" follow these, and then those of "neighbor" if there is one. */
    const struct field *fields;
    size_t width; /* at most MOST_FIELDS */
    bool windows; /* with the option "window", "row" has the ids of a window's first and last row */
    bool resumable;      /* whether it takes the option "checkpoint" */
    bool scales;         /* whether --scale auto may scale its table */
    bool ranks;          /* whether a small table lowers the default k */
    bool shows_meanings; /* whether identifiers, times and the like follow the --id columns */

    /* NULL opens the input, and the options' reference if there is one. The caller closes whatever
     * this leaves in `tables`, also after a failure. */
    farout_status (*open)(struct job *job, const farout_input *input, struct tables *tables,
                          farout_error *error);
    /* Computes the content, which is freed also after a failure. It may be called again when a
     * table is revised. The content outlives the tables, and all of the job but its budget. */
    farout_status (*answer)(struct job *job, struct tables tables, void **content,
                            struct search_stats *stats, farout_error *error);
    void (*free)(void *content); /* never given NULL */
    /* For a kind that runs on several ranks: whether `answer` then leaves undone something that
     * needs every row, and how the first rank does that on the whole tables. */
    bool (*needs_whole)(const struct job *job);
    farout_status (*complete)(struct job *job, struct tables tables, void *content,
                              struct search_stats *stats, farout_error *error);

    int64_t (*count)(const void *content);
    /* Fills `width` data for each of up to MOST_ENTRIES entries, from any number of threads. Text
     * stays valid as long as the content. */
    farout_status (*read)(const void *content, int64_t first, size_t count, union datum *data,
                          farout_error *error);
    /* Adds the kind's own statistics (see report/stats.h), while the options last. May be NULL. */
    void (*describe)(const farout_result *result, struct json *json);
    /* Gives NULL, or the columns of explanations that the content has. May be NULL. */
    struct extra_columns *(*extra)(const void *content);

    /* Formats of its own, or NULL. The one called "html" is its page, for which `answer` must
     * gather what it needs when the option `report` is set; without that it is refused. */
    const struct writer *writers;
};

/* Opens the tables, has the kind answer, and keeps only what the result needs. */
farout_status farout_run(const struct result_kind *kind, const farout_input *input,
                         const farout_options *options, farout_result **result,
                         farout_error *error);

/* The same for a kind that needs more than the options: `answer` finds `argument` in `*content`,
 * and must replace it. */
farout_status farout_run_with(const struct result_kind *kind, void *argument,
                              const farout_input *input, const farout_options *options,
                              farout_result **result, farout_error *error);

/* Further work on a finished result, while its job runs and its tables are still open. The result
 * has everything but its statistics. A failure fails the run. */
struct sequel {
    /* Comes before the search, to refuse at once what `run` would. */
    farout_status (*check)(void *context, const struct job *job, struct tables tables,
                           farout_error *error);
    farout_status (*run)(void *context, farout_result *result, struct tables tables,
                         struct search_stats *stats, farout_error *error);
    void *context;
};

/* farout_run_with, and then the sequel unless that is NULL. */
farout_status farout_run_then(const struct result_kind *kind, void *argument,
                              const struct sequel *sequel, const farout_input *input,
                              const farout_options *options, farout_result **result,
                              farout_error *error);

/* The rest of a kind whose content is a `struct sorter` of `struct row_value`, with the fields
 * "row" and a real. */
void farout_values_free(void *content);
int64_t farout_values_count(const void *content);
farout_status farout_values_read(const void *content, int64_t first, size_t count,
                                 union datum *data, farout_error *error);

enum { ID_SOURCES = 2 };

struct farout_result {
    struct job job; /* kept for its budget and its number of threads */
    const struct result_kind *kind;
    void *content;
    farout_input *input, *reference; /* copies, only to tell which files must not be replaced */
    struct ids *ids[ID_SOURCES];     /* of the rows and of their neighbours; may be NULL */
    struct extra_columns *extra;     /* the content's; may be NULL */
    struct field
        *fields; /* the kind's, the ids' and the extra ones; the last two own their names */
    size_t width;
    bool raw_text;
    char *cleaning;     /* JSON for the page; NULL without the option `report` */
    char *command_line; /* may be NULL */
    char *stats;
};

/* The index of the field, or the result's width. */
size_t farout_result_field(const farout_result *result, const char *name);

/* farout_result_print with progress and cancellation. `name` is for messages. */
farout_status farout_result_write(const farout_result *result, const struct writer *writer,
                                  FILE *stream, const char *name, const struct callbacks *callbacks,
                                  farout_error *error);

/* Ends a run that gave `status`: keeps both its file and its result, or neither. */
farout_status farout_close_with_result(struct output *output, farout_status status,
                                       farout_result **result, farout_error *error);

#endif
