/* Compiled OpenCL programs, kept in $XDG_CACHE_HOME/farout or ~/.cache/farout. The cache only saves
 * time: a file that is absent, damaged or cannot be written is no error. */
#ifndef FAROUT_DEVICE_OPENCL_CACHE_H
#define FAROUT_DEVICE_OPENCL_CACHE_H

#include <stddef.h>

/* `key` is all that the binary depends on. Returns it for `free`, or NULL. */
unsigned char *farout_cache_find(const char *key, size_t *size);
void farout_cache_keep(const char *key, const unsigned char *binary, size_t size);

#endif
