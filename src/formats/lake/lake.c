/* Keeps a lake's lists of files and of declared columns. */
#include "formats/lake/lake.h"

#include <ctype.h>
#include <stdlib.h>

farout_status farout_lake_add_file(struct lake *lake, const char *path, int64_t size, size_t values,
                                   farout_error *error)
{
    struct lake_file *files = farout_grow(lake->pool.budget, lake->files, &lake->file_capacity,
                                          lake->paths.count + 1, sizeof *files, error);
    if (!files)
        return FAROUT_ERROR_MEMORY;
    lake->files = files;
    files[lake->paths.count] = (struct lake_file){.size = size};
    if (values > 0)
        FAROUT_TRY(POOL_TAKE(&lake->pool, files[lake->paths.count].values, values, error));
    return farout_texts_add(&lake->paths, path, error);
}

const struct declared_column *farout_lake_declared(const struct lake *lake, const char *name)
{
    for (size_t i = 0; name && i < lake->declared_count; i++)
        if (strcmp(lake->declared[i].name, name) == 0)
            return &lake->declared[i];
    return NULL;
}

farout_status farout_lake_declare(struct lake *lake, struct declared_column column, size_t *index,
                                  farout_error *error)
{
    const struct declared_column *known = farout_lake_declared(lake, column.name);
    *index = known ? (size_t)(known - lake->declared) : lake->declared_count;
    if (known) {
        lake->declared[*index].is_partition |= column.is_partition;
        return FAROUT_OK;
    }
    struct declared_column *declared =
        farout_grow(lake->pool.budget, lake->declared, &lake->declared_capacity,
                    lake->declared_count + 1, sizeof *declared, error);
    if (!declared)
        return FAROUT_ERROR_MEMORY;
    lake->declared = declared;
    column.name = farout_pool_copy(&lake->pool, text_of(column.name), error);
    declared[lake->declared_count++] = column;
    return column.name ? FAROUT_OK : FAROUT_ERROR_MEMORY;
}

/* If a path names a column twice, the inner folder counts. */
const char *farout_lake_value(const struct lake *lake, size_t file,
                              const struct declared_column *column)
{
    const struct lake_file *own = &lake->files[file];
    for (size_t i = own->value_count; i-- > 0;)
        if (&lake->declared[own->values[i].column] == column)
            return own->values[i].text;
    return NULL;
}

/* The byte that the start of the text stands for, or 0 if that is no escape. */
static char escaped_byte(const char *text, size_t length)
{
    if (length < 3 || *text != '%' || !isxdigit((uint8_t)text[1]) || !isxdigit((uint8_t)text[2]))
        return 0;
    return (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
}

char *farout_unescape_path(struct pool *pool, struct text text, farout_error *error)
{
    char *plain = farout_pool_take(pool, text.length + 1, 1, error);
    for (size_t from = 0, to = 0; plain && from < text.length; to++) {
        plain[to] = escaped_byte(text.bytes + from, text.length - from);
        if (plain[to])
            from += strlen("%XX");
        else
            plain[to] = text.bytes[from++];
    }
    return plain;
}
