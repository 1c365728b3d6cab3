/* An open Parquet file, any field of which can be decoded from any row. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_PARQUET_FILE_H
#define FAROUT_FORMATS_ARROW_MODULE_PARQUET_FILE_H

#include "formats/arrow/module/arrow_source.h"
#include "formats/arrow/module/parquet_pages.h"

#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>

namespace farout
{

/* Gives consecutive rows of one or more fields. */
struct FieldReader {
    virtual ~FieldReader() = default;
    /* Appends an array for each field. */
    virtual Status Next(int64_t rows, arrow::ArrayVector *columns) = 0;
    /* Called after the last rows that are wanted. */
    virtual Status Finish()
    {
        return Status::OK();
    }
};
using FieldReaderResult = arrow::Result<std::unique_ptr<FieldReader>>;

/* A field's rows in one group, from `first` on. `length` is as in field_selection. */
struct FieldRows {
    int field, group;
    int64_t first;
    size_t length;
};

/* What decoding a field's rows in a group takes. */
struct FieldCost {
    double decoder_bytes; /* whatever the size of a batch */
    double decoded_bytes; /* of all the rows */
    double stored_bytes;  /* of all the rows, once unpacked */
    double least_bytes;   /* how many of those must be unpacked to get at any one row */
};

/* Counts the values, of which a list has many, in the pages that a reader has passed over. */
struct PageSkip {
    int64_t limit = 0, skipped = 0;
};

struct Footer;

class ParquetFile
{
  public:
    Status Open(const arrow_request &request, arrow::MemoryPool *pool);

    const parquet::FileMetaData &metadata() const
    {
        return *metadata_;
    }
    /* Its INT96 times are all in microseconds. Field has their real unit. */
    const parquet::arrow::SchemaManifest &manifest() const
    {
        return fields_[arrow::TimeUnit::MICRO]->manifest();
    }
    std::shared_ptr<arrow::Field> Field(int field) const
    {
        return fields_[units_[field]]->manifest().schema_fields[field].field;
    }
    arrow::MemoryPool *pool() const
    {
        return pool_;
    }

    FieldCost Cost(FieldRows rows);

    /* Passes over as many pages as lie within skip->limit, without unpacking them. */
    std::unique_ptr<parquet::PageReader> Pages(int group, int leaf,
                                               const std::shared_ptr<PageSkip> &skip);

    /* The library's reader, for any type. */
    FieldReaderResult ReadAny(FieldRows rows);

  private:
    class OneGroup;
    class OneGroupFile;

    Status OpenFields();
    Status OpenFields(arrow::TimeUnit::type unit);
    std::vector<int> Int96Leaves(int field) const;
    void ChooseTimeUnits();
    Status CheckTimes(int group, int field);
    double PageBytes(const parquet::ColumnChunkMetaData &chunk, int group, int leaf);

    arrow::MemoryPool *pool_ = nullptr;
    PageSource pages_;
    std::shared_ptr<Footer> footer_;
    std::shared_ptr<parquet::FileMetaData> metadata_;
    std::unique_ptr<parquet::ParquetFileReader> file_;
    std::vector<double> page_bytes_;           /* for each leaf; 0 until it has been measured */
    std::vector<arrow::TimeUnit::type> units_; /* for each field, that of its INT96 times */

    /* The library makes the next reader of `fields_` of this group, with this skip. */
    std::mutex making_;
    int group_ = 0;
    std::shared_ptr<PageSkip> skip_;
    std::unique_ptr<parquet::arrow::FileReader> fields_[arrow::TimeUnit::NANO + 1]; /* by unit */
};

/* ---- Lists of numbers (parquet_vectors.cpp) ---- */

/* The length of the field's lists, if the count of the group's values says that they have one and
 * the quick reader can take them; otherwise 0. */
int64_t vector_length(const ParquetFile &file, FieldRows rows);

/* The quick reader if that can take the field, and otherwise the library's. */
FieldReaderResult read_field(ParquetFile *file, FieldRows rows);

} // namespace farout

#endif
