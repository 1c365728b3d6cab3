/* The content of detect's page, which page/detect.js describes. It is written as JSON while the
 * tables are open, and waits in scratch space. */
#ifndef FAROUT_EXPLAIN_PAGE_DATA_H
#define FAROUT_EXPLAIN_PAGE_DATA_H

#include "base/text/sink.h"
#include "explain/neighborhoods.h"

/* How large a sample the story wants of a table. */
size_t farout_story_sample_rows(const struct table *table);

/* Adds the story to a shelf. */
farout_status farout_story_write(const struct evidence *evidence, struct spill_buffer *shelf,
                                 farout_error *error);

farout_status farout_story_copy(const struct spill_buffer *shelf, struct sink *sink,
                                struct monitor *monitor, farout_error *error);

#endif
