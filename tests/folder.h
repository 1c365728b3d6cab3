/* A working folder of a C test's own. */
#ifndef FAROUT_TESTS_FOLDER_H
#define FAROUT_TESTS_FOLDER_H

#include "check.h"

#include <ftw.h>
#include <unistd.h>

#define FOLDER_PATTERN "/tmp/farout-test-XXXXXX"

/* Fills in a copy of FOLDER_PATTERN, makes that folder and moves there. */
static inline void folder_enter(char *folder)
{
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
}

static inline int folder_remove_one(const char *path, const struct stat *status, int kind,
                                    struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static inline void folder_remove(const char *folder)
{
    CHECK(nftw(folder, folder_remove_one, 16, FTW_DEPTH | FTW_PHYS) == 0);
}

#endif
