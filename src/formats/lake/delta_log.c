/* Chooses the files of a Delta log that give the latest version, and reads its commits. Old commits
 * may have been cleaned up, and a checkpoint may still be being written. */
#include "formats/lake/delta_log.h"

#include "formats/lines.h"
#include "io/folder.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>

#define TEN_DIGITS "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]"
#define VERSION "*/" DELTA_LOG "/0[0-8][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]" TEN_DIGITS

enum log_kind { LOG_OTHER, LOG_COMMIT, LOG_CHECKPOINT, LOG_V2_CHECKPOINT };

struct log_file {
    enum log_kind kind;
    int64_t version, parts; /* the number of files in its checkpoint */
};

static struct log_file classify(const char *path)
{
    struct log_file file = {LOG_OTHER, strtoll(basename(path), NULL, 10), 1};
    if (fnmatch(VERSION ".json", path, 0) == 0) {
        file.kind = LOG_COMMIT;
    } else if (fnmatch(VERSION ".checkpoint.parquet", path, 0) == 0) {
        file.kind = LOG_CHECKPOINT;
    } else if (fnmatch(VERSION ".checkpoint." TEN_DIGITS "." TEN_DIGITS ".parquet", path, 0) == 0) {
        file.kind = LOG_CHECKPOINT;
        file.parts = strtoll(path + strlen(path) - strlen("0123456789.parquet"), NULL, 10);
    } else if (fnmatch(VERSION ".checkpoint.*-*-*-*-*", path, 0) == 0) {
        file.kind = LOG_V2_CHECKPOINT;
    }
    return file;
}

static bool is_part_of(struct log_file file, struct log_file checkpoint)
{
    return file.kind == LOG_CHECKPOINT && file.version == checkpoint.version &&
           file.parts == checkpoint.parts;
}

/* The newest checkpoint that has all of its parts; its version is -1 if there is none. */
static struct log_file find_checkpoint(const struct texts *log)
{
    for (size_t last = log->count; last-- > 0;) {
        struct log_file checkpoint = classify(log->items[last]);
        int64_t found = 0;
        for (size_t i = last + 1; checkpoint.kind == LOG_CHECKPOINT && i-- > 0;) {
            struct log_file file = classify(log->items[i]);
            if (file.kind != LOG_OTHER && file.version < checkpoint.version)
                break;
            found += is_part_of(file, checkpoint);
        }
        if (found > 0 && found == checkpoint.parts)
            return checkpoint;
    }
    return (struct log_file){.version = -1};
}

/* Every version after the checkpoint must have its commit. */
static farout_status check_complete(const char *folder, const struct texts *log, int64_t reached,
                                    farout_error *error)
{
    int64_t latest = 0;
    for (size_t i = 0; i < log->count; i++) {
        struct log_file file = classify(log->items[i]);
        if (file.kind == LOG_V2_CHECKPOINT && file.version > reached)
            return farout_delta_refuse(folder, "v2Checkpoint", error);
        reached += file.kind == LOG_COMMIT && file.version == reached + 1;
        latest = file.kind != LOG_OTHER && file.version > latest ? file.version : latest;
    }
    if (reached >= latest)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_DATA,
                       "the log of the Delta table %s is damaged: it lacks version %" PRId64
                       ", and has no whole checkpoint from that version on",
                       folder, reached + 1);
}

static farout_status read_commit(struct stream *stream, action_fn *visit, void *context,
                                 farout_error *error)
{
    const char *file = farout_stream_name(stream);
    struct lines lines = {.stream = stream};
    size_t actions = 0;
    FAROUT_TRY(farout_stream_decode_text(stream, error));
    for (struct text line;;) {
        FAROUT_TRY(farout_lines_next(&lines, &line, error));
        if (!line.bytes)
            break;
        if (farout_text_trim(line).length == 0)
            continue;
        json_error_t fault;
        json_t *action =
            json_loadb(line.bytes, line.length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &fault);
        farout_status status =
            json_is_object(action)
                ? visit(context, action, file, error)
                : FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s, line %" PRId64 " is damaged: %s", file,
                              lines.number, action ? "it is no action" : fault.text);
        json_decref(action);
        FAROUT_TRY(status);
        actions++;
    }
    return actions > 0 ? FAROUT_OK
                       : FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s is damaged: it is empty", file);
}

farout_status farout_delta_replay(const char *folder, const struct texts *log, struct job *job,
                                  action_fn *visit, void *context, farout_error *error)
{
    struct log_file checkpoint = find_checkpoint(log);
    FAROUT_TRY(check_complete(folder, log, checkpoint.version, error));
    for (size_t i = 0; i < log->count; i++) {
        struct log_file file = classify(log->items[i]);
        bool is_commit = file.kind == LOG_COMMIT && file.version > checkpoint.version;
        if (!is_commit && !is_part_of(file, checkpoint))
            continue;
        struct stream *stream;
        FAROUT_TRY(farout_stream_open(log->items[i], job, &stream, error));
        farout_status status =
            is_commit ? read_commit(stream, visit, context, error)
                      : farout_delta_read_checkpoint(stream, job, visit, context, error);
        farout_stream_close(stream);
        FAROUT_TRY(status);
    }
    return FAROUT_OK;
}
