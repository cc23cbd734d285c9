#include "cli/cli.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

int cli_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    text_complain("cannot write standard output: %s", strerror(errno ? errno : EIO));
    return status == EXIT_OK ? EXIT_FAILED : status;
}
