/* Lists a folder and a prefix in S3 alike, so that a table has the same rows in both. */
#include "io/folder.h"

#include "base/text/text.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>

enum { DEEPEST_FOLDER = 16 };

struct listing {
    enum file_order order;
    file_fn *visit;
    void *context;
};

/* Writers leave files such as _SUCCESS and .part-0.crc beside the parts, and Hadoop marks a folder
 * in S3 with an object name_$folder$. A partition's name may start with _ too. */
static bool is_hidden(struct text name)
{
    if (text_is(name, DELTA_LOG) || text_is(name, HUDI_LOG))
        return false;
    return *name.bytes == '.' || memmem(name.bytes, name.length, "_$folder$", 9) ||
           (*name.bytes == '_' && !memchr(name.bytes, '=', name.length));
}

int farout_paths_compare(const char *a, const char *b, enum file_order order)
{
    size_t start = 0;
    for (size_t i = 0; a[i] && a[i] == b[i]; i++)
        start = a[i] == '/' ? i + 1 : start;
    char x[PATH_MAX], y[PATH_MAX];
    snprintf(x, sizeof x, "%.*s", (int)strcspn(a + start, "/"), a + start);
    snprintf(y, sizeof y, "%.*s", (int)strcspn(b + start, "/"), b + start);
    int difference = order == ORDER_NUMERIC ? strverscmp(x, y) : strcmp(x, y);
    return difference ? difference : strcmp(a, b);
}

bool farout_is_folder(const char *path, int64_t *size)
{
    struct stat status = {0};
    bool found = strcmp(path, "-") != 0 && farout_path_stat(path, &status, NULL) == FAROUT_OK;
    *size = S_ISREG(status.st_mode) ? status.st_size : -1;
    return found ? S_ISDIR(status.st_mode) : is_remote(path);
}

/* ---- On disk ---- */

static int is_shown(const struct dirent *entry)
{
    return !is_hidden(text_of(entry->d_name));
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEEPEST_FOLDER */
static farout_status list_files(const char *folder, const struct listing *listing, int depth,
                                farout_error *error)
{
    if (depth == DEEPEST_FOLDER)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s: folders nest more than %d deep", folder,
                           DEEPEST_FOLDER);
    struct dirent **entries;
    int count = scandir(folder, &entries, is_shown,
                        listing->order == ORDER_NUMERIC ? versionsort : by_bytes);
    if (count < 0)
        return FAROUT_FAIL_IO(error, errno, "cannot list %s", folder);

    farout_status status = FAROUT_OK;
    for (int i = 0; i < count; i++) {
        char child[PATH_MAX + NAME_MAX + 2];
        int64_t size;
        snprintf(child, sizeof child, "%s%s%s", folder, slash_after(folder), entries[i]->d_name);
        if (status == FAROUT_OK)
            status = farout_is_folder(child, &size)
                         ? list_files(child, listing, depth + 1, error)
                         : listing->visit(listing->context, child, size, error);
        free(entries[i]);
    }
    free(entries);
    return status;
}

/* ---- In S3 ---- */

struct object {
    char *path;
    int64_t size;
};

struct objects {
    size_t prefix_length;
    struct object *items;
    size_t count, capacity;
};

static farout_status add_object(void *context, const char *path, int64_t size, farout_error *error)
{
    struct objects *objects = context;
    for (const char *name = path + objects->prefix_length; *name; name += *name == '/') {
        size_t length = strcspn(name, "/");
        if (is_hidden((struct text){name, length}))
            return FAROUT_OK;
        name += length;
    }
    if (objects->count == objects->capacity) {
        objects->capacity = 2 * objects->capacity + 1;
        struct object *items = reallocarray(objects->items, objects->capacity, sizeof *items);
        if (!items)
            return FAROUT_FAIL_MEMORY(error);
        objects->items = items;
    }
    struct object *object = &objects->items[objects->count++];
    *object = (struct object){strdup(path), size};
    return object->path ? FAROUT_OK : FAROUT_FAIL_MEMORY(error);
}

static int by_path(const void *a, const void *b, void *order)
{
    const struct object *x = a, *y = b;
    return farout_paths_compare(x->path, y->path, *(enum file_order *)order);
}

static farout_status list_objects(const char *prefix, struct listing *listing, farout_error *error)
{
    struct objects objects = {.prefix_length = strlen(prefix)};
    farout_status status = farout_remote_list(prefix, add_object, &objects, error);
    if (status == FAROUT_OK && objects.count > 0)
        qsort_r(objects.items, objects.count, sizeof *objects.items, by_path, &listing->order);
    for (size_t i = 0; i < objects.count; i++) {
        const struct object *object = &objects.items[i];
        if (status == FAROUT_OK)
            status = listing->visit(listing->context, object->path, object->size, error);
        free(object->path);
    }
    free(objects.items);
    return status;
}

farout_status farout_folder_list(const char *folder, enum file_order order, file_fn *visit,
                                 void *context, farout_error *error)
{
    struct listing listing = {order, visit, context};
    return is_remote(folder) ? list_objects(folder, &listing, error)
                             : list_files(folder, &listing, 0, error);
}
