/* The cluster of all the processes that MPI has started. */
#ifndef FAROUT_CLI_MPI_TRANSPORT_H
#define FAROUT_CLI_MPI_TRANSPORT_H

#include "base/comm.h"

/* Starts MPI. Returns NULL if this is the only rank. */
struct comm *farout_mpi_start(int *count, char ***words);
void farout_mpi_end(void);

/* How many ranks of this machine may run on any of this one's processors, itself included. */
size_t farout_mpi_rivals(void);

/* For a rank that has failed: if the others are too busy to hear of it soon, it is to say so itself
 * and end them. */
void farout_mpi_lose_patience(const char *message, int exit_status);

#endif
