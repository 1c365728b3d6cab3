/* Outputs reach the disk before they get their names, and their folder afterwards. */
#include "check.h"
#include "folder.h"
#include "io/output.h"

#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For each fsync: 'f' for a file or 'd' for a folder, and then the number of names in the
 * folder. */
static char calls[64];

static size_t count_names(void)
{
    glob_t found = {0};
    glob("{*,.farout-*}", GLOB_BRACE, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* This takes the place of the C library's. */
int fsync(int file) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    struct stat status;
    CHECK(fstat(file, &status) == 0 && status.st_size > 0);
    sprintf(calls + strlen(calls), "%c%zu ", S_ISDIR(status.st_mode) ? 'd' : 'f', count_names());
    return 0;
}

static void write_two(const char *expected)
{
    static const char *const names[] = {"a", "b"};
    struct output *outputs[2];
    farout_error error;
    for (size_t i = 0; i < 2; i++) {
        CHECK_OK(farout_output_open(names[i], &outputs[i], &error), error);
        fputs("text", farout_output_stream(outputs[i]));
    }
    *calls = '\0';
    CHECK_OK(farout_output_commit_all(outputs, 2, &error), error);
    CHECK_THAT(strcmp(calls, expected) == 0, "%s", calls);
    farout_output_close(outputs[0]);
    farout_output_close(outputs[1]);
    CHECK(count_names() == 2);
}

int main(void)
{
    char folder[] = FOLDER_PATTERN;
    folder_enter(folder);
    write_two("f0 f0 d2 d2 ");
    write_two("f2 f2 d2 d2 ");
    folder_remove(folder);
    return 0;
}
