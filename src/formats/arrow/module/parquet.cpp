/* The Arrow module's source for Parquet, which reads one row group at a time, page by page.
 *
 * Decoding a field holds its dictionary and a page, a few MiB whatever the size of a batch. Where
 * that is too much for all the fields at once, they are cut into bands. Each band of a row group
 * is decoded into a temporary file, and the bands are then read back side by side. */
#include "formats/arrow/module/parquet_file.h"

#include <arrow/array.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <parquet/statistics.h>

namespace
{

using namespace farout;
using Band = std::vector<FieldRows>;
using FieldReaders = std::vector<std::unique_ptr<FieldReader>>;

/* Rounding to float64 keeps the order of values, so the bounds hold for the rounded values too. */
template <typename Typed> bounds bounds_of(const parquet::Statistics &statistics)
{
    const auto &typed = static_cast<const Typed &>(statistics);
    return {static_cast<double>(typed.min()), static_cast<double>(typed.max())};
}

struct ParquetSource final : arrow_source {
    using arrow_source::arrow_source;

    Status Open(int64_t *rows, size_t *groups) override
    {
        ARROW_RETURN_NOT_OK(file.Open(request, &pool));
        arrow::FieldVector types;
        for (size_t i = 0; i < file.manifest().schema_fields.size(); i++)
            types.push_back(file.Field(static_cast<int>(i)));
        schema = arrow::schema(types, file.manifest().schema_metadata);

        /* Some writers leave the file's own count at 0. */
        *rows = 0;
        *groups = file.metadata().num_row_groups();
        for (int group = 0; group < file.metadata().num_row_groups(); group++) {
            int64_t count = file.metadata().RowGroup(group)->num_rows();
            if (count < 0 || __builtin_add_overflow(*rows, count, rows))
                return Status::Invalid("it states an impossible number of rows");
        }
        return Status::OK();
    }

    arrow::Result<Batches> Read(arrow_selection selection) override;

    /* A damaged count must not be taken for the size of a table. */
    arrow::Result<row_group> Describe(arrow_selection selection) override
    {
        auto index = static_cast<int>(selection.rows.group);
        auto metadata = file.metadata().RowGroup(index);
        row_group group = {metadata->num_rows(), 1, true, 0};
        if (metadata->num_columns() > 0 && metadata->ColumnChunk(0)->num_values() < group.rows)
            return Status::Invalid("row group ", index, " does not have the rows that it states");
        double stored = 0, least = 0;
        for (int i = 0; i < schema->num_fields() && group.rows > 0; i++) {
            if (!selection.fields[i].wanted)
                continue;
            FieldCost cost = file.Cost({i, index, 0, selection.fields[i].length});
            stored += cost.stored_bytes;
            least += cost.least_bytes;
            group.decoder_bytes =
                std::max(group.decoder_bytes,
                         static_cast<size_t>(std::clamp(cost.decoder_bytes, 0.0, 1e15)));
        }
        if (least > 0 && least <= stored)
            group.least_rows = std::llround(static_cast<double>(group.rows) * (least / stored));
        return group;
    }

    bounds Bounds(int group, const char *column) override
    {
        bounds found = arrow_source::Bounds(group, column);
        int index = schema->GetFieldIndex(column);
        if (index < 0 || !file.manifest().schema_fields[index].is_leaf())
            return found;
        int leaf = file.manifest().schema_fields[index].column_index;
        auto statistics = file.metadata().RowGroup(group)->ColumnChunk(leaf)->statistics();
        arrow::Type::type type = schema->field(index)->type()->id();
        if (!statistics || !statistics->HasMinMax())
            return found;
        if (type == arrow::Type::FLOAT)
            return bounds_of<parquet::FloatStatistics>(*statistics);
        if (type == arrow::Type::DOUBLE)
            return bounds_of<parquet::DoubleStatistics>(*statistics);
        if (!arrow::is_integer(type))
            return found;
        bounds whole = statistics->physical_type() == parquet::Type::INT32
                           ? bounds_of<parquet::Int32Statistics>(*statistics)
                           : bounds_of<parquet::Int64Statistics>(*statistics);
        return arrow::is_signed_integer(type) || (whole.min >= 0 && whole.max >= 0) ? whole : found;
    }

    ParquetFile file;
    std::shared_ptr<arrow::Schema> schema;
};

/* A band in the temporary file. Its batches have the sizes that are asked for. */
struct StoredBand final : FieldReader {
    explicit StoredBand(Batches batches) : batches(std::move(batches))
    {
    }

    Status Next(int64_t /*rows*/, arrow::ArrayVector *columns) override
    {
        ARROW_ASSIGN_OR_RAISE(Batch batch, batches->Next());
        if (batch)
            columns->insert(columns->end(), batch->columns().begin(), batch->columns().end());
        return Status::OK();
    }

    Batches batches;
};

class ParquetBatches final : public Selected
{
  public:
    ParquetBatches(ParquetSource *source, arrow_selection selection)
        : Selected(source->request, *source->schema, selection), source_(source)
    {
        for (int field : fields_)
            lengths_.push_back(selection.fields ? selection.fields[field].length : 0);
    }

  private:
    Status Read(Batch *batch) override
    {
        *batch = nullptr;
        while (left_ == 0) {
            ARROW_RETURN_NOT_OK(Finish(&readers_));
            if (rows_.count == 0 ||
                rows_.group >= static_cast<size_t>(source_->file.metadata().num_row_groups()))
                return Status::OK();
            ARROW_RETURN_NOT_OK(StartNextGroup());
        }
        ARROW_ASSIGN_OR_RAISE(*batch, Join(readers_, schema_, std::min(left_, batch_rows_)));
        left_ -= (*batch)->num_rows();
        return (*batch)->Validate();
    }

    arrow::Result<Batch> Join(const FieldReaders &readers,
                              const std::shared_ptr<arrow::Schema> &schema, int64_t rows)
    {
        arrow::ArrayVector columns;
        std::vector<arrow::ArrayVector> given(readers.size());
        ARROW_RETURN_NOT_OK(for_each(source_->request, readers.size(),
                                     [&](size_t i) { return readers[i]->Next(rows, &given[i]); }));
        for (const arrow::ArrayVector &arrays : given)
            columns.insert(columns.end(), arrays.begin(), arrays.end());
        if (columns.size() != schema->fields().size())
            return in_temporary_file(Status::IOError("it ends early"));
        return arrow::RecordBatch::Make(schema, rows, std::move(columns));
    }

    Status Start(const Band &band, FieldReaders *readers)
    {
        for (FieldRows rows : band) {
            ARROW_ASSIGN_OR_RAISE(readers->emplace_back(), read_field(&source_->file, rows));
        }
        return Status::OK();
    }

    static Status Finish(FieldReaders *readers)
    {
        for (const auto &reader : *readers)
            ARROW_RETURN_NOT_OK(reader->Finish());
        readers->clear();
        return Status::OK();
    }

    Status StartNextGroup()
    {
        auto group = static_cast<int>(rows_.group++);
        int64_t all = source_->file.metadata().RowGroup(group)->num_rows();
        int64_t first = std::min(std::exchange(rows_.skipped, 0), all);
        left_ = std::min(all - first, rows_.count);
        rows_.count -= left_;
        if (left_ == 0)
            return Status::OK();

        std::vector<Band> bands(1);
        double band_bytes = 0, group_bytes = 0;
        for (size_t i = 0; i < fields_.size(); i++) {
            FieldRows rows = {fields_[i], group, first, lengths_[i]};
            FieldCost cost = source_->file.Cost(rows);
            group_bytes += cost.decoded_bytes;
            band_bytes += cost.decoder_bytes;
            if (i > 0 && band_bytes > static_cast<double>(source_->request.decoder_bytes)) {
                bands.emplace_back();
                band_bytes = cost.decoder_bytes;
            }
            bands.back().push_back(rows);
        }
        batch_rows_ = RowsPerBatch(group_bytes / static_cast<double>(all));
        return bands.size() == 1 ? Start(bands[0], &readers_) : DecodeThroughFile(bands);
    }

    Status Write(const Band &band, arrow::io::OutputStream *output)
    {
        arrow::FieldVector types;
        for (FieldRows rows : band)
            types.push_back(source_->schema->field(rows.field));
        auto schema = arrow::schema(types);
        auto options = ipc_options<arrow::ipc::IpcWriteOptions>(&source_->pool);
        ARROW_ASSIGN_OR_RAISE(auto writer, arrow::ipc::MakeStreamWriter(output, schema, options));
        FieldReaders readers;
        ARROW_RETURN_NOT_OK(Start(band, &readers));
        for (int64_t left = left_; left > 0; left -= batch_rows_) {
            if (source_->request.is_cancelled(source_->request.context))
                return Status::Cancelled("cancelled");
            ARROW_ASSIGN_OR_RAISE(Batch batch, Join(readers, schema, std::min(left, batch_rows_)));
            ARROW_RETURN_NOT_OK(in_temporary_file(writer->WriteRecordBatch(*batch)));
        }
        ARROW_RETURN_NOT_OK(Finish(&readers));
        return in_temporary_file(writer->Close());
    }

    Status DecodeThroughFile(const std::vector<Band> &bands)
    {
        arrow::MemoryPool *pool = &source_->pool;
        int temporary = source_->request.temporary_file(source_->request.context);
        if (temporary < 0)
            return Status::IOError("no temporary file");
        ARROW_ASSIGN_OR_RAISE(auto input, arrow::io::ReadableFile::Open(temporary, pool));
        std::vector<int64_t> ends = {0};
        ARROW_RETURN_NOT_OK(append_to(temporary, pool, [&](auto *output) {
            for (const Band &band : bands) {
                ARROW_RETURN_NOT_OK(Write(band, output));
                ARROW_ASSIGN_OR_RAISE(ends.emplace_back(), output->Tell());
            }
            return Status::OK();
        }));

        auto options = ipc_options<arrow::ipc::IpcReadOptions>(pool);
        for (size_t i = 0; i < bands.size(); i++) {
            ARROW_ASSIGN_OR_RAISE(auto part, arrow::io::RandomAccessFile::GetStream(
                                                 input, ends[i], ends[i + 1] - ends[i]));
            ARROW_ASSIGN_OR_RAISE(Batches stored,
                                  arrow::ipc::RecordBatchStreamReader::Open(part, options));
            readers_.push_back(std::make_unique<StoredBand>(stored));
        }
        return Status::OK();
    }

    ParquetSource *source_;
    std::vector<size_t> lengths_;       /* for each of `fields_` */
    int64_t left_ = 0, batch_rows_ = 0; /* in the current group */
    FieldReaders readers_;
};

arrow::Result<Batches> ParquetSource::Read(arrow_selection selection)
{
    return std::make_shared<ParquetBatches>(this, selection);
}

} // namespace

arrow_source *farout::new_parquet_source(const arrow_request &request)
{
    return new ParquetSource(request);
}
