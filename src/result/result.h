/* The inside of a result: a list of entries, whose fields are the command's own, then the ids of
 * their rows, and then any extra columns of an explanation. */
#ifndef FAROUT_RESULT_RESULT_H
#define FAROUT_RESULT_RESULT_H

#include "base/text/json.h"
#include "result/extra_columns.h"
#include "result/ids.h"
#include "result/writers/writer.h"
#include "source/id_types.h"

/* How the `content` that a command has computed is read as entries. */
struct result_kind {
    const char *function; /* the public function that makes it, for messages */
    const struct field *fields;
    size_t width; /* at most MOST_FIELDS */

    size_t content_size;          /* 0 for a result that has no entries */
    void (*clear)(void *content); /* frees what the content owns */
    /* Fills `width` data for each of up to MOST_ENTRIES entries, from any number of threads. Text
     * stays valid as long as the content. */
    farout_status (*read)(const void *content, int64_t first, size_t count, union datum *data,
                          farout_error *error);

    /* Formats of its own, or NULL. The one called "html" is its page. That is refused unless the
     * option "report" was set, which tells the command to gather what the page needs. */
    const struct writer *writers;
};

enum { ID_SOURCES = 3 };

struct farout_result {
    struct job job; /* after the run, only its budget, number of threads and temp_dir remain */
    struct result_kind kind;

    /* Set by the command's search */
    void *content;
    int64_t count;               /* of entries */
    struct extra_columns *extra; /* owned by the content; may be NULL */

    /* Set by farout_result_add_fields */
    struct ids *ids[ID_SOURCES]; /* of any groups, the rows and their neighbours; then NULL */
    struct field *fields;        /* those after the kind's own their names */
    size_t width;
    struct id_type *id_types; /* for each field of text; NULL if the run wanted text alone */

    farout_input *input, *reference; /* copies, only to tell which files must not be replaced */
    bool raw_text;
    char *cleaning;     /* JSON for the page; NULL without the option "report" */
    char *command_line; /* may be NULL */
    char *temp_dir;     /* likewise */
    char *stats;
    atomic_int streams; /* that are open; the last to go of them and the caller frees it */
};

/* Frees the content, if there is any. */
void farout_result_drop_content(farout_result *result);

/* Lists all the fields, and copies the ids of the field "row" and of any field "neighbor" or
 * "original". Unless `window` is 0, "row" gets the ids of its window's first and last row. */
farout_status farout_result_add_fields(farout_result *result, struct tables tables, int64_t window,
                                       struct search_stats *stats, farout_error *error);

/* The index of the field, or the result's width if it has none of that name. */
size_t farout_result_field(const farout_result *result, const char *name);

/* Writes the ids of `count` entries as a JSON array that has an object for each. */
farout_status farout_result_put_ids(const farout_result *result, int64_t first, size_t count,
                                    struct json *json, const char *key, struct monitor *monitor,
                                    farout_error *error);

/* farout_write_frame for the aligned table, given a frame that ends with the extra columns. */
farout_status farout_write_explained_table(const struct writer *writer, const struct frame *whole,
                                           const struct extra_columns *extra,
                                           const struct destination *destination,
                                           farout_error *error);

/* farout_result_print with progress and cancellation. `name` is for messages. */
farout_status farout_result_write(const farout_result *result, const struct writer *writer,
                                  FILE *stream, const char *name, const struct callbacks *callbacks,
                                  farout_error *error);

#endif
