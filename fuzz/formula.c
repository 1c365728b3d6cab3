/* Fuzzes --where and --derive: the input is a formula, which is tried as each on a fixed table. */
#include "farout.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const char *data, size_t size);

static const char table[] = "a,b,a-b,t,id,v[0]\n"
                            "1,2.5,,AAA,4295806720123456789,2024-01-01\n"
                            "-1e300,0,3,,007,caf\xe9\n";

static void try_as(const char *key, const char *formula, const farout_input *input, FILE *nowhere)
{
    farout_options *options;
    farout_error error;
    if (farout_options_new(&options, NULL) || farout_options_set(options, "threads", "1", NULL))
        abort();
    if (farout_options_set(options, key, formula, NULL) == FAROUT_OK)
        farout_inspect(input, options, nowhere, "json", &error);
    farout_options_free(options);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    static farout_input *input;
    static FILE *nowhere;
    if (!input) {
        char path[32];
        int file = memfd_create("table", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
        nowhere = fopen("/dev/null", "we");
        if (!nowhere || write(file, table, strlen(table)) < 0 ||
            farout_input_files(&(const char *){path}, 1, &input, NULL))
            abort();
    }
    char *formula = strndup(size > 0 ? data : "", size);
    try_as("where", formula, input, nowhere);
    try_as("derive", formula, input, nowhere);
    free(formula);
    return 0;
}
