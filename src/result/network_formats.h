/* The formats of a Mapper result, whose content is a `struct network`. */
#ifndef FAROUT_RESULT_NETWORK_FORMATS_H
#define FAROUT_RESULT_NETWORK_FORMATS_H

#include "clustering/mapper/network.h"
#include "result/result.h"

result_write_fn farout_network_json, farout_network_graphml;
extern const struct page farout_network_page;

/* The JSON file and the page share these two members: the settings as an object, and a node's bin
 * as a [low, high] for each lens. */
void farout_network_put_settings(struct json *json, const struct network *network);
void farout_network_put_bin(struct json *json, const char *key, const struct network *network,
                            const struct vertex *node);

#endif
