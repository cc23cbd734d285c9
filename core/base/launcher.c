#include "base/launcher.h"

#include "base/text.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* MPI's come first: under mpirun in a Slurm job, Slurm's describe mpirun's daemon. */
#define RANK_VARIABLES                                                                             \
    "OMPI_COMM_WORLD_RANK MV2_COMM_WORLD_RANK PALS_RANKID PMI_RANK PMIX_RANK FLUX_TASK_RANK "      \
    "SLURM_PROCID"
#define LOCAL_RANK_VARIABLES                                                                       \
    "OMPI_COMM_WORLD_LOCAL_RANK MV2_COMM_WORLD_LOCAL_RANK MPI_LOCALRANKID PALS_LOCAL_RANKID "      \
    "PMI_LOCAL_RANK FLUX_TASK_LOCAL_ID SLURM_LOCALID"
#define LOCAL_SIZE_VARIABLES                                                                       \
    "OMPI_COMM_WORLD_LOCAL_SIZE MV2_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS PALS_LOCAL_SIZE "        \
    "PMI_LOCAL_SIZE SLURM_NTASKS_PER_NODE"

static bool first_number(const char *variables, unsigned long *number)
{
    char name[64];
    while (text_next_word(&variables, name, sizeof name)) {
        const char *value = getenv(name);
        if (value && *value && !value[strspn(value, "0123456789")]) {
            *number = strtoul(value, NULL, 10);
            return true;
        }
    }
    return false;
}

bool launcher_rank(unsigned long *rank)
{
    return first_number(RANK_VARIABLES, rank);
}

bool launcher_local_rank(unsigned long *rank)
{
    return first_number(LOCAL_RANK_VARIABLES, rank);
}

bool launcher_shares_cores(void)
{
    unsigned long ranks = 0;
    unsigned long rank = 0;
    cpu_set_t allowed;
    first_number(LOCAL_SIZE_VARIABLES, &ranks);
    return launcher_local_rank(&rank) && (ranks > 1 || rank > 0) &&
           sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
           CPU_COUNT(&allowed) >= sysconf(_SC_NPROCESSORS_ONLN);
}

const char *launcher_local_rank_variables(void)
{
    return LOCAL_RANK_VARIABLES;
}
