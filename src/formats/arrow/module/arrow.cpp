/* The Arrow module's entry, and its source for Arrow IPC files and streams. */
#include "formats/arrow/module/arrow_source.h"

#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>

#include <sys/mman.h>

extern "C" {
#include "io/module.h"
}

namespace
{

using namespace farout;

/* A whole file, mapped. A stored batch may be as large as the file, and is then used in place. */
class Mapping final : public arrow::Buffer
{
  public:
    Mapping(void *memory, int64_t size) : Buffer(static_cast<uint8_t *>(memory), size)
    {
    }
    ~Mapping() override
    {
        munmap(const_cast<uint8_t *>(data()), size());
    }

    /* Takes the pages read so far out of the resident set. They come back when touched. */
    void Evict() const
    {
        madvise(const_cast<uint8_t *>(data()), size(), MADV_DONTNEED);
    }
};

class IpcSource final : public Source
{
  public:
    using Source::Source;

    Status Open(int64_t *rows) override
    {
        ARROW_ASSIGN_OR_RAISE(auto file, borrow(request_.file, &pool_));
        ARROW_ASSIGN_OR_RAISE(int64_t size, file->GetSize());
        void *memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, request_.file, 0);
        if (memory == MAP_FAILED)
            return Status::IOError("cannot map the file: ", std::strerror(errno));
        mapping_ = std::make_shared<Mapping>(memory, size);
        *rows = -1;

        auto options = ipc_options<arrow::ipc::IpcReadOptions>(&pool_);
        ARROW_RETURN_NOT_OK(Start(request_.container, options));
        if (!request_.wanted)
            return Status::OK();
        for (int i = 0; i < schema_->num_fields(); i++)
            if (request_.wanted[i])
                options.included_fields.push_back(i);
        /* Asked for some of a file's fields, the library would copy each whole batch. */
        if (!file_ || !LiesInPlace())
            return Start(request_.container, options);
        picked_ = options.included_fields;
        arrow::FieldVector fields;
        for (int i : picked_)
            fields.push_back(schema_->field(i));
        schema_ = arrow::schema(fields, schema_->metadata());
        return Status::OK();
    }

  private:
    Status Start(arrow_container container, const arrow::ipc::IpcReadOptions &options)
    {
        auto input = std::make_shared<arrow::io::BufferReader>(mapping_);
        if (container == CONTAINER_IPC_FILE) {
            ARROW_ASSIGN_OR_RAISE(file_, arrow::ipc::RecordBatchFileReader::Open(input, options));
            schema_ = file_->schema();
        } else {
            ARROW_ASSIGN_OR_RAISE(stream_,
                                  arrow::ipc::RecordBatchStreamReader::Open(input, options));
            schema_ = stream_->schema();
        }
        return Status::OK();
    }

    /* Whether the first batch can be had without any memory, as it can unless it is compressed. */
    bool LiesInPlace() const
    {
        arrow_request no_memory = request_;
        no_memory.allocate = [](void *, size_t) -> void * { return nullptr; };
        CallerPool pool(no_memory);
        auto file = arrow::ipc::RecordBatchFileReader::Open(
            std::make_shared<arrow::io::BufferReader>(mapping_),
            ipc_options<arrow::ipc::IpcReadOptions>(&pool));
        return file.ok() && (*file)->num_record_batches() > 0 && (*file)->ReadRecordBatch(0).ok();
    }

    /* Leaves `stored_` empty at the end of the file. */
    Status Load()
    {
        stored_.reset();
        taken_ = 0;
        if (stream_) {
            ARROW_RETURN_NOT_OK(stream_->ReadNext(&stored_));
        } else if (next_ < file_->num_record_batches()) {
            ARROW_ASSIGN_OR_RAISE(stored_, file_->ReadRecordBatch(next_++));
        }
        if (!stored_)
            return Status::OK();

        if (!picked_.empty()) {
            ARROW_ASSIGN_OR_RAISE(stored_, stored_->SelectColumns(picked_));
        }

        /* Offsets come straight from the file, and the consumer will follow them. */
        ARROW_RETURN_NOT_OK(stored_->Validate());
        double bytes = 0;
        for (const auto &column : stored_->columns()) {
            ARROW_RETURN_NOT_OK(column->ValidateFull());
            bytes += Bytes(*column->data());
            mapping_->Evict();
        }
        double rows = std::max(static_cast<double>(stored_->num_rows()), 1.0);
        slice_ = rows_per_batch(request_.batch_bytes, bytes / rows);
        return Status::OK();
    }

    static double Bytes(const arrow::ArrayData &array)
    {
        double bytes = 0;
        for (const auto &buffer : array.buffers)
            bytes += buffer ? static_cast<double>(buffer->size()) : 0;
        for (const auto &child : array.child_data)
            bytes += Bytes(*child);
        return bytes;
    }

    Status Read(Batch *batch) override
    {
        mapping_->Evict();
        if (!stored_ || taken_ == stored_->num_rows())
            ARROW_RETURN_NOT_OK(Load());
        *batch = stored_ ? stored_->Slice(taken_, slice_) : nullptr;
        taken_ += *batch ? (*batch)->num_rows() : 0;
        return Status::OK();
    }

    std::shared_ptr<Mapping> mapping_;
    std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
    std::shared_ptr<arrow::RecordBatchReader> stream_;
    std::vector<int> picked_; /* the wanted fields, if the library gives them all */
    Batch stored_; /* the batch as the file holds it, handed out `slice_` rows at a time */
    int64_t taken_ = 0, slice_ = 0;
    int next_ = 0;
};

farout_status open_stream(const arrow_request *request, ArrowArrayStream *stream, int64_t *rows,
                          farout_error *error)
{
    Status status = guarded([&] {
        std::shared_ptr<Source> source;
        if (request->container == CONTAINER_PARQUET)
            source = parquet_source(*request);
        else
            source = std::make_shared<IpcSource>(*request);
        ARROW_RETURN_NOT_OK(source->Open(rows));
        return arrow::ExportRecordBatchReader(source, stream);
    });
    if (!status.ok())
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s", status.message().c_str());
    return FAROUT_OK;
}

} // namespace

extern "C" FAROUT_API const arrow_module MODULE_TABLE = {
    open_stream,    create_parquet,  append_parquet, release_batches_parquet,
    finish_parquet, destroy_parquet, unify_schemas,  conform_stream};
