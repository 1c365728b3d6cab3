/* The memory of the Arrow libraries. This header is C++. */
#ifndef FAROUT_FORMATS_ARROW_MODULE_CALLER_POOL_H
#define FAROUT_FORMATS_ARROW_MODULE_CALLER_POOL_H

#include <arrow/memory_pool.h>

#include <atomic>
#include <deque>
#include <mutex>

extern "C" {
#include "formats/arrow/arrow_module.h"
}

namespace farout
{

/* Takes the library's buffers from the caller, who counts them against the budget. Large ones are
 * used again, since fresh memory costs a fault for every page. */
class CallerPool final : public arrow::MemoryPool
{
  public:
    explicit CallerPool(const arrow_request &request) : request_(request)
    {
    }
    ~CallerPool() override
    {
        KeepSpare(0);
    }

    arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t **out) override;
    arrow::Status Reallocate(int64_t old_size, int64_t size, int64_t alignment,
                             uint8_t **memory) override;
    void Free(uint8_t *memory, int64_t size, int64_t alignment) override;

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
    struct Block {
        uint8_t *memory;
        int64_t size;
    };

    bool IsReusable(int64_t size) const;
    int64_t Capacity(int64_t size) const;
    uint8_t *TakeSpare(int64_t capacity);
    void KeepSpare(int64_t bytes);

    arrow_request request_;
    std::atomic<int64_t> held_{0}, total_{0}, count_{0};
    std::mutex lock_;         /* guards the rest */
    std::deque<Block> spare_; /* the oldest first */
    int64_t spare_bytes_ = 0, peak_ = 0;
};

} // namespace farout

#endif
