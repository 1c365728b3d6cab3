/* An output goes to the file that a link names, even if there is none yet. */
#include "folder.h"
#include "io/output.h"

#include <sys/stat.h>

static bool is_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

int main(void)
{
    char folder[] = FOLDER_PATTERN;
    folder_enter(folder);
    CHECK(mkdir("runs", 0700) == 0);
    CHECK(symlink("runs/latest", "out") == 0 && symlink("today", "runs/latest") == 0);
    CHECK(symlink("absent/today", "astray") == 0);

    farout_error error;
    struct output *output;
    CHECK_OK(farout_output_open("out", &output, &error), error);
    CHECK(fputs("whole", farout_output_stream(output)) >= 0);
    CHECK_OK(farout_output_commit(output, &error), error);
    farout_output_close(output);
    struct stat status;
    CHECK(stat("runs/today", &status) == 0 && status.st_size == 5);
    CHECK(is_link("out") && is_link("runs/latest"));

    CHECK(farout_output_open("astray", &output, &error) == FAROUT_ERROR_IO && is_link("astray"));
    folder_remove(folder);
    return 0;
}
