/* Turns a user's source into something that a driver can load. */
#ifndef GPURUN_COMMON_COMPILER_H
#define GPURUN_COMMON_COMPILER_H

#include <gpurun/backend.h>

#include <limits.h>

/* One text, in this order: GLSL's #version line, if `prelude` or the source has one; `head`; a
 * #define for each constant, and for GROUP_X, GROUP_Y and GROUP_Z if the format is portable;
 * `prelude`; a #line that names the user's file; the source; `tail`. All but `desc` may be NULL.
 * The caller frees it. NULL: out of memory. */
char *compiler_join(const char *head, const char *prelude, const gpurun_kernel_desc *desc,
                    const char *tail);

/* Where the source's own headers are: the folder of `source_name`, or ".". */
void compiler_source_folder(const gpurun_kernel_desc *desc, char folder[PATH_MAX]);

/* All of it, followed by a NUL; or NULL. The caller frees it. */
char *compiler_read_file(const char *path, size_t *bytes);

enum { COMPILER_MOST_OPTIONS = 64 };

/* A backend's `build_options`: words that each end with a NUL. */
typedef struct compiler_options {
    char words[PATH_MAX];
    size_t count;
} compiler_options;

/* Splits at spaces that are not between double quotes. */
gpurun_status compiler_read_options(const char *line, compiler_options *out, gpurun_error *error);
/* Adds them after the last of `argv`, which has NULLs for COMPILER_MOST_OPTIONS and one more.
 * `options` may be NULL. Gives the length of `argv`. */
size_t compiler_add_options(const char **argv, const compiler_options *options);

/* Arguments that stand for the paths of the two files. */
#define COMPILER_INPUT "{input}"
#define COMPILER_OUTPUT "{output}"

typedef struct compiler_job {
    const char *const *argv; /* ends with NULL; argv[0] is looked for on PATH */
    const char *package;     /* what to install when it isn't there */
    const char *source;
    const char *input_name; /* such as "kernel.comp": compilers go by the ending */
    const char *output_name;
} compiler_job;

typedef struct compiler_output {
    char *data; /* the output file, followed by a NUL that `bytes` leaves out */
    size_t bytes;
    char path[PATH_MAX]; /* the file itself, there until compiler_release */
    char folder[PATH_MAX];
} compiler_output;

/* Runs the compiler, with no shell, on files in a private temporary folder. A missing program is
 * GPURUN_UNAVAILABLE; a refusal is GPURUN_COMPILE with the compiler's messages. A failure leaves
 * nothing to release. */
gpurun_status compiler_run(const compiler_job *job, compiler_output *output, gpurun_error *error);
/* The same for a source that is not text. */
gpurun_status compiler_run_binary(const compiler_job *job, size_t bytes, compiler_output *output,
                                  gpurun_error *error);
/* The same for the joined GLSL of `desc`, to SPIR-V for a `target` such as "vulkan1.1". */
gpurun_status compiler_run_glsl(const gpurun_kernel_desc *desc, const char *source,
                                const char *target, const compiler_options *options,
                                compiler_output *output, gpurun_error *error);
void compiler_release(compiler_output *output);

#endif
