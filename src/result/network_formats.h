/* The formats of a Mapper result, whose content is a `struct network`. */
#ifndef FAROUT_RESULT_NETWORK_FORMATS_H
#define FAROUT_RESULT_NETWORK_FORMATS_H

#include "clustering/mapper/network.h"
#include "result/result.h"

extern const struct writer farout_mapper_writers[];

/* network_files.c */
farout_status farout_network_json(const farout_result *result, struct sink *sink,
                                  struct monitor *monitor, farout_error *error);
farout_status farout_network_graphml(const farout_result *result, struct sink *sink,
                                     struct monitor *monitor, farout_error *error);
/* As JSON: an object, and a [low, high] for each lens. */
void farout_network_put_settings(struct sink *sink, const struct network *network);
void farout_network_put_bin(struct sink *sink, const struct network *network,
                            const struct vertex *node);

/* page/mapper.c */
farout_status farout_network_page(const farout_result *result, struct sink *sink,
                                  struct monitor *monitor, farout_error *error);

#endif
