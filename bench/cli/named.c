#include "cli/named.h"

#include "base/file.h"
#include "base/text.h"
#include "suites/registry.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool operand_is_name(const char *operand)
{
    struct stat about;
    return !strpbrk(operand, "./") && strcmp(operand, "-") != 0 &&
           (lstat(operand, &about) != 0 || S_ISDIR(about.st_mode));
}

/* As installed, or else beside the program, as in a build folder. */
static char *configs_folder(void)
{
    char *program = realpath("/proc/self/exe", NULL);
    char *own = file_folder(program ? program : "/");
    char *folder = text_format("%s/%s", own, GPURUN_CONFIGS_FROM_PROGRAM);
    if (access(folder, F_OK) != 0) {
        free(folder);
        folder = text_format("%s/configs", own);
    }
    free(own);
    free(program);
    return folder;
}

char *named_config(const char *name)
{
    char *path = configs_folder();
    text_append(&path, "/%s.ini", name);
    if (access(path, F_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *runnable_names(void)
{
    char *pattern = configs_folder(), *names = text_copy("");
    text_append(&pattern, "/*.ini");
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *file = strrchr(found.gl_pathv[i], '/') + 1;
        text_append(&names, "%.*s ", (int)(strlen(file) - strlen(".ini")), file);
    }
    for (size_t i = 0; suite_at(i); i++) {
        if (!text_has_word(names, suite_at(i)->name))
            text_append(&names, "%s ", suite_at(i)->name);
    }
    globfree(&found);
    free(pattern);
    return names;
}
