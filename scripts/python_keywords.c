/* Writes python/farout/_keywords.py from the option table. `make keywords` runs it. */
#include "job/option_table.h"

#include <stdio.h>
#include <string.h>

static const char OPENING[] =
    "\"\"\"Each function's keywords: the command's options, with `_` for `-`. None is the "
    "default.\n\n"
    "`make keywords` writes this file from src/job/option_table.c.\"\"\"\n\n"
    "import os\n"
    "from collections.abc import Callable, Iterable, Mapping, Sequence\n"
    "from typing import Any, Literal, TypeAlias, TypedDict\n\n"
    "Path: TypeAlias = str | os.PathLike[str]\n"
    "Columns: TypeAlias = str | int | Iterable[str | int]\n"
    "Size: TypeAlias = str | int  # \"4G\", or bytes\n"
    "ProgressFn: TypeAlias = Callable[[str, str, int, int], object]  # phase, unit, done, total\n";

static const struct function {
    const char *class;
    unsigned command;
    const char *parameters; /* options that its signature names, or that it does not offer */
} functions[] = {
    {"InspectOptions", IN_INSPECT, ""},
    {"PrepareOptions", IN_PREPARE, ""},
    {"DetectOptions", IN_DETECT, " k n emit "},
    {"ScoreOptions", IN_SCORE, " k emit "},
    {"NeighborsOptions", IN_NEIGHBORS, " k "},
    {"DuplicatesOptions", IN_DUPLICATES, " radius emit "},
    {"ClassifyOptions", IN_CLASSIFY, " k train label "},
    {"DistancesOptions", IN_DISTANCES, ""},
    {"DensityOptions", IN_DENSITY, ""},
    {"MapperOptions", IN_MAPPER, ""},
    {"SubspacesOptions", IN_SUBSPACES, " epsilon "},
};

/* Keywords whose type in Python is not the usual one for their option's. */
static const char *const special_types[][2] = {
    {"names", "str | Iterable[str]"},
    {"na", "str | float | Iterable[str | float]"},
    {"weight", "Mapping[Any, float] | str | Sequence[str]"},
    {"latitude", "str | int"},
    {"longitude", "str | int"},
    {"dataset", "str | int"},
    {"header", "bool"},
    {"lens", "str | Sequence[str]"},
    {"report", "Path | bool"},
    {"quiet", "bool"},
    {"algorithm", "str"},
    {"estimate", "str"},
    {"method", "str"},
};

static const char *const usual_types[] = {
    [OPTION_COUNT] = "int",      [OPTION_WHOLE] = "int",
    [OPTION_THREADS] = "int",    [OPTION_OPTIMIZATIONS] = "str | Sequence[str]",
    [OPTION_SIZE] = "Size",      [OPTION_REAL] = "float",
    [OPTION_DISTANCE] = "float", [OPTION_POSITIVE] = "float",
    [OPTION_SHARE] = "float",    [OPTION_FRACTION] = "float",
    [OPTION_SWITCH] = "bool",    [OPTION_METRIC] = "str",
    [OPTION_DEVICE] = "str",     [OPTION_DELIMITER] = "str",
    [OPTION_TEXT] = "str",       [OPTION_PATH] = "Path",
    [OPTION_LIST] = "Columns",   [OPTION_TEXTS] = "str | Sequence[str]",
    [OPTION_FILES] = "Any",      [OPTION_SHELL] = NULL,
};

/* NULL for a choice among words, and for an option that Python does not have. */
static const char *type_of(const struct option_record *option)
{
    for (size_t i = 0; i < COUNT_OF(special_types); i++)
        if (strcmp(option->name, special_types[i][0]) == 0)
            return special_types[i][1];
    return usual_types[option->type];
}

static void put_replacing(const char *text, char old, const char *new)
{
    for (; *text; text++) {
        if (*text == old)
            fputs(new, stdout);
        else
            putchar(*text);
    }
}

static void put_keyword(const struct option_record *option)
{
    const char *type = type_of(option);
    if (!type && !option->choices)
        return;
    fputs("    ", stdout);
    put_replacing(option->name, '-', "_");
    if (type) {
        printf(": %s | None\n", type);
        return;
    }
    fputs(": Literal[\"", stdout);
    put_replacing(option->choices, '|', "\", \"");
    fputs("\"] | None\n", stdout);
}

static bool is_common(const struct option_record *option)
{
    return (option->commands & IN_READERS) == IN_READERS;
}

static void put_function(const struct function *function)
{
    printf("\n\nclass %s(TableOptions, total=False):\n", function->class);
    for (const struct option_record *option = farout_option_table; option->name; option++) {
        char word[64];
        snprintf(word, sizeof word, " %s ", option->name);
        if (option->commands & function->command && !is_common(option) &&
            !strstr(function->parameters, word))
            put_keyword(option);
    }
}

int main(void)
{
    printf("%s\n\nclass TableOptions(TypedDict, total=False):\n", OPENING);
    for (const struct option_record *option = farout_option_table; option->name; option++)
        if (is_common(option))
            put_keyword(option);
    puts("    progress: ProgressFn | None");
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        put_function(&functions[i]);

    fputs("\n\n# The library takes the items of these one at a time.\nLISTS = {\n", stdout);
    for (const struct option_record *option = farout_option_table; option->name; option++) {
        if (option_grows(option) && option->type != OPTION_FILES) {
            fputs("    \"", stdout);
            put_replacing(option->name, '-', "_");
            puts("\",");
        }
    }
    puts("}");
    return fflush(stdout) != 0;
}
