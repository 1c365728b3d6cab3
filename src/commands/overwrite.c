/* In `-o A B`, a wildcard may have given both names. The same words also repeat an earlier run, so
 * the files must tell the two apart: A may be replaced if farout wrote it, and B is not another
 * output of the same kind.
 *
 * The rows of --emit look like any table, so an output gets an extended attribute, its mark:
 * "KIND SIZE SECONDS.NANOSECONDS SOURCE". The size and the time invalidate it once the file is
 * edited. SOURCE is a checksum of the name of the run's first input. */
#include "commands/overwrite.h"

#include "base/checksum.h"
#include "io/input_files.h"
#include "job/options.h"
#include "result/writers/writer.h"
#include "source/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/xattr.h>
#include <unistd.h>

#define ATTRIBUTE "user.farout.output"

enum { MARK_BYTES = 96, HEAD_BYTES = 32 };

/* The values are the first letters of marks. */
enum kind {
    KIND_FOREIGN = 0,
    KIND_RESULT = 'r',
    KIND_ROWS = 'e',
    KIND_STORE = 'p',
    KIND_STATS = 's',
    KIND_PAGE = 'h'
};

struct mark {
    char text[MARK_BYTES];
};

/* ---- What a file holds ---- */

/* All of a mark but its source. */
static struct mark mark_start(enum kind kind, const struct stat *file)
{
    struct mark mark;
    snprintf(mark.text, sizeof mark.text, "%c %" PRId64 " %" PRId64 ".%09ld ", kind,
             (int64_t)file->st_size, (int64_t)file->st_mtim.tv_sec, file->st_mtim.tv_nsec);
    return mark;
}

static struct mark make_mark(enum kind kind, const struct stat *file, const char *source)
{
    struct mark mark = mark_start(kind, file);
    size_t used = strlen(mark.text);
    snprintf(mark.text + used, sizeof mark.text - used, "%08" PRIx32,
             farout_checksum(0, source, strlen(source)));
    return mark;
}

static struct mark read_mark(const char *path)
{
    struct mark mark = {""};
    getxattr(path, ATTRIBUTE, mark.text, sizeof mark.text - 1);
    return mark;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Not every file system keeps marks, so the commonest outputs are also known by their first
 * bytes. */
static enum kind kind_by_content(const char *path)
{
    static const struct {
        const char *start;
        enum kind kind;
    } known[] = {{"rank,row,score", KIND_RESULT},    {"row,score", KIND_RESULT},
                 {"row,rank,neighbor", KIND_RESULT}, {"row,original,distance", KIND_RESULT},
                 {STORE_MAGIC, KIND_STORE},          {"{\n  \"version\": \"", KIND_STATS},
                 {"<!DOCTYPE html>", KIND_PAGE}};
    char head[HEAD_BYTES] = "";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return KIND_FOREIGN;
    bool readable = read(file, head, sizeof head - 1) > 0;
    close(file);
    for (size_t i = 0; readable && i < COUNT_OF(known); i++)
        if (starts_with(head, known[i].start))
            return known[i].kind;
    return KIND_FOREIGN;
}

static bool has_content(const char *path, struct stat *file)
{
    return stat(path, file) == 0 && S_ISREG(file->st_mode) && file->st_size > 0;
}

static enum kind kind_of(const char *path)
{
    struct stat file;
    if (!has_content(path, &file))
        return KIND_FOREIGN;
    struct mark mark = read_mark(path);
    enum kind kind = (unsigned char)*mark.text;
    return kind && starts_with(mark.text, mark_start(kind, &file).text) ? kind
                                                                        : kind_by_content(path);
}

/* ---- The checks ---- */

/* Whether a run would lose what is at `path`. The library refuses to replace what the run reads,
 * and /dev/stdout and /dev/fd/N are appended to. */
static bool is_at_risk(const struct request *request, const char *path, struct stat *file)
{
    return path && has_content(path, file) && !farout_names_descriptor(path) &&
           !farout_run_reads(request->input, request->options, path);
}

static farout_status check_wildcard(const struct request *request, const char *flag,
                                    struct named_output output, farout_error *error)
{
    const char *path = output.path, *after = output.next_input;
    struct stat file;
    if (!after || !is_at_risk(request, path, &file))
        return FAROUT_OK;
    enum kind kind = kind_of(path);
    if (kind != KIND_FOREIGN &&
        (kind != kind_of(after) ||
         strcmp(read_mark(path).text, make_mark(kind, &file, after).text) == 0))
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "%s would replace %s, which looks like an input: %s follows it, as after a "
                       "wildcard; give %s another name, or add --overwrite",
                       flag, path, after, flag);
}

/* --stats and --report are easily taken for switches, and then get an input as their value. */
static farout_status check_kind(const struct request *request, const char *flag, const char *path,
                                const char *extension, enum kind kind, farout_error *error)
{
    struct stat file;
    if (!is_at_risk(request, path, &file) || has_extension(path, extension) ||
        kind_of(path) == kind)
        return FAROUT_OK;
    return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                       "%s takes the file to write, and would replace %s, which holds something "
                       "else; give it a name that ends in %s, or add --overwrite",
                       flag, path, extension);
}

farout_status farout_overwrite_check(const struct request *request, farout_error *error)
{
    if (request->overwrite)
        return FAROUT_OK;
    FAROUT_TRY(check_kind(request, "--stats", request->stats.path, ".json", KIND_STATS, error));
    FAROUT_TRY(check_kind(request, "--report", request->report.path, ".html", KIND_PAGE, error));
    FAROUT_TRY(check_wildcard(request, "--stats", request->stats, error));
    FAROUT_TRY(check_wildcard(request, "--report", request->report, error));
    return check_wildcard(request, "-o", request->output, error);
}

/* A failure to mark the file is ignored, since the file itself is complete. */
void farout_overwrite_mark(const struct request *request)
{
    const char *path = request->output.path;
    struct stat file;
    if (!path || farout_names_descriptor(path) || !has_content(path, &file))
        return;
    enum kind kind = request->options->output.emit != EMIT_NONE ? KIND_ROWS
                     : request->command == IN_PREPARE           ? KIND_STORE
                                                                : KIND_RESULT;
    struct mark mark = make_mark(kind, &file, request->input->paths.items[0]);
    setxattr(path, ATTRIBUTE, mark.text, strlen(mark.text), 0);
}
