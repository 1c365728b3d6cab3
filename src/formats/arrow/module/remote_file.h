/* A file whose bytes the caller fetches, as from S3. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_REMOTE_FILE_H
#define FAROUT_FORMATS_ARROW_MODULE_REMOTE_FILE_H

#include "formats/arrow/module/arrow_source.h"

#include <arrow/buffer.h>

namespace farout
{

/* Each read is a request, so a column is read this far ahead. */
constexpr int64_t REMOTE_READ_BYTES = 1 << 20;

class RemoteFile final : public arrow::io::RandomAccessFile
{
    using Bytes = arrow::Result<std::shared_ptr<arrow::Buffer>>;

  public:
    RemoteFile(const arrow_request &request, arrow::MemoryPool *pool)
        : request_(request), pool_(pool)
    {
    }

    arrow::Result<int64_t> Read(int64_t size, void *out) override
    {
        size = Available(size);
        if (!request_.read(request_.context, position_, out, size))
            return Status::IOError("it could not be fetched");
        position_ += size;
        return size;
    }
    Bytes Read(int64_t size) override
    {
        ARROW_ASSIGN_OR_RAISE(auto buffer, arrow::AllocateBuffer(Available(size), pool_));
        ARROW_RETURN_NOT_OK(Read(buffer->size(), buffer->mutable_data()));
        return buffer;
    }
    Status Seek(int64_t position) override
    {
        position_ = std::clamp<int64_t>(position, 0, request_.size);
        return Status::OK();
    }
    arrow::Result<int64_t> Tell() const override
    {
        return position_;
    }
    arrow::Result<int64_t> GetSize() override
    {
        return request_.size;
    }
    Status Close() override
    {
        return Status::OK();
    }
    bool closed() const override
    {
        return false;
    }

  private:
    int64_t Available(int64_t size) const
    {
        return std::clamp<int64_t>(size, 0, request_.size - position_);
    }

    arrow_request request_;
    arrow::MemoryPool *pool_;
    int64_t position_ = 0;
};

inline arrow::Result<std::shared_ptr<arrow::io::RandomAccessFile>>
parquet_bytes(const arrow_request &request, arrow::MemoryPool *pool)
{
    if (request.file < 0)
        return std::make_shared<RemoteFile>(request, pool);
    return borrow(request.file, pool);
}

} // namespace farout

#endif
