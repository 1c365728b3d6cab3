/* Statuses with messages, and the macro that passes them up. */
#ifndef FAROUT_BASE_ERROR_H
#define FAROUT_BASE_ERROR_H

#include "farout.h"

#define FAROUT_PRINTF(string, first) __attribute__((format(printf, string, first)))

#define FAROUT_TRY(call)                                                                           \
    do {                                                                                           \
        farout_status tried = (call);                                                              \
        if (tried != FAROUT_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

/* Describes a failure in `error`, which may be NULL, and evaluates to `status`. */
#define FAROUT_FAIL(error, status, ...) (farout_describe(error, 0, __VA_ARGS__), (status))

/* The same for a failed system call: adds the text of `number`, an errno value. */
#define FAROUT_FAIL_IO(error, number, ...)                                                         \
    (farout_describe(error, number, __VA_ARGS__), FAROUT_ERROR_IO)

#define FAROUT_FAIL_MEMORY(error) FAROUT_FAIL(error, FAROUT_ERROR_MEMORY, "out of memory")

void farout_describe(farout_error *error, int number, const char *format, ...) FAROUT_PRINTF(3, 4);

#endif
