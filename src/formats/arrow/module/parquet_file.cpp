/* The library decodes a row group only from its start. So it is shown a file in which the wanted
 * group is the first, and in which that group lacks the pages before the wanted row. */
#include "formats/arrow/module/parquet_file.h"

#include "formats/arrow/module/parquet_int96.h"
#include "formats/arrow/module/remote_file.h"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/chunked_array.h>
#include <arrow/util/config.h>
#include <arrow/util/key_value_metadata.h>

#include <map>
#include <set>

using namespace farout;

/* What all who have the same file open share. */
struct farout::Footer {
    std::mutex lock;
    std::shared_ptr<parquet::FileMetaData> metadata; /* null until the first source has read it */
    std::set<std::pair<int, int>> exact_times; /* the groups and fields that CheckTimes passed */
};

namespace
{

constexpr int64_t READ_BYTES = 32 << 10, DISCARDED_BYTES = 128 << 10, SAMPLED_TIMES = 1024;
constexpr double USUAL_PAGE_BYTES = 1 << 20;
constexpr double READER_BYTES = 4 << 10; /* the library's objects for decoding one leaf */

std::shared_ptr<Footer> shared_footer(const arrow_request &request)
{
    static std::mutex lock;
    static std::map<std::pair<const void *, const void *>, std::weak_ptr<Footer>> open;
    auto footer = std::make_shared<Footer>();
    if (!request.identity[0])
        return footer;
    std::lock_guard guard(lock);
    std::erase_if(open, [](const auto &entry) { return entry.second.expired(); });
    auto &entry = open[{request.identity[0], request.identity[1]}];
    if (auto known = entry.lock())
        return known;
    entry = footer;
    return footer;
}

/* A leaf is one of the file's own columns, of which a nested field may have several. */
template <typename Visit> void visit_leaves(const parquet::arrow::SchemaField &field, Visit visit)
{
    if (field.is_leaf())
        visit(field.column_index);
    for (const auto &child : field.children)
        visit_leaves(child, visit);
}

double stored_dictionary_bytes(const parquet::ColumnChunkMetaData &chunk)
{
    if (!chunk.has_dictionary_page() || chunk.dictionary_page_offset() <= 0)
        return 0;
    return static_cast<double>(chunk.data_page_offset()) -
           static_cast<double>(chunk.dictionary_page_offset());
}

struct AnyReader final : FieldReader {
    Status Next(int64_t rows, arrow::ArrayVector *columns) override
    {
        std::shared_ptr<arrow::ChunkedArray> chunks;
        if (Status status = reader->NextBatch(rows, &chunks); !status.ok())
            return status.WithMessage("column ", name, ": ", status.message());
        if (!chunks || chunks->length() != rows)
            return Status::Invalid("row group ", group, " does not have the rows that it states");
        if (chunks->num_chunks() > 1)
            return arrow::Concatenate(chunks->chunks(), pool).Value(&columns->emplace_back());
        columns->push_back(chunks->chunk(0));
        return Status::OK();
    }

    Status Discard(int64_t rows, int64_t at_a_time)
    {
        for (arrow::ArrayVector unused; rows > 0; rows -= at_a_time, unused.clear())
            ARROW_RETURN_NOT_OK(Next(std::min(rows, at_a_time), &unused));
        return Status::OK();
    }

    std::unique_ptr<parquet::arrow::ColumnReader> reader;
    arrow::MemoryPool *pool = nullptr;
    std::string name;
    int group = 0;
};

} // namespace

class ParquetFile::OneGroup final : public parquet::RowGroupReader::Contents
{
  public:
    OneGroup(ParquetFile *file, int index) : file_(file), index_(index)
    {
    }
    std::unique_ptr<parquet::PageReader> GetColumnPageReader(int leaf) override
    {
        return index_ == 0 ? file_->Pages(file_->group_, leaf, file_->skip_) : nullptr;
    }
    const parquet::RowGroupMetaData *metadata() const override
    {
        return metadata_.get();
    }
    const parquet::ReaderProperties *properties() const override
    {
        return &file_->pages_.properties;
    }

  private:
    ParquetFile *file_;
    int index_;
    std::unique_ptr<parquet::RowGroupMetaData> metadata_ = file_->metadata().RowGroup(index_);
};

class ParquetFile::OneGroupFile final : public parquet::ParquetFileReader::Contents
{
  public:
    explicit OneGroupFile(ParquetFile *file) : file_(file)
    {
    }
    std::shared_ptr<parquet::RowGroupReader> GetRowGroup(int index) override
    {
        return std::make_shared<parquet::RowGroupReader>(std::make_unique<OneGroup>(file_, index));
    }
    std::shared_ptr<parquet::FileMetaData> metadata() const override
    {
        return file_->metadata_;
    }
    std::shared_ptr<parquet::PageIndexReader> GetPageIndexReader() override
    {
        return file_->file_->GetPageIndexReader();
    }
    parquet::BloomFilterReader &GetBloomFilterReader() override
    {
        return file_->file_->GetBloomFilterReader();
    }
    void Close() override
    {
    }

  private:
    ParquetFile *file_;
};

/* ---- INT96 times ---- */

std::vector<int> ParquetFile::Int96Leaves(int field) const
{
    std::vector<int> leaves;
    visit_leaves(manifest().schema_fields[field], [&](int leaf) {
        if (metadata_->schema()->Column(leaf)->physical_type() == parquet::Type::INT96)
            leaves.push_back(leaf);
    });
    return leaves;
}

/* A field is read in microseconds, which is all that Spark writes, unless its writer or its first
 * values say that it has more digits. */
void ParquetFile::ChooseTimeUnits()
{
    units_.assign(manifest().schema_fields.size(), arrow::TimeUnit::MICRO);
    std::vector<bool> recorded;
    for (size_t field = 0; field < units_.size(); field++) {
        for (int leaf : Int96Leaves(static_cast<int>(field))) {
            if (recorded.empty())
                recorded = recorded_nanoseconds(*metadata_, units_.size());
            if (recorded[field] ||
                (metadata_->num_row_groups() > 0 &&
                 !int96_fits(pages_, *metadata_, 0, leaf, arrow::TimeUnit::MICRO, SAMPLED_TIMES)))
                units_[field] = arrow::TimeUnit::NANO;
        }
    }
}

/* Fails if the field's unit would change one of the group's times. */
Status ParquetFile::CheckTimes(int group, int field)
{
    std::vector<int> leaves = Int96Leaves(field);
    if (leaves.empty())
        return Status::OK();
    if (std::lock_guard guard(footer_->lock); footer_->exact_times.contains({group, field}))
        return Status::OK();
    for (int leaf : leaves) {
        if (int96_fits(pages_, *metadata_, group, leaf, units_[field], INT64_MAX))
            continue;
        return Status::Invalid(
            "column ", Field(field)->name(), " has INT96 times ",
            units_[field] == arrow::TimeUnit::NANO
                ? "in nanoseconds, which reach from 1678 to 2261, and one outside those years"
                : "that start in microseconds, and a later one whose nanoseconds would be lost",
            "; write it as a 64-bit timestamp");
    }
    std::lock_guard guard(footer_->lock);
    footer_->exact_times.emplace(group, field);
    return Status::OK();
}

/* ---- Opening ---- */

Status ParquetFile::OpenFields(arrow::TimeUnit::type unit)
{
    parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
    arrays.set_pre_buffer(false); /* it would keep all that it has read */
    arrays.set_coerce_int96_timestamp_unit(unit);
#if ARROW_VERSION_MAJOR >= 21
    arrays.set_arrow_extensions_enabled(true); /* so that a UUID or JSON stays one */
#endif
    auto shown = std::make_unique<parquet::ParquetFileReader>();
    shown->Open(std::make_unique<OneGroupFile>(this));
#if ARROW_VERSION_MAJOR >= 23
    return parquet::arrow::FileReader::Make(pool_, std::move(shown), arrays).Value(&fields_[unit]);
#else
    return parquet::arrow::FileReader::Make(pool_, std::move(shown), arrays, &fields_[unit]);
#endif
}

Status ParquetFile::OpenFields()
{
    ARROW_RETURN_NOT_OK(OpenFields(arrow::TimeUnit::MICRO));
    ChooseTimeUnits();
    return std::ranges::count(units_, arrow::TimeUnit::NANO) > 0 ? OpenFields(arrow::TimeUnit::NANO)
                                                                 : Status::OK();
}

Status ParquetFile::Open(const arrow_request &request, arrow::MemoryPool *pool)
{
    pages_.properties = parquet::ReaderProperties(pool_ = pool);
    pages_.properties.set_page_checksum_verification(true);
    pages_.read_bytes = request.file < 0 ? REMOTE_READ_BYTES : READ_BYTES;
    ARROW_ASSIGN_OR_RAISE(pages_.bytes, parquet_bytes(request, pool));
    ARROW_ASSIGN_OR_RAISE(pages_.size, pages_.bytes->GetSize());

    footer_ = shared_footer(request);
    std::unique_lock guard(footer_->lock);
    parquet::ReaderProperties lasting(arrow::system_memory_pool()); /* the footer keeps them */
    file_ = parquet::ParquetFileReader::Open(pages_.bytes, lasting, footer_->metadata);
    metadata_ = file_->metadata();
    page_bytes_.resize(metadata_->num_columns());
    if (footer_->metadata) {
        guard.unlock();
        return OpenFields();
    }

    /* Polars records Arrow types that the library lacks, such as Int128. The file's own types then
     * stand. */
    Status status = OpenFields();
    auto entries =
        std::const_pointer_cast<arrow::KeyValueMetadata>(metadata_->key_value_metadata());
    if (status.IsNotImplemented() && entries && entries->Delete("ARROW:schema").ok())
        status = OpenFields();
    footer_->metadata = status.ok() ? metadata_ : nullptr;
    return status;
}

/* ---- Costs ---- */

/* About the size of the chunk's largest page, which may be its dictionary. Some writers do not
 * state how many pages there are, and make them very large. Then the pages of the leaf's first
 * large chunk are measured. */
double ParquetFile::PageBytes(const parquet::ColumnChunkMetaData &chunk, int group, int leaf)
{
    auto bytes = static_cast<double>(chunk.total_uncompressed_size());
    double pages = 0, usual = std::min(bytes, USUAL_PAGE_BYTES);
    for (const auto &kind : chunk.encoding_stats())
        pages += kind.count;
    if (pages > 0) {
        double dictionary = stored_dictionary_bytes(chunk);
        return std::max(std::min(usual, 4 * std::max(bytes / pages, dictionary)),
                        std::min(bytes, std::max(bytes / pages, dictionary)));
    }
    if (bytes <= 2 * USUAL_PAGE_BYTES)
        return bytes;
    if (page_bytes_[leaf] == 0) {
        double most = 1, values = std::max(static_cast<double>(chunk.num_values()), 1.0);
        auto reader = open_pages(pages_, *metadata_, group, leaf, [&](int64_t count) {
            most = std::max(most, static_cast<double>(count));
            return true;
        });
        while (reader->NextPage())
            continue;
        page_bytes_[leaf] = bytes * most / values;
    }
    return std::clamp(page_bytes_[leaf], usual, bytes);
}

/* A leaf's decoder holds a page as stored, the same unpacked, and a dictionary. A decoded value
 * takes 8 bytes and two levels; strings are judged by their stored size. */
FieldCost ParquetFile::Cost(FieldRows rows)
{
    auto group = metadata_->RowGroup(rows.group);
    const auto &field = manifest().schema_fields[rows.field];
    FieldCost cost = {};
    visit_leaves(field, [&](int leaf) {
        auto chunk = group->ColumnChunk(leaf);
        double page = PageBytes(*chunk, rows.group, leaf);
        auto bytes = static_cast<double>(chunk->total_uncompressed_size());
        int64_t stored = chunk->total_compressed_size();
        auto read = static_cast<double>(std::min(pages_.read_bytes, stored));
        cost.decoder_bytes += 3 * page + read + READER_BYTES;
        cost.decoded_bytes += std::max(12 * static_cast<double>(chunk->num_values()), bytes);
        bool by_page = field.is_leaf() || vector_length(*this, rows) > 0;
        cost.stored_bytes += bytes;
        cost.least_bytes += by_page ? page : bytes;
    });
    return cost;
}

/* ---- Reading ---- */

std::unique_ptr<parquet::PageReader> ParquetFile::Pages(int group, int leaf,
                                                        const std::shared_ptr<PageSkip> &skip)
{
    if (skip->limit <= 0)
        return open_pages(pages_, *metadata_, group, leaf, {});
    return open_pages(pages_, *metadata_, group, leaf, [skip](int64_t values) {
        bool within = values >= 0 && values <= skip->limit - skip->skipped;
        skip->skipped += within ? values : 0;
        skip->limit = within ? skip->limit : 0;
        return within;
    });
}

/* How many rows were in the skipped pages is known only after reading one. So the row before the
 * first is not skipped. */
FieldReaderResult ParquetFile::ReadAny(FieldRows rows)
{
    const auto &field = manifest().schema_fields[rows.field];
    bool flat = field.is_leaf() && field.level_info.rep_level == 0;
    auto reader = std::make_unique<AnyReader>();
    reader->pool = pool_;
    reader->name = field.field->name();
    ARROW_RETURN_NOT_OK(CheckTimes(rows.group, rows.field));
    std::lock_guard guard(making_);
    reader->group = group_ = rows.group;
    skip_ = std::make_shared<PageSkip>(PageSkip{flat ? rows.first - 1 : 0, 0});
    ARROW_RETURN_NOT_OK(fields_[units_[rows.field]]->GetColumn(rows.field, &reader->reader));
    if (rows.first > 0) {
        auto all = static_cast<double>(metadata_->RowGroup(rows.group)->num_rows());
        double at_a_time = DISCARDED_BYTES * all / std::max(Cost(rows).decoded_bytes, all);
        ARROW_RETURN_NOT_OK(reader->Discard(1, 1));
        ARROW_RETURN_NOT_OK(
            reader->Discard(rows.first - 1 - skip_->skipped, std::llround(at_a_time) + 1));
    }
    return reader;
}
