/* The module that reads the members of a ZIP archive. */
#include "formats/npy/zip_module.h"
#include "io/module.h"

#include <stdlib.h>
#include <zip.h>

#ifndef ZIP_ER_TRUNCATED_ZIP /* older releases do not tell it from another kind of file */
#define ZIP_ER_TRUNCATED_ZIP ZIP_ER_NOZIP
#endif

struct member {
    zip_file_t *file;
    uint64_t left; /* bytes, as the directory states them */
};

static farout_status open_archive(const char *path, void **archive, int64_t *members,
                                  farout_error *error)
{
    int code = 0;
    *archive = zip_open(path, ZIP_RDONLY, &code);
    if (*archive) {
        *members = zip_get_num_entries(*archive, 0);
        return FAROUT_OK;
    }
    zip_error_t cause;
    zip_error_init_with_code(&cause, code);
    farout_describe(error, 0, "%s",
                    code == ZIP_ER_TRUNCATED_ZIP
                        ? "its directory is missing, so it is probably cut short"
                        : zip_error_strerror(&cause));
    zip_error_fini(&cause);
    return FAROUT_ERROR_DATA;
}

static void close_archive(void *archive)
{
    zip_discard(archive);
}

static const char *member_name(void *archive, int64_t index)
{
    return zip_get_name(archive, (zip_uint64_t)index, 0);
}

static farout_status open_member(void *archive, int64_t index, void **handle, farout_error *error)
{
    zip_stat_t status;
    zip_file_t *file = NULL;
    if (zip_stat_index(archive, (zip_uint64_t)index, 0, &status) == 0)
        file = zip_fopen_index(archive, (zip_uint64_t)index, 0);
    if (!file)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s", zip_strerror(archive));
    struct member *member = malloc(sizeof *member);
    if (!member) {
        zip_fclose(file);
        return FAROUT_FAIL_MEMORY(error);
    }
    *member = (struct member){file, status.size};
    *handle = member;
    return FAROUT_OK;
}

static farout_status read_member(void *handle, void *buffer, size_t size, size_t *got,
                                 farout_error *error)
{
    struct member *member = handle;
    zip_int64_t count = zip_fread(member->file, buffer, size);
    /* The library tests the checksum only on reading past the end, which a caller may never do. */
    if (count > 0 && (member->left -= (uint64_t)count) == 0 &&
        zip_fread(member->file, &(char){0}, 1) != 0)
        count = -1;
    if (count < 0)
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s", zip_file_strerror(member->file));
    *got = (size_t)count;
    return FAROUT_OK;
}

static void close_member(void *handle)
{
    struct member *member = handle;
    zip_fclose(member->file);
    free(member);
}

FAROUT_API const struct zip_module MODULE_TABLE = {
    .open = open_archive,
    .close = close_archive,
    .name = member_name,
    .open_member = open_member,
    .read = read_member,
    .close_member = close_member,
};
