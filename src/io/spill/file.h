/* The temporary file behind each kind of spilled storage. Other layers use spill_buffer.h,
 * mapped_array.h or sorter.h, unless they need a descriptor to hand to a library. */
#ifndef FAROUT_IO_SPILL_FILE_H
#define FAROUT_IO_SPILL_FILE_H

#include "job/job.h"

/* Opens a file that has no name, so nothing is left behind however the process ends. It lies
 * in --temp-dir, or else in $TMPDIR, or else /var/tmp, which unlike /tmp is never held in
 * memory. */
farout_status farout_spill_file(const struct job *job, int *file, farout_error *error);

/* The bytes that can be written there. */
double farout_spill_room(const struct job *job);

#define TEMPORARY_FILE "a temporary file (see --temp-dir)"

#endif
