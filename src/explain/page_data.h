/* The data of detect's page, whose layout result/page/detect.js describes. It is written as JSON
 * while the tables are open, and kept in a spill buffer until the page is written. */
#ifndef FAROUT_EXPLAIN_PAGE_DATA_H
#define FAROUT_EXPLAIN_PAGE_DATA_H

#include "base/text/sink.h"
#include "explain/contributions.h"
#include "io/spill/sorter.h"

struct page_ranking {
    const struct ranking *ranking;
    const struct sorter *p_values; /* of its entries; may be NULL */
};

/* How many rows of a table the page shows as a sample. */
size_t farout_page_data_sample_rows(const struct table *table);

/* Starts `data`, and fills it with the JSON. */
farout_status farout_page_data_write(struct contributions *contributions,
                                     struct page_ranking ranked, struct spill_buffer *data,
                                     farout_error *error);

/* Copies that JSON into the page. */
farout_status farout_page_data_copy(const struct spill_buffer *data, struct sink *sink,
                                    struct monitor *monitor, farout_error *error);

#endif
