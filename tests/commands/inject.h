/* Stands between farout and the C library, by the linker's --wrap: makes chosen calls fail, and
 * counts what has been taken and not given back. */
#ifndef FAROUT_TESTS_FAULTS_INJECT_H
#define FAROUT_TESTS_FAULTS_INJECT_H

#include <stdbool.h>
#include <stdio.h>

enum fault {
    FAULT_NONE,
    FAULT_ALLOCATION, /* of memory, a mapping or a thread, with ENOMEM */
    FAULT_READ,       /* or opening to read, with EIO */
    FAULT_WRITE,      /* or creating, extending, naming or closing a file, with ENOSPC */
    FAULT_CHANGE,     /* the read succeeds, after `change` has been called */
    FAULT_STUTTER     /* every read and write is first interrupted, and then cut short */
};

struct plan {
    enum fault fault;
    long at;      /* which of those calls fails, from 0 */
    bool lasting; /* and all that follow */
    void (*change)(void);
    const char *changed; /* the path of the file; reads count from when it is opened */
};

void inject_start(struct plan plan);
/* Returns whether the fault occurred. */
bool inject_stop(void);

/* What is held now that was not at inject_start, such as "a mapping", or NULL. */
const char *inject_leak(void);

/* A stream on a descriptor, whose writes can fail. */
FILE *inject_stream(int file);

#endif
