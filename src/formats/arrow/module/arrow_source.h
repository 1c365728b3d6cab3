/* What the Arrow module's two kinds of source, and its writer, share. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_ARROW_SOURCE_H
#define FAROUT_FORMATS_ARROW_MODULE_ARROW_SOURCE_H

#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <fcntl.h>

extern "C" {
#include "formats/arrow/arrow_module.h"
}

namespace farout
{

using arrow::Status;
using Batch = std::shared_ptr<arrow::RecordBatch>;

/* Takes the library's buffers from the caller, who counts them against the budget. */
class CallerPool final : public arrow::MemoryPool
{
  public:
    explicit CallerPool(const arrow_request &request) : request_(request)
    {
    }

    Status Allocate(int64_t size, int64_t alignment, uint8_t **out) override
    {
        if (size < 0 || alignment > 64)
            return Status::Invalid("a buffer has an impossible size");
        *out = static_cast<uint8_t *>(request_.allocate(request_.context, size));
        if (!*out)
            return Status::OutOfMemory("over budget");
        held_ += size;
        total_ += size;
        count_++;
        return Status::OK();
    }

    Status Reallocate(int64_t old_size, int64_t size, int64_t alignment, uint8_t **memory) override
    {
        uint8_t *moved = nullptr;
        ARROW_RETURN_NOT_OK(Allocate(size, alignment, &moved));
        std::memcpy(moved, *memory, std::min(old_size, size));
        Free(*memory, old_size, alignment);
        *memory = moved;
        return Status::OK();
    }

    void Free(uint8_t *memory, int64_t size, int64_t /*alignment*/) override
    {
        request_.release(memory);
        held_ -= size;
    }

    int64_t bytes_allocated() const override
    {
        return held_;
    }
    int64_t total_bytes_allocated() const override
    {
        return total_;
    }
    int64_t num_allocations() const override
    {
        return count_;
    }
    std::string backend_name() const override
    {
        return "farout";
    }

  private:
    arrow_request request_;
    std::atomic<int64_t> held_{0}, total_{0}, count_{0};
};

/* The libraries throw on some damaged files, and no exception may reach C. */
template <typename Action> Status guarded(Action action)
{
    try {
        return action();
    } catch (const std::exception &failure) {
        return Status::Invalid(failure.what());
    }
}

/* Arrow closes the descriptor it is given, so it gets a copy. */
inline arrow::Result<std::shared_ptr<arrow::io::ReadableFile>> borrow(int file,
                                                                      arrow::MemoryPool *pool)
{
    return arrow::io::ReadableFile::Open(fcntl(file, F_DUPFD_CLOEXEC, 0), pool);
}

/* For reading or writing Arrow IPC. */
template <typename Options> Options ipc_options(arrow::MemoryPool *pool)
{
    Options options = Options::Defaults();
    options.memory_pool = pool;
    options.use_threads = false;
    return options;
}

inline Status in_temporary_file(const Status &status)
{
    return status.ok()
               ? status
               : status.WithMessage("in a temporary file (see --temp-dir): ", status.message());
}

inline int64_t rows_per_batch(size_t batch_bytes, double bytes_per_row)
{
    double rows = static_cast<double>(batch_bytes) / std::max(bytes_per_row, 8.0);
    return static_cast<int64_t>(std::clamp(rows, 1.0, 65536.0));
}

class Source : public arrow::RecordBatchReader
{
  public:
    explicit Source(const arrow_request &request) : request_(request), pool_(request)
    {
    }

    virtual Status Open(int64_t *rows) = 0;

    std::shared_ptr<arrow::Schema> schema() const final
    {
        return schema_;
    }

    Status ReadNext(Batch *batch) final
    {
        return guarded([&] { return Read(batch); });
    }

  protected:
    virtual Status Read(Batch *batch) = 0;

    arrow_request request_; /* its `wanted` lasts only until Open returns */
    CallerPool pool_; /* in the base class, so that it outlives the buffers of a derived one */
    std::shared_ptr<arrow::Schema> schema_;
};

std::shared_ptr<Source> parquet_source(const arrow_request &request);

std::remove_pointer_t<decltype(arrow_module::unify)> unify_schemas;
std::remove_pointer_t<decltype(arrow_module::conform)> conform_stream;

/* The writer's entries in the module's table. */
std::remove_pointer_t<decltype(arrow_module::create)> create_parquet;
std::remove_pointer_t<decltype(arrow_module::append)> append_parquet;
std::remove_pointer_t<decltype(arrow_module::release_batches)> release_batches_parquet,
    finish_parquet;
std::remove_pointer_t<decltype(arrow_module::destroy)> destroy_parquet;

} // namespace farout

#endif
