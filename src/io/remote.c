/* Joins the S3 module to paths, the budget and messages. */
#include "io/remote.h"

#include "base/buffer.h"
#include "base/numbers.h"
#include "base/text/text.h"
#include "io/module.h"
#include "io/s3/s3_module.h"

#include <errno.h>
#include <limits.h>

/* A request takes about as long as fetching SMALL_OBJECT, so such an object is fetched whole. */
#define SMALL_OBJECT MIB
#define FIRST_WINDOW (64 * KIB)
#define LARGEST_WINDOW (16 * MIB)

enum { WINDOW_SHARE = 32 }; /* of the budget */

struct remote {
    const struct s3_module *module;
    struct s3_object *object;
    struct s3_status status;
    const char *path;
    struct budget *budget;

    struct buffer window; /* holds the object's bytes from `window_start` on */
    int64_t window_start, pulled;
};

static const char *without_prefix(const char *path)
{
    return path + strlen(REMOTE_PREFIX);
}

/* Keys that are written into an address would be repeated in every message that names it. */
static farout_status load_module(const char *path, const struct s3_module **module,
                                 farout_error *error)
{
    const char *bucket = without_prefix(path);
    size_t length = strcspn(bucket, "/");
    if (strcspn(bucket, ":@?") < length || strstr(bucket, "secret_key="))
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE,
                           "an address is s3://BUCKET/PREFIX and no more; give keys in "
                           "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in "
                           "AWS_ENDPOINT_URL");
    if (length == 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_USAGE, "%s names no bucket", path);
    return farout_module_load(MODULE_S3, path, "in S3", (const void **)module, error);
}

static farout_status refuse(const char *action, const char *path, const farout_error *cause,
                            farout_error *error)
{
    const char *said = cause->message, *library = strstr(said, "AWS Error ");
    const char *advice = "";
    if (strstr(said, "NETWORK_CONNECTION"))
        advice = "; check the network and AWS_ENDPOINT_URL";
    else if (strstr(said, "ACCESS") || strstr(said, "SIGNATURE") || strcasestr(said, "token") ||
             strstr(said, "HTTP status 40"))
        advice = "; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
    else if (strstr(said, "Path does not exist") || strstr(said, "Not a regular file"))
        said = strchr(path, '*') ? "patterns are not expanded in S3; give the folder"
                                 : "there is no such object, and none under it";
    said = library ? library : said; /* what precedes it repeats the path */
    size_t length = strlen(said);
    length -= length > 0 && said[length - 1] == '.';
    return FAROUT_FAIL(error, FAROUT_ERROR_IO, "cannot %s %s: %.*s%s", action, path, (int)length,
                       said, advice);
}

/* ---- Listing ---- */

struct listing {
    file_fn *visit;
    void *context;
};

static farout_status visit_object(void *context, const char *key, int64_t size, farout_error *error)
{
    const struct listing *listing = context;
    char path[PATH_MAX];
    snprintf(path, sizeof path, REMOTE_PREFIX "%s", key);
    return listing->visit(listing->context, path, size, error);
}

farout_status farout_remote_list(const char *path, file_fn *visit, void *context,
                                 farout_error *error)
{
    const struct s3_module *module;
    FAROUT_TRY(load_module(path, &module, error));
    farout_error cause;
    struct listing listing = {visit, context};
    farout_status status = module->list(without_prefix(path), visit_object, &listing, &cause);
    if (status == FAROUT_OK || status == FAROUT_ERROR_IO)
        return status == FAROUT_OK ? FAROUT_OK : refuse("list", path, &cause, error);
    return FAROUT_FAIL(error, status, "%s", cause.message);
}

/* ---- Objects ---- */

static farout_status open_object(struct remote *remote, farout_error *error)
{
    FAROUT_TRY(load_module(remote->path, &remote->module, error));
    farout_error cause;
    if (remote->module->open(without_prefix(remote->path), &remote->object, &remote->status,
                             &cause) != FAROUT_OK)
        return refuse("open", remote->path, &cause, error);
    return FAROUT_OK;
}

farout_status farout_path_stat(const char *path, struct stat *status, farout_error *error)
{
    if (!is_remote(path))
        return stat(path, status) == 0 ? FAROUT_OK
                                       : FAROUT_FAIL_IO(error, errno, "cannot open %s", path);
    struct remote remote = {.path = path};
    FAROUT_TRY(open_object(&remote, error));
    remote.module->close(remote.object);
    *status =
        (struct stat){.st_mode = S_IFREG,
                      .st_size = remote.status.size,
                      .st_mtim.tv_sec = (time_t)farout_text_hash(text_of(remote.status.version))};
    return FAROUT_OK;
}

farout_status farout_remote_open(const char *path, struct budget *budget, struct remote **remote,
                                 farout_error *error)
{
    FAROUT_TRY(FAROUT_ALLOCATE(budget, *remote, 1, error));
    **remote = (struct remote){.path = path, .budget = budget};
    return open_object(*remote, error);
}

void farout_remote_close(struct remote *remote)
{
    if (!remote)
        return;
    if (remote->object)
        remote->module->close(remote->object);
    farout_release(remote->window.bytes);
    farout_release(remote);
}

int64_t farout_remote_size(const struct remote *remote)
{
    return remote->status.size;
}

static int64_t window_end(const struct remote *remote)
{
    return remote->window_start + (int64_t)remote->window.length;
}

farout_status farout_remote_read(const struct remote *remote, int64_t offset, void *buffer,
                                 size_t size, farout_error *error)
{
    farout_error cause;
    if (size == 0)
        return FAROUT_OK;
    if (offset >= remote->window_start && offset + (int64_t)size <= window_end(remote))
        memcpy(buffer, remote->window.bytes + (offset - remote->window_start), size);
    else if (remote->module->read(remote->object, offset, buffer, size, &cause) != FAROUT_OK)
        return refuse("read", remote->path, &cause, error);
    return FAROUT_OK;
}

/* Windows grow, since some readers want only the start of an object. */
static farout_status advance_window(struct remote *remote, farout_error *error)
{
    struct buffer *window = &remote->window;
    size_t left = (size_t)(remote->status.size - remote->pulled);
    size_t most = min_size(farout_budget_limit(remote->budget) / WINDOW_SHARE, LARGEST_WINDOW);
    size_t size = left <= SMALL_OBJECT ? left : max_size(4 * window->length, FIRST_WINDOW);
    size = min_size(min_size(size, left), most);
    window->length = 0;
    remote->window_start = remote->pulled;
    FAROUT_TRY(farout_buffer_reserve(window, remote->budget, size, 0, error));
    FAROUT_TRY(farout_remote_read(remote, remote->pulled, window->bytes, size, error));
    window->length = size;
    return FAROUT_OK;
}

farout_status farout_remote_pull(struct remote *remote, void *buffer, size_t size, size_t *got,
                                 farout_error *error)
{
    if (remote->pulled == window_end(remote) && remote->pulled < remote->status.size)
        FAROUT_TRY(advance_window(remote, error));
    *got = min_size(size, (size_t)(window_end(remote) - remote->pulled));
    remote->pulled += (int64_t)*got;
    return farout_remote_read(remote, remote->pulled - (int64_t)*got, buffer, *got, error);
}
