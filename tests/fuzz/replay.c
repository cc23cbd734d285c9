/* Stands in for libFuzzer: runs a target on each file of a folder, and on seeded mutations of it.
 */
#include "fuzz.h"

#include "base/file.h"
#include "base/random.h"
#include "base/text.h"

#include <glob.h>

#define MUTATIONS 300

static void mutate_and_run(const char *bytes, size_t size, uint64_t stream)
{
    uint8_t *copy = memcpy(memory_zeroed(size, 1), bytes, size);
    for (uint64_t edit = 0; edit <= stream % 3; edit++) {
        uint64_t bits = random_bits(stream, edit);
        uint8_t borrowed = (uint8_t)bytes[(bits >> 40) % size];
        copy[(bits >> 16) % size] = bits & 0x100 ? borrowed : (uint8_t)bits;
    }
    LLVMFuzzerTestOneInput(copy, stream % 7 ? size : random_bits(stream, 3) % size);
    free(copy);
}

int main(int argc, char **argv)
{
    char *pattern = text_format("%s/*", argc > 1 ? argv[1] : ".");
    glob_t files;
    int status = glob(pattern, 0, NULL, &files);
    for (size_t i = 0; status == 0 && i < files.gl_pathc; i++) {
        char *bytes = NULL;
        size_t size = 0;
        fault why;
        if (!file_read(files.gl_pathv[i], 1 << 20, &bytes, &size, &why))
            return 1;
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
        for (uint64_t n = 0; size && n < MUTATIONS; n++)
            mutate_and_run(bytes, size, random_stream(i, n));
        free(bytes);
    }
    globfree(&files);
    free(pattern);
    return status;
}
