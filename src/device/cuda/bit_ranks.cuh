/* Lets a thread block walk through the set bits of a bitmap, a tile at a time. */
#ifndef FAROUT_DEVICE_CUDA_BIT_RANKS_CUH
#define FAROUT_DEVICE_CUDA_BIT_RANKS_CUH

#include "device/cuda/common.cuh"

/* The bits [first, end) of a bitmap, divided among the threads. Each thread has `own` set bits,
 * which follow `before` others. */
struct bit_ranks {
    const uint32_t *words;
    uint32_t first, end, own_first, own_end, before, own = 0, total;

    __device__ bit_ranks(const uint32_t *words, uint32_t first, uint32_t end)
        : words(words), first(first), end(end)
    {
        uint32_t end_word = (end - 1) / WORD_BITS + 1;
        uint32_t each = (end_word - first / WORD_BITS - 1) / blockDim.x + 1;
        own_first = min(first / WORD_BITS + threadIdx.x * each, end_word);
        own_end = min(own_first + each, end_word);
        for (uint32_t w = own_first; w < own_end; w++)
            own += __popc(word(w));
        before = sum_before(own, total);
    }

    __device__ uint32_t word(uint32_t w) const
    {
        uint32_t bits = words[w];
        if (w == first / WORD_BITS)
            bits &= ~0U << first % WORD_BITS;
        return w == end / WORD_BITS ? bits & ~(~0U << end % WORD_BITS) : bits;
    }

    /* Writes the indices of TILE_QUERIES set bits, from rank `start` on. */
    __device__ void select(uint32_t start, uint32_t *indices) const
    {
        uint32_t rank = before, stop = min(start + TILE_QUERIES, before + own);
        for (uint32_t w = own_first; max(rank, start) < stop; w++) {
            uint32_t bits = word(w);
            if (rank + __popc(bits) <= start) {
                rank += __popc(bits);
                continue;
            }
            for (; bits && rank < stop; bits &= bits - 1, rank++)
                if (rank >= start)
                    indices[rank - start] = w * WORD_BITS + __ffs(bits) - 1;
        }
    }
};

#endif
