/* No output replaces the file under a caller's array, or one that the caller has named. */
#include "check.h"
#include "farout.h"
#include "folder.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static const double VALUES[] = {0, 1, 3, 10};

static int create(const char *path)
{
    int file = open(path, O_CREAT | O_RDWR, 0600);
    CHECK(write(file, VALUES, sizeof VALUES) == sizeof VALUES);
    return file;
}

int main(void)
{
    char folder[] = FOLDER_PATTERN;
    folder_enter(folder);
    const void *mapped = mmap(NULL, sizeof VALUES, PROT_READ, MAP_SHARED, create("mapped"), 0);
    close(create("named"));
    close(create("other"));

    farout_error error;
    farout_options *options;
    farout_input *input;
    farout_result *result;
    CHECK_OK(farout_options_new(&options, &error), error);
    CHECK_OK(farout_options_set(options, "k", "1", &error), error);
    CHECK_OK(farout_input_array(mapped, FAROUT_FLOAT64, 4, 1, &input, &error), error);
    CHECK_OK(farout_input_protect(input, "named", &error), error);
    CHECK(farout_prepare(input, options, "mapped", &error) == FAROUT_ERROR_USAGE);
    CHECK_OK(farout_detect(input, options, &result, &error), error);
    farout_input_free(input);
    CHECK(farout_result_save(result, "mapped", &error) == FAROUT_ERROR_USAGE);
    CHECK(farout_result_save(result, "named", &error) == FAROUT_ERROR_USAGE);
    CHECK_OK(farout_result_save(result, "other", &error), error);
    farout_result_free(result);
    farout_options_free(options);
    folder_remove(folder);
    return 0;
}
