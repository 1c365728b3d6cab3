/* The checks of the C tests. A failed one says where, and ends the test. */
#ifndef FAROUT_TESTS_CHECK_H
#define FAROUT_TESTS_CHECK_H

#include "farout.h"

#include <stdlib.h>
#include <string.h>

/* The exit status of a test that cannot run here, which CTest reports as skipped. */
enum { CHECK_SKIPPED = 77 };

/* The arguments after the condition are a printf format and its values. */
#define CHECK_THAT(condition, ...)                                                                 \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: ", __FILE__, __LINE__);                                        \
            fprintf(stderr, __VA_ARGS__);                                                          \
            fputc('\n', stderr);                                                                   \
            _Exit(EXIT_FAILURE);                                                                   \
        }                                                                                          \
    } while (0)

#define CHECK(condition) CHECK_THAT(condition, "%s is false", #condition)

/* `call` returns a status, and describes a failure in the farout_error `error`. */
#define CHECK_OK(call, error) CHECK_THAT((call) == FAROUT_OK, "%s: %s", #call, (error).message)

#define CHECK_TEXT(actual, expected)                                                               \
    CHECK_THAT(strcmp(actual, expected) == 0, "got \"%s\", expected \"%s\"", actual, expected)

#endif
