/* A result's entries as Arrow record batches, in which ids and labels have their types again. */
#ifndef FAROUT_RESULT_ARROW_EXPORT_H
#define FAROUT_RESULT_ARROW_EXPORT_H

#include "formats/arrow/arrow_field.h"
#include "result/entries.h"

/* How one of the result's fields is exported. */
struct exported_field {
    const char *format;
    struct arrow_field type;
    size_t size; /* of a value, or of an offset */
};

struct result_export {
    struct entry_reader reader;
    struct exported_field *fields;
    union datum *data;  /* the entry last read */
    struct buffer utf8; /* its text that was last converted */
    bool in_budget;
    size_t full_rows, full_text_bytes; /* either ends a batch */
    int64_t done;                      /* the entries given so far */
};

/* Unless they are `in_budget`, the batches are no part of the result's memory, and may outlive it.
 * `monitor` may be NULL. End `export` whether or not this succeeds. */
farout_status farout_export_start(struct result_export *export, const farout_result *result,
                                  bool in_budget, struct monitor *monitor, farout_error *error);
void farout_export_end(struct result_export *export);

/* The caller releases what these two give. Past the last batch, it is released already. */
farout_status farout_export_schema(const struct result_export *export, struct ArrowSchema *schema,
                                   farout_error *error);
farout_status farout_export_next(struct result_export *export, struct ArrowArray *batch,
                                 farout_error *error);

#endif
