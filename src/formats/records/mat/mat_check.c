/* Steps over the variables of a MAT file by the lengths that they state. */
#include "formats/records/mat/mat_check.h"

#include "base/numbers.h"

#include <sys/stat.h>
#include <zlib.h>

enum { HEADER_BYTES = 128, COMPRESSED = 15, BUFFER_BYTES = 16384 };

struct variable {
    double bytes; /* that follow its tag; a double holds any product of the stated sizes */
    bool is_compressed;
};

static bool read_words(FILE *file, bool swapped, uint32_t *words, size_t count)
{
    if (fread(words, sizeof *words, count, file) != count)
        return false;
    for (size_t i = 0; swapped && i < count; i++)
        words[i] = __builtin_bswap32(words[i]);
    return true;
}

/* The tens digit of the type gives the size of a value. */
static bool read_tag_4(FILE *file, bool swapped, struct variable *variable)
{
    enum { TYPE, ROWS, COLUMNS, IS_COMPLEX, NAME_BYTES, WORDS };
    static const double sizes[10] = {8, 4, 4, 2, 2, 1};
    uint32_t tag[WORDS];
    if (!read_words(file, swapped, tag, WORDS))
        return false;
    double values = (double)tag[ROWS] * tag[COLUMNS] * (tag[IS_COMPLEX] ? 2 : 1);
    *variable = (struct variable){.bytes = tag[NAME_BYTES] + values * sizes[tag[TYPE] / 10 % 10]};
    return true;
}

static bool read_tag_5(FILE *file, bool swapped, struct variable *variable)
{
    uint32_t tag[2];
    if (!read_words(file, swapped, tag, COUNT_OF(tag)))
        return false;
    *variable = (struct variable){tag[1], tag[0] == COMPRESSED};
    return true;
}

/* Finds the byte order, and leaves the file at its first variable. In version 4 the first word is
 * small in the right order, and 0 only in little-endian files. */
static bool read_order(FILE *file, bool is_version_4, bool *swapped)
{
    unsigned char head[HEADER_BYTES] = {0};
    size_t got = fread(head, 1, sizeof head, file);
    bool is_big_endian = is_version_4 ? head[2] || head[3] : head[HEADER_BYTES - 1] == 'I';
    *swapped = is_big_endian != HOST_IS_BIG_ENDIAN;
    return is_version_4 ? fseeko(file, 0, SEEK_SET) == 0 : got == HEADER_BYTES;
}

/* The size of the zlib stream at the file's position once expanded, or -1 if it is damaged. */
static double expanded_bytes(FILE *file)
{
    unsigned char in[BUFFER_BYTES], out[BUFFER_BYTES];
    z_stream stream = {0};
    int code = inflateInit(&stream);
    while (code == Z_OK) {
        if (stream.avail_in == 0) {
            stream.next_in = in;
            stream.avail_in = (uInt)fread(in, 1, sizeof in, file);
        }
        stream.next_out = out;
        stream.avail_out = sizeof out;
        code = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return code == Z_STREAM_END ? (double)stream.total_out : -1;
}

/* MATLAB may store doubles that are small whole numbers in a byte each. */
static bool holds_values(FILE *file, struct variable variable, const struct dataset *dataset)
{
    double bytes = variable.is_compressed ? expanded_bytes(file) : variable.bytes;
    return bytes >= (double)dataset->rows * (double)dataset->columns;
}

static bool is_whole(FILE *file, bool is_version_4, const struct dataset *wanted)
{
    struct stat status;
    bool swapped;
    if (fstat(fileno(file), &status) != 0 || !read_order(file, is_version_4, &swapped))
        return false;
    for (int64_t index = 0; ftello(file) < status.st_size; index++) {
        struct variable variable;
        if (!(is_version_4 ? read_tag_4 : read_tag_5)(file, swapped, &variable))
            return false;
        double end = (double)ftello(file) + variable.bytes;
        if (end > (double)status.st_size)
            return false;
        if (wanted && wanted->index == index)
            return holds_values(file, variable, wanted);
        if (fseeko(file, (off_t)end, SEEK_SET) != 0)
            return false;
    }
    return !wanted;
}

bool farout_mat_is_whole(const char *path, bool is_version_4, const struct dataset *wanted)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return false;
    bool result = is_whole(file, is_version_4, wanted);
    fclose(file);
    return result;
}
