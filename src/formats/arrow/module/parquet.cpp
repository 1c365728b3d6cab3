/* The Arrow module's source for Parquet, which reads one row group at a time, page by page.
 *
 * Decoding a column holds its dictionary and a page, a few MiB whatever the size of a batch. Where
 * that is too much for all the columns at once, they are cut into bands. Each band of a row group
 * is decoded into a temporary file, and the bands are then read back side by side. */
#include "formats/arrow/module/arrow_source.h"
#include "formats/arrow/module/remote_file.h"

#include <arrow/array.h>
#include <arrow/io/buffered.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/config.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

namespace
{

using namespace farout;
using Batches = std::shared_ptr<arrow::RecordBatchReader>;
using Leaves = std::vector<int>; /* the file's own columns, of which a nested field has several */

/* The buffered stream of older releases fails on valid files, so they read whole column chunks. */
constexpr bool READS_BY_PAGE = ARROW_VERSION_MAJOR >= 23;
constexpr int64_t READ_BYTES = 16 << 10, WRITE_BYTES = 64 << 10;
constexpr double USUAL_PAGE_BYTES = 1 << 20;

void add_leaves(const parquet::arrow::SchemaField &field, Leaves *leaves)
{
    if (field.is_leaf())
        leaves->push_back(field.column_index);
    for (const auto &child : field.children)
        add_leaves(child, leaves);
}

/* A page as stored, the same expanded, and a dictionary. */
double decoder_bytes(const parquet::ColumnChunkMetaData &chunk)
{
    auto bytes = static_cast<double>(chunk.total_uncompressed_size());
    double pages = 0;
    for (const auto &kind : chunk.encoding_stats())
        pages += kind.count;
    double page = std::max(std::min(bytes, USUAL_PAGE_BYTES), pages > 0 ? bytes / pages : 0);
    return 3 * page +
           static_cast<double>(READS_BY_PAGE ? READ_BYTES : chunk.total_compressed_size());
}

/* A decoded value takes 8 bytes and two levels; strings are judged by their stored size. */
double decoded_bytes(const parquet::ColumnChunkMetaData &chunk)
{
    return std::max(12 * static_cast<double>(chunk.num_values()),
                    static_cast<double>(chunk.total_uncompressed_size()));
}

class ParquetSource final : public Source
{
  public:
    using Source::Source;

    Status Open(int64_t *rows) override
    {
        parquet::ReaderProperties pages(&pool_);
        if (READS_BY_PAGE)
            pages.enable_buffered_stream();
        pages.set_buffer_size(request_.file < 0 ? REMOTE_READ_BYTES : READ_BYTES);
        pages.set_page_checksum_verification(true);
        parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
        arrays.set_pre_buffer(false); /* it would keep all that it has read */

        ARROW_ASSIGN_OR_RAISE(auto file, parquet_bytes(request_, &pool_));
        parquet::arrow::FileReaderBuilder builder;
        ARROW_RETURN_NOT_OK(builder.Open(file, pages));
        ARROW_RETURN_NOT_OK(builder.memory_pool(&pool_)->properties(arrays)->Build(&file_));

        arrow::FieldVector types;
        const auto &fields = file_->manifest().schema_fields;
        for (size_t i = 0; i < fields.size(); i++) {
            if (!request_.wanted || request_.wanted[i]) {
                types.push_back(fields[i].field);
                add_leaves(fields[i], &fields_.emplace_back());
            }
        }
        schema_ = std::make_shared<arrow::Schema>(types, file_->manifest().schema_metadata);

        /* Some writers leave the file's own count at 0. */
        auto metadata = file_->parquet_reader()->metadata();
        *rows = 0;
        for (int group = 0; group < metadata->num_row_groups(); group++)
            if (__builtin_add_overflow(*rows, metadata->RowGroup(group)->num_rows(), rows))
                return Status::Invalid("it states an impossible number of rows");
        return Status::OK();
    }

  private:
    Status Read(Batch *batch) override
    {
        ARROW_RETURN_NOT_OK(Join(batch));
        while (!*batch && group_ + 1 < file_->num_row_groups()) {
            ARROW_RETURN_NOT_OK(StartNextGroup());
            ARROW_RETURN_NOT_OK(Join(batch));
        }
        return *batch ? (*batch)->Validate() : Status::OK();
    }

    /* The bands have batches of the same sizes, which validation confirms. */
    Status Join(Batch *batch)
    {
        arrow::ArrayVector columns;
        for (const auto &band : bands_) {
            ARROW_RETURN_NOT_OK(band->ReadNext(batch));
            if (*batch)
                columns.insert(columns.end(), (*batch)->columns().begin(),
                               (*batch)->columns().end());
        }
        *batch = nullptr;
        if (columns.empty() && rows_left_ == 0)
            return Status::OK();
        if (columns.empty() || columns.size() != fields_.size() ||
            columns[0]->length() > rows_left_)
            return Status::Invalid("row group ", group_, " does not have the rows that it states");
        int64_t rows = columns[0]->length();
        rows_left_ -= rows;
        *batch = arrow::RecordBatch::Make(schema_, rows, std::move(columns));
        return Status::OK();
    }

    Status StartNextGroup()
    {
        bands_.clear();
        auto group = file_->parquet_reader()->metadata()->RowGroup(++group_);
        rows_left_ = group->num_rows();
        std::vector<Leaves> bands;
        double band_bytes = 0, group_bytes = 0;
        for (const Leaves &field : fields_) {
            double bytes = 0;
            for (int leaf : field) {
                auto chunk = group->ColumnChunk(leaf);
                bytes += decoder_bytes(*chunk);
                group_bytes += decoded_bytes(*chunk);
            }
            band_bytes += bytes;
            if (bands.empty() || band_bytes > static_cast<double>(request_.decoder_bytes)) {
                bands.emplace_back();
                band_bytes = bytes;
            }
            bands.back().insert(bands.back().end(), field.begin(), field.end());
        }
        double rows = std::max(static_cast<double>(group->num_rows()), 1.0);
        file_->set_batch_size(rows_per_batch(request_.batch_bytes, group_bytes / rows));
        if (bands.size() == 1)
            return Decode(bands[0], &bands_.emplace_back());
        return DecodeThroughFile(bands);
    }

    Status Decode(const Leaves &leaves, Batches *batches)
    {
        std::unique_ptr<arrow::RecordBatchReader> reader;
#if ARROW_VERSION_MAJOR >= 21
        ARROW_ASSIGN_OR_RAISE(reader, file_->GetRecordBatchReader({group_}, leaves));
#else
        ARROW_RETURN_NOT_OK(file_->GetRecordBatchReader({group_}, leaves, &reader));
#endif
        *batches = std::move(reader);
        return Status::OK();
    }

    Status Write(const Leaves &band, arrow::io::OutputStream *output)
    {
        auto options = ipc_options<arrow::ipc::IpcWriteOptions>(&pool_);
        Batches batches;
        ARROW_RETURN_NOT_OK(Decode(band, &batches));
        ARROW_ASSIGN_OR_RAISE(auto writer,
                              arrow::ipc::MakeStreamWriter(output, batches->schema(), options));
        for (;;) {
            if (request_.is_cancelled(request_.context))
                return Status::Cancelled("cancelled");
            ARROW_ASSIGN_OR_RAISE(Batch batch, batches->Next());
            if (!batch)
                return in_temporary_file(writer->Close());
            ARROW_RETURN_NOT_OK(in_temporary_file(writer->WriteRecordBatch(*batch)));
        }
    }

    Status DecodeThroughFile(const std::vector<Leaves> &bands)
    {
        int temporary = request_.temporary_file(request_.context);
        if (temporary < 0)
            return Status::IOError("no temporary file");
        ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(temporary, &pool_));
        ARROW_ASSIGN_OR_RAISE(
            auto file, arrow::io::FileOutputStream::Open(fcntl(temporary, F_DUPFD_CLOEXEC, 0)));
        ARROW_ASSIGN_OR_RAISE(auto output,
                              arrow::io::BufferedOutputStream::Create(WRITE_BYTES, &pool_, file));

        /* A stream that is dropped unclosed tries to flush, and prints if that fails. */
        std::vector<int64_t> ends = {0};
        Status status = guarded([&] {
            for (const Leaves &band : bands) {
                ARROW_RETURN_NOT_OK(Write(band, output.get()));
                ARROW_ASSIGN_OR_RAISE(ends.emplace_back(), output->Tell());
            }
            return Status::OK();
        });
        status &= in_temporary_file(output->Close());
        ARROW_RETURN_NOT_OK(status);

        auto options = ipc_options<arrow::ipc::IpcReadOptions>(&pool_);
        for (size_t i = 0; i < bands.size(); i++) {
            ARROW_ASSIGN_OR_RAISE(auto part, arrow::io::RandomAccessFile::GetStream(
                                                 input, ends[i], ends[i + 1] - ends[i]));
            ARROW_ASSIGN_OR_RAISE(bands_.emplace_back(),
                                  arrow::ipc::RecordBatchStreamReader::Open(part, options));
        }
        return Status::OK();
    }

    std::unique_ptr<parquet::arrow::FileReader> file_;
    std::vector<Leaves> fields_; /* those that are wanted */
    int group_ = -1;
    int64_t rows_left_ = 0; /* in that group */
    std::vector<Batches> bands_;
};

} // namespace

std::shared_ptr<Source> farout::parquet_source(const arrow_request &request)
{
    return std::make_shared<ParquetSource>(request);
}
