/* CRC-32C, the checksum of a prepared store. */
#ifndef FAROUT_BASE_CHECKSUM_H
#define FAROUT_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Continues `crc`, which is 0 for the first bytes of a message. */
uint32_t farout_checksum(uint32_t crc, const void *bytes, size_t size);

/* The same without the processor's help. */
uint32_t farout_checksum_portable(uint32_t crc, const void *bytes, size_t size);

#endif
