/* Writes and compares fingerprints.
 *
 * The wording and order of the facts are part of the checkpoint's format. An option that farout 0.1
 * did not record adds its fact only when it is set, so that older checkpoints still match. */
#include "io/checkpoint/fingerprint.h"

#include "base/checksum.h"
#include "base/numbers.h"
#include "io/file.h"
#include "io/input_files.h"
#include "job/option_value.h"
#include "metric/euclidean.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SAMPLE_BYTES = 16384, SAMPLES = 256, LEAST_SAMPLES = 2 };
#define DEFAULTS_FACT "the defaults of farout 0.2"
#define ARRAY_STRETCH (16 * MIB)

static FAROUT_PRINTF(3, 4) void put(FILE *list, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(list, format, arguments);
    va_end(arguments);
    fprintf(list, "%c%s%c", 0, name, 0);
}

/* ---- Options ---- */

/* The options that every fingerprint has, in their order. "n" stands for whichever option says
 * which rows to report. */
static const char *const RECORDED[] = {
    "k",           "n",           "score",   "metric",  "threshold-hint",
    "against",     "columns",     "exclude", "id",      "label",
    "categorical", "names",       "where",   "derive",  "scale",
    "clip",        "max-missing", "missing", "na",      "format",
    "dataset",     "delimiter",   "header",  "decimal", "skip-lines"};

static void put_value(FILE *list, const struct option_record *option, const char *value)
{
    if (value && *value)
        put(list, "", "%s%s %s", option_dashes(option), option->name, value);
    else
        put(list, "", "no --%s", option->name);
}

static void put_option(FILE *list, const farout_options *options,
                       const struct option_record *option)
{
    const void *field = (const char *)options + option->field;
    char room[DECIMAL_SIZE];
    if (option->type == OPTION_FILES) {
        put(list, "", "%s--%s", farout_option_is_default(options, option) ? "no " : "",
            option->name);
    } else if (option->type == OPTION_TEXTS) {
        const struct texts *texts = field;
        for (size_t i = 0; i < texts->count; i++)
            put_value(list, option, texts->items[i]);
        put(list, "", "no %s--%s", texts->count > 0 ? "further " : "", option->name);
    } else if (field == &options->table.scale && options->table.scale == SCALE_AUTO) {
        put_value(list, option, "default");
    } else if (field == &options->outliers.min_score) {
        farout_decimal_real(options->outliers.min_score, room);
        put_value(list, option, room);
    } else {
        put_value(list, option, farout_option_spell(options, option, room));
    }
    if (option->type == OPTION_METRIC && options->metric.kind == METRIC_MINKOWSKI) {
        farout_decimal_real(options->metric.p, room);
        put(list, "", "P %s", room);
    }
}

static const struct option_record *recorded_option(const farout_options *options, size_t index)
{
    const struct option_record *option = farout_option_find(RECORDED[index]);
    if (option->selection && selects_by_score(&options->outliers))
        return farout_option_find("min-score");
    if (option->selection && options->outliers.selection == SELECT_FRACTION)
        return farout_option_find("fraction");
    return option;
}

static void put_recorded_options(FILE *list, const struct job *job)
{
    size_t ranks = comm_ranks(job->comm);
    put(list, "", "%zu rank%s", ranks, ranks == 1 ? "" : "s");
    for (size_t i = 0; i < COUNT_OF(RECORDED); i++)
        put_option(list, job->options, recorded_option(job->options, i));
}

static void put_other_options(FILE *list, const farout_options *options)
{
    for (const struct option_record *option = farout_option_table; option->name; option++) {
        bool wanted = option->affects_answer && option->commands & IN_DETECT &&
                      !farout_option_is_default(options, option);
        for (size_t i = 0; wanted && i < COUNT_OF(RECORDED); i++)
            wanted = option != recorded_option(options, i);
        if (wanted)
            put_option(list, options, option);
    }
}

/* ---- Inputs ---- */

static farout_status sample_file(int file, const char *path, size_t size, size_t samples,
                                 uint32_t *checksum, farout_error *error)
{
    char bytes[SAMPLE_BYTES];
    for (size_t i = 0; i < samples; i++) {
        size_t first = part_start(size, samples, i);
        size_t count = min_size(part_start(size, samples, i + 1) - first, sizeof bytes);
        FAROUT_TRY(farout_file_read(file, path, (int64_t)first, bytes, count, error));
        *checksum = farout_checksum(*checksum, bytes, count);
    }
    return FAROUT_OK;
}

static farout_status put_file(FILE *list, const char *path, size_t samples, farout_error *error)
{
    struct stat status = {0};
    bool piped = strcmp(path, "-") == 0;
    if (!piped)
        FAROUT_TRY(farout_path_stat(path, &status, error));
    if (is_remote(path)) {
        put(list, path, "%" PRId64 " bytes, version %016" PRIx64, (int64_t)status.st_size,
            (uint64_t)status.st_mtim.tv_sec);
        return FAROUT_OK;
    }
    if (!S_ISREG(status.st_mode))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--checkpoint needs files that a later run can read again, and %s is "
                           "not one",
                           piped ? "standard input" : path);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", path);
    uint32_t checksum = 0;
    farout_status read = sample_file(file, path, (size_t)status.st_size, samples, &checksum, error);
    close(file);

    char modified[32] = "";
    struct tm time;
    if (gmtime_r(&status.st_mtim.tv_sec, &time))
        strftime(modified, sizeof modified, "%Y-%m-%d %H:%M:%S", &time);
    put(list, path, "%" PRId64 " bytes, modified %s.%09ld UTC, checksum %08" PRIx32,
        (int64_t)status.st_size, modified, status.st_mtim.tv_nsec, checksum);
    return read;
}

static farout_status put_files(FILE *list, const struct job *job, const char *name,
                               const struct texts *files, farout_error *error)
{
    put(list, name, "%zu file%s", files->count, files->count == 1 ? "" : "s");
    for (size_t i = 0; i < files->count; i++) {
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        FAROUT_TRY(put_file(list, files->items[i], max_size(SAMPLES / files->count, LEAST_SAMPLES),
                            error));
    }
    return FAROUT_OK;
}

static farout_status put_array(FILE *list, const struct job *job, const char *name,
                               const farout_input *input, farout_error *error)
{
    size_t each = type_bytes(input->type);
    size_t size = (size_t)input->rows * (size_t)input->columns * each;
    uint32_t checksum = 0;
    for (size_t done = 0; done < size; done += ARRAY_STRETCH) {
        FAROUT_TRY(farout_monitor_check(job->monitor, error));
        checksum = farout_checksum(checksum, (const char *)input->values + done,
                                   min_size(size - done, ARRAY_STRETCH));
    }
    put(list, name, "%" PRId64 " x %" PRId64 " float%zu, checksum %08" PRIx32, input->rows,
        input->columns, 8 * each, checksum);
    return FAROUT_OK;
}

static farout_status put_input(FILE *list, const struct job *job, const char *name,
                               const farout_input *input, farout_error *error)
{
    if (input->read || input->arrow)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "--checkpoint needs files or an array: a later run could not recognise "
                           "the rows of %s",
                           input->read ? "a callback" : "a data frame or Arrow stream");
    if (input->paths.count == 0)
        return put_array(list, job, name, input, error);
    struct texts files = {0};
    farout_status status = FAROUT_OK;
    for (size_t i = 0; i < input->paths.count && status == FAROUT_OK; i++)
        status = farout_path_list(input->paths.items[i], file_order_of(job), &files, error);
    if (status == FAROUT_OK)
        status = put_files(list, job, name, &files, error);
    farout_texts_free(&files);
    return status;
}

/* The facts that farout 0.1 did not write. */
static farout_status put_later_facts(FILE *list, const farout_options *options, farout_error *error)
{
    put(list, "", DEFAULTS_FACT);
    put_other_options(list, options);
    const char *names = names_file(&options->columns);
    return names ? put_file(list, names, SAMPLES, error) : FAROUT_OK;
}

farout_status farout_fingerprint_take(const struct job *job, const farout_input *input,
                                      struct fingerprint *fingerprint, farout_error *error)
{
    *fingerprint = (struct fingerprint){0};
    FILE *list = open_memstream(&fingerprint->bytes, &fingerprint->size);
    if (!list)
        return FAROUT_FAIL_MEMORY(error);
    put_recorded_options(list, job);
    farout_status status = put_input(list, job, "the input", input, error);
    if (status == FAROUT_OK && job->reference)
        status = put_input(list, job, "the --against table", job->reference, error);
    if (status == FAROUT_OK && !job->legacy_defaults)
        status = put_later_facts(list, job->options, error);
    bool failed = ferror(list);
    if (fclose(list) != 0 || failed || !fingerprint->bytes)
        return FAROUT_FAIL_MEMORY(error);
    return status;
}

/* ---- Comparing ---- */

static const char *after(const char *text)
{
    return text + strlen(text) + 1;
}

/* An entry beyond the list's end is all empty. */
static const char *next_entry(struct fingerprint list, const char *entry)
{
    return *entry && after(after(entry)) < list.bytes + list.size ? after(after(entry)) : "\0";
}

bool farout_fingerprint_has_defaults(struct fingerprint fingerprint)
{
    const char *entry = fingerprint.bytes;
    while (*entry && strcmp(entry, DEFAULTS_FACT) != 0)
        entry = next_entry(fingerprint, entry);
    return *entry;
}

farout_status farout_fingerprint_compare(struct fingerprint saved, struct fingerprint now,
                                         const char *folder, farout_error *error)
{
    const char *old = saved.bytes, *new = now.bytes;
    for (; strcmp(old, new) == 0; old = next_entry(saved, old), new = next_entry(now, new))
        if (!*old)
            return FAROUT_OK;
    if (*after(old) && *after(new))
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                           "the checkpoint in %s is for other data: %s had %s, and %s has %s; to "
                           "start afresh, empty the folder or name another",
                           folder, after(old), old, after(new), new);
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "the checkpoint in %s is for other options: it has %s, and this run has %s; "
                       "to start afresh, empty the folder or name another",
                       folder, *old && !*after(old) ? old : "no such option",
                       *new && !*after(new) ? new : "no such option");
}
