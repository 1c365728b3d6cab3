/* Reads a result's entries whole and in order: the command's own fields, the ids and the extra
 * columns. */
#ifndef FAROUT_RESULT_ENTRIES_H
#define FAROUT_RESULT_ENTRIES_H

#include "result/result.h"

struct entry_reader {
    const farout_result *result;
    struct ids *ids[ID_SOURCES];
    struct extra_columns *extra;
    union datum own[MOST_ENTRIES * MOST_FIELDS];
};

/* A reader for a single call on the result. It needs no end. */
void farout_entry_reader_start(struct entry_reader *reader, const farout_result *result);

/* One that is independent of all other use of the result, on any thread. End it whether or not this
 * succeeds. */
farout_status farout_entry_reader_start_apart(struct entry_reader *reader,
                                              const farout_result *result, farout_error *error);
void farout_entry_reader_end(struct entry_reader *reader);

/* Fills a datum for each field, valid until the next call. `entry` is 0 or follows the last one. */
farout_status farout_entry_read(struct entry_reader *reader, int64_t entry, union datum *data,
                                farout_error *error);

#endif
