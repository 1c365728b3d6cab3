/* The library's own streams hold a whole chunk, or else read the pages that they skip and grow
 * without bound over small ones. So its reader of pages gets a stream of ours. */
#include "formats/arrow/module/parquet_pages.h"

#include <arrow/buffer.h>
#include <arrow/util/config.h>
#include <parquet/exception.h>

#include <algorithm>
#include <cstring>

namespace
{

using arrow::Status;
using Bytes = std::shared_ptr<arrow::Buffer>;

/* Old writers left the header of the dictionary out of a chunk's size. */
constexpr int64_t UNCOUNTED_BYTES = 100;

class ChunkStream final : public arrow::io::InputStream
{
  public:
    ChunkStream(const farout::PageSource &source, int64_t first, int64_t end)
        : source_(source), position_(first), end_(end), ahead_(std::make_shared<arrow::Buffer>(""))
    {
    }

    /* The library skips a page by reading it, and ignores the result. */
    void IgnoreNextRead()
    {
        ignored_ = true;
    }

    arrow::Result<std::string_view> Peek(int64_t size) override
    {
        size = Available(size);
        if (ahead_->size() < size) {
            ARROW_ASSIGN_OR_RAISE(ahead_, Fetch(Available(std::max(size, source_.read_bytes))));
        }
        return std::string_view(*ahead_).substr(0, size);
    }

    arrow::Result<Bytes> Read(int64_t size) override
    {
        size = Available(size);
        int64_t held = std::min(size, ahead_->size());
        Bytes bytes = arrow::SliceBuffer(ahead_, 0, held);
        if (!std::exchange(ignored_, false) && held < size) {
            ARROW_ASSIGN_OR_RAISE(bytes, Fetch(size));
        }
        ahead_ = arrow::SliceBuffer(Owner(ahead_), Offset(ahead_) + held);
        position_ += size;
        return bytes;
    }

    arrow::Result<int64_t> Read(int64_t size, void *out) override
    {
        ARROW_ASSIGN_OR_RAISE(Bytes bytes, Read(size));
        std::copy_n(bytes->data(), bytes->size(), static_cast<uint8_t *>(out));
        return bytes->size();
    }

    arrow::Result<int64_t> Tell() const override
    {
        return position_;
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
    /* A slice of a slice would keep a chain of them alive. */
    static Bytes Owner(const Bytes &bytes)
    {
        return bytes->parent() ? bytes->parent() : bytes;
    }
    static int64_t Offset(const Bytes &bytes)
    {
        return bytes->data() - Owner(bytes)->data();
    }

    int64_t Available(int64_t size) const
    {
        return std::clamp<int64_t>(size, 0, end_ - position_);
    }

    /* The next bytes, of which those that were read ahead are fewer. */
    arrow::Result<Bytes> Fetch(int64_t size)
    {
        ARROW_ASSIGN_OR_RAISE(Bytes bytes,
                              arrow::AllocateBuffer(size, source_.properties.memory_pool()));
        int64_t held = ahead_->size();
        uint8_t *rest = std::copy_n(ahead_->data(), held, bytes->mutable_data());
        ARROW_ASSIGN_OR_RAISE(int64_t got,
                              source_.bytes->ReadAt(position_ + held, size - held, rest));
        if (got < size - held)
            return Status::IOError("it ends within a page");
        return bytes;
    }

    const farout::PageSource &source_;
    int64_t position_, end_;
    Bytes ahead_; /* the bytes from `position_` on that have been read already */
    bool ignored_ = false;
};

} // namespace

std::unique_ptr<parquet::PageReader> farout::open_pages(const PageSource &source,
                                                        const parquet::FileMetaData &file,
                                                        int group, int leaf, const SkipsPage &skips)
{
    auto chunk = file.RowGroup(group)->ColumnChunk(leaf);
    if (chunk->crypto_metadata())
        throw parquet::ParquetException("its columns are encrypted");
    int64_t first = chunk->data_page_offset(), size = chunk->total_compressed_size();
    if (chunk->has_dictionary_page() && chunk->dictionary_page_offset() > 0)
        first = std::min(first, chunk->dictionary_page_offset());
    if (first < 0 || size < 0 || size > source.size - first)
        throw parquet::ParquetException("row group ", group, " lies outside the file");
    auto stream = std::make_shared<ChunkStream>(
        source, first, std::min(first + size + UNCOUNTED_BYTES, source.size));

    bool always_compressed = file.writer_version().VersionLt(
        parquet::ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION());
    auto pages = parquet::PageReader::Open(stream, chunk->num_values(), chunk->compression(),
                                           source.properties,
#if ARROW_VERSION_MAJOR >= 25
                                           *file.schema()->Column(leaf),
#endif
                                           always_compressed);
    if (skips)
        pages->set_data_page_filter([stream, skips](const parquet::DataPageStats &page) {
            bool skipped = skips(page.num_values);
            if (skipped)
                stream->IgnoreNextRead();
            return skipped;
        });
    return pages;
}
