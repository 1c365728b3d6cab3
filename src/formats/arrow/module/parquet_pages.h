/* The pages of a column chunk, some of which can be passed over unread. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_PARQUET_PAGES_H
#define FAROUT_FORMATS_ARROW_MODULE_PARQUET_PAGES_H

#include <arrow/io/interfaces.h>
#include <parquet/column_reader.h>
#include <parquet/metadata.h>

#include <functional>

namespace farout
{

/* A file's bytes, and how they are to be read. */
struct PageSource {
    std::shared_ptr<arrow::io::RandomAccessFile> bytes;
    int64_t size = 0;
    int64_t read_bytes = 0; /* the least that is read at a time */
    parquet::ReaderProperties properties;
};

/* Is told how many values a data page has, of which a list has many, and says whether to skip
 * it. */
using SkipsPage = std::function<bool(int64_t values)>;

/* The source must outlive the reader. `skips` may be empty. Throws, as the library does. */
std::unique_ptr<parquet::PageReader> open_pages(const PageSource &source,
                                                const parquet::FileMetaData &file, int group,
                                                int leaf, const SkipsPage &skips);

} // namespace farout

#endif
