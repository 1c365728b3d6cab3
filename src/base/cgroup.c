/* Finds the process's group in each mounted hierarchy, and reads the limits from there upwards. */
#include "base/cgroup.h"

#include "base/error.h"
#include "base/numbers.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_BYTES = 2 * PATH_MAX };

struct controller {
    const char *name;
    size_t (*limit_in)(const char *folder);
};

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* ---- One group ---- */

/* The file's word number `index`. SIZE_MAX stands for "max", for -1, and for no such file. */
static size_t number_in(const char *folder, const char *name, size_t index)
{
    FILE *file = open_in(folder, name);
    if (!file)
        return SIZE_MAX;
    char line[64], *next = fgets(line, sizeof line, file);
    fclose(file);
    long long number = 0;
    for (size_t i = 0; next && i <= index; i++)
        number = strtoll(next, &next, 10);
    return number > 0 ? (size_t)number : SIZE_MAX;
}

/* Above memory.high a process is not killed, but is slowed to a crawl. */
static size_t memory_in(const char *folder)
{
    size_t most = min_size(number_in(folder, "memory.max", 0), number_in(folder, "memory.high", 0));
    return min_size(most, number_in(folder, "memory.limit_in_bytes", 0));
}

static size_t processors_in(const char *folder)
{
    size_t quota = number_in(folder, "cpu.max", 0);
    if (quota != SIZE_MAX)
        return divide_up(quota, min_size(quota, number_in(folder, "cpu.max", 1)));
    quota = number_in(folder, "cpu.cfs_quota_us", 0);
    if (quota != SIZE_MAX)
        return divide_up(quota, min_size(quota, number_in(folder, "cpu.cfs_period_us", 0)));
    return SIZE_MAX;
}

/* ---- Where the groups are ---- */

/* Whether a comma-separated list has the word. An empty list has the empty word. */
static bool lists(const char *list, const char *word)
{
    for (size_t length;; list += length + 1) {
        length = strcspn(list, ",");
        if (length == strlen(word) && strncmp(list, word, length) == 0)
            return true;
        if (!list[length])
            return false;
    }
}

/* The lines are "ID:CONTROLLERS:PATH". Version 2 has one, with no controllers. */
static bool find_group(const char *root, const char *controller, char group[PATH_MAX])
{
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    bool found = false;
    for (char line[LINE_BYTES]; !found && fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        found = path && lists(controllers, controller) &&
                snprintf(group, PATH_MAX, "%s", path) < PATH_MAX;
    }
    fclose(file);
    return found;
}

/* The kernel writes a blank or a backslash in a mount's path as \ and three octal digits. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from; from++) {
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to++ = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 3;
        } else {
            *to++ = *from;
        }
    }
    *to = '\0';
    return path;
}

struct mount {
    const char *top; /* the group that appears at `point`; in a container often its own */
    const char *point, *type, *options;
};

/* "ID PARENT DEVICE TOP POINT FLAGS... - TYPE SOURCE OPTIONS" */
static bool parse_mount(char *line, struct mount *mount)
{
    char *tail = strstr(line, " - "), *words[5];
    if (!tail)
        return false;
    *tail = '\0';
    tail += 3;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strsep(&line, " ");
    mount->type = strsep(&tail, " ");
    strsep(&tail, " ");
    mount->options = strsep(&tail, "\n");
    if (!words[4] || !mount->options)
        return false;
    mount->top = unescape(words[3]);
    mount->point = unescape(words[4]);
    return true;
}

/* The part of `group` below `top`, or NULL if it lies elsewhere. */
static const char *below(const char *group, const char *top)
{
    size_t length = strcmp(top, "/") == 0 ? 0 : strlen(top);
    const char *rest = group + length;
    if (strncmp(group, top, length) != 0 || (*rest && *rest != '/') ||
        strncmp(rest, "/../", 4) == 0)
        return NULL;
    return strcmp(rest, "/") == 0 ? "" : rest;
}

static size_t limit_in_mount(const char *root, const struct mount *mount,
                             const struct controller *controller)
{
    bool unified = strcmp(mount->type, "cgroup2") == 0;
    if (!unified &&
        !(strcmp(mount->type, "cgroup") == 0 && lists(mount->options, controller->name)))
        return SIZE_MAX;
    char group[PATH_MAX], folder[PATH_MAX];
    const char *rest =
        find_group(root, unified ? "" : controller->name, group) ? below(group, mount->top) : NULL;
    if (!rest || snprintf(folder, sizeof folder, "%s%s%s", root, mount->point, rest) >= PATH_MAX)
        return SIZE_MAX;
    size_t limit = controller->limit_in(folder);
    for (char *top = folder + strlen(folder) - strlen(rest), *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        limit = min_size(limit, controller->limit_in(folder));
    }
    return limit;
}

static size_t tightest(const char *root, const struct controller *controller)
{
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file)
        return SIZE_MAX;
    size_t limit = SIZE_MAX;
    struct mount mount;
    for (char line[LINE_BYTES]; fgets(line, sizeof line, file);)
        if (parse_mount(line, &mount))
            limit = min_size(limit, limit_in_mount(root, &mount, controller));
    fclose(file);
    return limit;
}

size_t farout_cgroup_memory(const char *root)
{
    return tightest(root, &(struct controller){"memory", memory_in});
}

size_t farout_cgroup_processors(const char *root)
{
    return tightest(root, &(struct controller){"cpu", processors_in});
}
