/* The wording and order of the facts are part of the checkpoint's format. A new option adds its
 * fact only when it is set, so that older checkpoints still match. */
#include "io/checkpoint/fingerprint.h"

#include "base/checksum.h"
#include "base/comm.h"
#include "base/numbers.h"
#include "base/text/decimal.h"
#include "io/file.h"
#include "io/input_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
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

static void put_text(FILE *list, const char *flag, const char *value)
{
    if (value && *value)
        put(list, "", "%s %s", flag, value);
    else
        put(list, "", "no %s", flag);
}

static void put_texts(FILE *list, const char *flag, const struct texts *texts)
{
    for (size_t i = 0; i < texts->count; i++)
        put_text(list, flag, texts->items[i]);
    put(list, "", "no %s%s", texts->count > 0 ? "further " : "", flag);
}

static void put_real(FILE *list, const char *flag, double value, bool given)
{
    char text[DECIMAL_SIZE];
    farout_decimal_real(value, text);
    put_text(list, flag, given ? text : NULL);
}

static void put_choice(FILE *list, const char *key, unsigned choice)
{
    const char *word = farout_options_choices(key);
    for (; choice > 0; choice--)
        word += strcspn(word, "|") + 1;
    put(list, "", "--%s %.*s", key, (int)strcspn(word, "|"), word);
}

static void put_question(FILE *list, const farout_options *options)
{
    size_t ranks = comm_ranks(options->comm);
    put(list, "", "%zu rank%s", ranks, ranks == 1 ? "" : "s");
    put(list, "", "-k %" PRId64, options->k);
    if (options->selection == SELECT_FRACTION)
        put_real(list, "--fraction", options->fraction, true);
    else if (options->selection == SELECT_RADIUS || options->selection == SELECT_MIN_SCORE)
        put_real(list, "--min-score", options->min_score, true);
    else
        put(list, "", "-n %" PRId64, options->n);
    put_choice(list, "score", options->score);
    put_choice(list, "metric", options->metric.kind);
    if (options->metric.kind == METRIC_MINKOWSKI)
        put_real(list, "P", options->metric.p, true);
    put_real(list, "--threshold-hint", options->threshold_hint, !isnan(options->threshold_hint));
    put(list, "", "%s--against", farout_options_reference(options) ? "" : "no ");
}

static void put_cleaning(FILE *list, const farout_options *options)
{
    put_text(list, "--columns", options->columns);
    put_text(list, "--exclude", options->exclude);
    put_text(list, "--id", options->id);
    put_text(list, "--label", options->label);
    put_text(list, "--categorical", options->categorical);
    put_text(list, "--names", options->names);
    put_texts(list, "--where", &options->where);
    put_texts(list, "--derive", &options->derive);
    if (options->scale == SCALE_AUTO)
        put_text(list, "--scale", "default");
    else
        put_choice(list, "scale", options->scale);
    put_real(list, "--clip", options->clip, options->clip > 0);
    put_real(list, "--max-missing", options->max_missing, true);
    put_choice(list, "missing", options->missing);
    put_text(list, "--na", options->na);
    put_text(list, "--format", options->format);
    put_text(list, "--dataset", options->dataset);
    put_text(list, "--delimiter", (char[]){options->delimiter, 0});
    put_choice(list, "header", options->header);
    put_choice(list, "decimal", options->decimal);
    put(list, "", "--skip-lines %" PRId64, options->skip_lines);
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
    if (!piped && stat(path, &status) != 0)
        return FAROUT_FAIL_IO(error, errno, "cannot open %s", path);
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
    size_t each = input->type == FAROUT_FLOAT32 ? sizeof(float) : sizeof(double);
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
    farout_status status = farout_input_list(input, file_order_of(job), &files, error);
    if (status == FAROUT_OK)
        status = put_files(list, job, name, &files, error);
    farout_texts_free(&files);
    return status;
}

/* Those that farout 0.1 did not write. */
static farout_status put_later_facts(FILE *list, const farout_options *options, farout_error *error)
{
    put(list, "", DEFAULTS_FACT);
    bool has_file = options->names && *options->names == '@';
    return has_file ? put_file(list, options->names + 1, SAMPLES, error) : FAROUT_OK;
}

farout_status farout_fingerprint_take(const struct job *job, const farout_input *input,
                                      struct fingerprint *fingerprint, farout_error *error)
{
    *fingerprint = (struct fingerprint){0};
    FILE *list = open_memstream(&fingerprint->bytes, &fingerprint->size);
    if (!list)
        return FAROUT_FAIL_MEMORY(error);
    const farout_input *reference = farout_options_reference(job->options);
    put_question(list, job->options);
    put_cleaning(list, job->options);
    farout_status status = put_input(list, job, "the input", input, error);
    if (status == FAROUT_OK && reference)
        status = put_input(list, job, "the --against table", reference, error);
    if (status == FAROUT_OK && !job->first_defaults)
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
