/* What the readers of NPY's matrices and of its record arrays share. */
#ifndef FAROUT_FORMATS_NPY_NPY_H
#define FAROUT_FORMATS_NPY_NPY_H

#include "formats/reader.h"

/* A place in the header, which is a Python literal. */
struct cursor {
    const char *at, *end;
};

static inline bool take(struct cursor *cursor, const char *token)
{
    while (cursor->at < cursor->end && (*cursor->at == ' ' || *cursor->at == '\n'))
        cursor->at++;
    size_t length = strlen(token);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, token, length) != 0)
        return false;
    cursor->at += length;
    return true;
}

static inline bool take_string(struct cursor *cursor, struct text *text)
{
    if (!take(cursor, "'") && !take(cursor, "\""))
        return false;
    const char *close = cursor->at;
    while (close < cursor->end && *close != cursor->at[-1])
        close += *close == '\\' && close + 1 < cursor->end ? 2 : 1;
    if (close == cursor->end)
        return false;
    *text = (struct text){cursor->at, (size_t)(close - cursor->at)};
    cursor->at = close + 1;
    return true;
}

static inline bool take_length(struct cursor *cursor, int64_t *length)
{
    take(cursor, "");
    const char *start = cursor->at;
    for (*length = 0; cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';)
        if (__builtin_mul_overflow(*length, 10, length) ||
            __builtin_add_overflow(*length, *cursor->at++ - '0', length))
            return false;
    bool found = cursor->at > start;
    take(cursor, "L"); /* as Python 2 wrote them */
    return found;
}

/* Follows the rules of a format's `open`, for a matrix that starts at the stream's position. */
farout_status farout_npy_open(struct stream *stream, struct job *job, struct reader **reader,
                              farout_error *error);

/* Whether the array that starts with these bytes could hold a whole table, read or not: it has
 * fields or several columns, or is one pickled object such as a sparse matrix. */
bool farout_npy_may_be_table(struct text head);

/* Follows the rules of a format's `open`, for records that start at the stream's position. `fields`
 * is what follows the bracket that opens their list. */
farout_status farout_npy_records_open(struct stream *stream, struct job *job, struct cursor fields,
                                      int64_t rows, struct reader **reader, farout_error *error);

#endif
