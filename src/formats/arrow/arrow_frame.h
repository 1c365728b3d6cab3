/* All the record batches of a caller's data frame, which any number of readers can read at once. */
#ifndef FAROUT_FORMATS_ARROW_ARROW_FRAME_H
#define FAROUT_FORMATS_ARROW_ARROW_FRAME_H

#include "formats/reader.h"

struct arrow_frame;

/* Takes the batches of an input that farout_input_frame made. Free `*frame` whether or not this
 * succeeds, after its readers. */
farout_status farout_arrow_frame_new(const farout_input *input, struct budget *budget,
                                     struct arrow_frame **frame, farout_error *error);
/* Accepts NULL. */
void farout_arrow_frame_free(struct arrow_frame *frame);

/* Follows the rules of a format's `open`. The batches are the reader's row groups. */
farout_status farout_arrow_frame_open(const struct arrow_frame *frame, struct job *job,
                                      struct reader **reader, farout_error *error);

#endif
