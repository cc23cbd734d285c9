/* A plugin whose table is wrong in the way that GPURUN_UNFIT names. */
#include <gpurun/backend.h>

#include <stdlib.h>
#include <string.h>

const gpurun_backend *gpurun_backend_v1(__attribute__((unused)) const gpurun_host *host)
{
    static gpurun_backend table = {
        .size = sizeof table, .abi_version = GPURUN_ABI_VERSION, .name = "unfit", .version = "1"};
    /* The host must refuse the table before it calls any of these. */
    void (*const trap)(void) = abort;
    for (size_t at = offsetof(gpurun_backend, enumerate); at < sizeof table; at += sizeof trap)
        memcpy((char *)&table + at, (const void *)&trap, sizeof trap);

    const char *way = getenv("GPURUN_UNFIT");
    if (!way || strcmp(way, "null") == 0)
        return NULL;
    if (strcmp(way, "crash") == 0)
        abort();
    if (strcmp(way, "version") == 0)
        table.abi_version = 2;
    if (strcmp(way, "slot") == 0)
        table.sync = NULL;
    if (strcmp(way, "short") == 0)
        table.size = offsetof(gpurun_backend, timestamps);
    if (strcmp(way, "name") == 0)
        table.name = "Un fit";
    return &table;
}
