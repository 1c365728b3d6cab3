/* CRC-32C rather than zlib's CRC, because processors compute it fast enough to check every row on
 * every pass. */
#include "base/checksum.h"

#include <pthread.h>
#include <string.h>

#define POLYNOMIAL 0x82f63b78U

/* tables[n][b] is the remainder of byte b followed by n zero bytes. */
static uint32_t tables[4][256];

static void make_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (size_t n = 0; n < 4; n++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? POLYNOMIAL : 0);
            tables[n][byte] = crc;
        }
    }
}

uint32_t farout_checksum_portable(uint32_t crc, const void *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    const unsigned char *at = bytes;
    crc = ~crc;
    for (; size >= 4; size -= 4, at += 4)
        crc = tables[3][(crc ^ at[0]) & 0xff] ^ tables[2][(crc >> 8 ^ at[1]) & 0xff] ^
              tables[1][(crc >> 16 ^ at[2]) & 0xff] ^ tables[0][crc >> 24 ^ at[3]];
    for (; size > 0; size--)
        crc = crc >> 8 ^ tables[0][(crc ^ *at++) & 0xff];
    return ~crc;
}

#ifdef __x86_64__
static __attribute__((target("sse4.2"))) uint32_t checksum_sse(uint32_t crc, const char *at,
                                                               size_t size)
{
    uint64_t state = ~crc;
    for (uint64_t word; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        state = __builtin_ia32_crc32di(state, word);
    }
    for (crc = (uint32_t)state; size > 0; size--)
        crc = __builtin_ia32_crc32qi(crc, (unsigned char)*at++);
    return ~crc;
}
#endif

uint32_t farout_checksum(uint32_t crc, const void *bytes, size_t size)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return checksum_sse(crc, bytes, size);
#endif
    return farout_checksum_portable(crc, bytes, size);
}
