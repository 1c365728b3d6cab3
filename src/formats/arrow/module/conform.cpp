/* Gives the record batches of several files one schema. */
#include "formats/arrow/module/arrow_source.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/scalar.h>

namespace
{

using namespace farout;

/* A cast fails rather than change a value. */
const auto SAFE = arrow::compute::CastOptions::Safe();

class ConformedSource final : public arrow::RecordBatchReader
{
  public:
    ConformedSource(const arrow_request &request, std::shared_ptr<arrow::RecordBatchReader> inner,
                    std::shared_ptr<arrow::Schema> schema)
        : pool_(request), schema_(std::move(schema)), inner_(std::move(inner)), context_(&pool_)
    {
    }

    /* Fields that share a name keep their places. */
    Status Match(const char *const *values, bool *casts)
    {
        auto own = inner_->schema();
        for (int i = 0; i < schema_->num_fields(); i++) {
            auto field = schema_->field(i);
            bool in_place = i < own->num_fields() && own->field(i)->name() == field->name();
            int place = in_place ? i : own->GetFieldIndex(field->name());
            if (place >= 0 && own->field(place)->type()->id() == arrow::Type::NA)
                place = -1;
            *casts |= place >= 0 && !own->field(place)->type()->Equals(field->type());
            places_.push_back(place);
            constants_.emplace_back();
            if (place < 0 && values[i]) {
                ARROW_ASSIGN_OR_RAISE(
                    constants_[i],
                    arrow::compute::Cast(arrow::Datum(values[i]), field->type(), SAFE, &context_));
            }
        }
        return Status::OK();
    }

    std::shared_ptr<arrow::Schema> schema() const override
    {
        return schema_;
    }

    Status ReadNext(Batch *batch) override
    {
        return guarded([&] { return Read(batch); });
    }

  private:
    arrow::Result<Column> Make(const arrow::RecordBatch &batch, int i)
    {
        auto type = schema_->field(i)->type();
        if (places_[i] >= 0)
            return arrow::compute::Cast(*batch.column(places_[i]), type, SAFE, &context_);
        if (constants_[i].is_scalar())
            return arrow::MakeArrayFromScalar(*constants_[i].scalar(), batch.num_rows(), &pool_);
        return arrow::MakeArrayOfNull(type, batch.num_rows(), &pool_);
    }

    Status Read(Batch *batch)
    {
        ARROW_RETURN_NOT_OK(inner_->ReadNext(batch));
        if (!*batch)
            return Status::OK();
        arrow::ArrayVector columns;
        for (int i = 0; i < schema_->num_fields(); i++) {
            ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), Make(**batch, i));
        }
        *batch = arrow::RecordBatch::Make(schema_, (*batch)->num_rows(), std::move(columns));
        return Status::OK();
    }

    CallerPool pool_; /* before all that takes buffers from it */
    std::shared_ptr<arrow::Schema> schema_;
    Batches inner_;
    arrow::compute::ExecContext context_;
    std::vector<int> places_; /* in the inner stream; -1 for a field that it lacks */
    std::vector<arrow::Datum> constants_;
};

} // namespace

void farout::unify_schemas(ArrowSchema *schema, ArrowSchema *other)
{
    (void)guarded([&] {
        auto first = arrow::ImportSchema(schema), second = arrow::ImportSchema(other);
        ARROW_RETURN_NOT_OK(first.status() & second.status());
        auto options = arrow::Field::MergeOptions::Permissive();
        options.promote_decimal_to_float = false; /* it would round without failing */
        ARROW_ASSIGN_OR_RAISE(auto both, arrow::UnifySchemas({*first, *second}, options));
        arrow::FieldVector fields;
        for (const auto &field : both->fields())
            fields.push_back(field->WithNullable(true));
        return arrow::ExportSchema(arrow::Schema(fields, both->metadata()), schema);
    });
}

farout_status farout::conform_stream(const arrow_request *request, ArrowArrayStream *stream,
                                     ArrowSchema *schema, const char *const *values, bool *casts,
                                     farout_error *error)
{
    Status status = guarded([&] {
        ARROW_ASSIGN_OR_RAISE(auto wanted, arrow::ImportSchema(schema));
        ARROW_ASSIGN_OR_RAISE(auto inner, arrow::ImportRecordBatchReader(stream));
        auto source = std::make_shared<ConformedSource>(*request, inner, wanted);
        ARROW_RETURN_NOT_OK(source->Match(values, casts));
        return arrow::ExportRecordBatchReader(source, stream);
    });
    if (!status.ok())
        return FAROUT_FAIL(error, FAROUT_ERROR_DATA, "%s", status.message().c_str());
    return FAROUT_OK;
}
