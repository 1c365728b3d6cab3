/* What the writer of tables asks of a file format. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_ENCODER_H
#define FAROUT_FORMATS_ARROW_MODULE_ENCODER_H

#include "formats/arrow/module/arrow_source.h"

#include <functional>

namespace farout
{

using Type = std::shared_ptr<arrow::DataType>;

/* The rows that are written together: a row group of Parquet, or a record batch of IPC. */
struct Group {
    int64_t rows, bytes;
    bool is_spilled;
    /* Takes one column's rows, in buffers of their own. Threads may take different ones at once,
     * unless the group is spilled. */
    std::function<arrow::Result<Column>(size_t)> take;
};

class Encoder
{
  public:
    virtual ~Encoder() = default;

    /* The type in which the format stores values of this one. Nested types get a call each. */
    virtual Type Stored(const Type &type) const = 0;
    /* Whether a group should end, given the bytes of its largest column and of all. */
    virtual bool IsFull(int64_t largest, int64_t total) const = 0;

    virtual Status Open(const std::shared_ptr<arrow::Schema> &schema,
                        const std::shared_ptr<arrow::io::OutputStream> &output) = 0;
    virtual Status Write(const Group &group) = 0;
    virtual Status Close() = 0;
};

inline bool is_view(const arrow::DataType &type)
{
    return type.name() == "utf8_view" || type.name() == "binary_view";
}

inline Type without_views(const Type &type)
{
    return !is_view(*type) ? type : type->name() == "utf8_view" ? arrow::utf8() : arrow::binary();
}

/* The request and the pool must outlive the encoder. */
std::unique_ptr<Encoder> new_parquet_encoder(const arrow_request &request, arrow::MemoryPool *pool);
std::unique_ptr<Encoder> new_ipc_encoder(arrow::MemoryPool *pool);

} // namespace farout

#endif
