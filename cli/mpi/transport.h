/* The communicator of all the processes that MPI has started. */
#ifndef FAROUT_CLI_MPI_TRANSPORT_H
#define FAROUT_CLI_MPI_TRANSPORT_H

#include "commands/commands.h"

/* Starts MPI. Returns NULL if this is the only rank. */
struct comm *farout_mpi_start(int *count, char ***words);
void farout_mpi_end(void);

/* How many ranks of this machine may run on any of this one's processors, itself included. */
size_t farout_mpi_cpu_sharers(void);

/* For a rank that has failed: if the others do not join a collective call within a few seconds, it
 * prints the message itself and aborts the job. */
void farout_mpi_abort_soon(const char *message, int exit_status);

#endif
