/* Finding the CUDA toolkit's libraries, which are often not on the library path. */
#include "compile.h"
#include "driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OLDEST_MAJOR = 11 };

static void *open_file(const char *file)
{
    const char *home = getenv("CUDA_HOME");
    if (!home)
        home = getenv("CUDA_PATH");
    const char *roots[] = {home, "/usr/local/cuda", "/opt/cuda"};
    const char *folders[] = {"lib64", "lib"};
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        for (size_t j = 0; !library && roots[i] && *roots[i] && j < COUNT_OF(folders); j++) {
            char path[PATH_MAX];
            if (snprintf(path, sizeof path, "%s/%s/%s", roots[i], folders[j], file) < PATH_MAX)
                library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        }
    }
    return library;
}

/* CUDA 12 dropped Kepler, and 13 all before Turing, though their drivers still run those cards. */
int toolkit_newest_major(uint32_t architecture)
{
    const int driver = driver_cuda_version() / 1000;
    const int card = architecture < 50 ? 11 : architecture < 75 ? 12 : driver;
    return card < driver ? card : driver;
}

void *toolkit_open(const char *name, uint32_t architecture)
{
    void *library = NULL;
    for (int major = toolkit_newest_major(architecture); !library && major >= OLDEST_MAJOR;
         major--) {
        const bool has_minor = major == 11 && strcmp(name, "nvrtc") == 0;
        char file[64];
        snprintf(file, sizeof file, "lib%s.so.%d%s", name, major, has_minor ? ".2" : "");
        library = open_file(file);
    }
    return library;
}
