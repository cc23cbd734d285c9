#include "common/compiler.h"

#include "common/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* ---- Joining ---- */

static const char *find_version_line(const char *text)
{
    for (const char *line = text; line && *line; line += strspn(line, "\n")) {
        const char *word = line + strspn(line, " \t");
        if (*word == '#' && strncmp(word + 1 + strspn(word + 1, " \t"), "version", 7) == 0)
            return line;
        line += strcspn(line, "\n");
    }
    return NULL;
}

/* Leaves the omitted line's end in place, so that the lines after it keep their numbers. */
static void put_without(FILE *out, const char *text, const char *omitted)
{
    if (omitted) {
        fwrite(text, 1, (size_t)(omitted - text), out);
        text = omitted + strcspn(omitted, "\n");
    }
    if (text)
        fprintf(out, "%s\n", text);
}

static void put_line_directive(FILE *out, const char *name)
{
    fputs("#line 1 \"", out);
    for (const char *c = name; *c; c++) {
        if (*c == '"' || *c == '\\')
            fputc('\\', out);
        fputc((unsigned char)*c < ' ' ? '?' : *c, out);
    }
    fputs("\"\n", out);
}

char *compiler_join(const char *head, const char *prelude, const gpurun_kernel_desc *desc,
                    const char *tail)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;

    const char *source = desc->code;
    if (strncmp(source, "\xef\xbb\xbf", 3) == 0) /* a byte-order mark is legal only at the start */
        source += 3;
    const char *prelude_version = find_version_line(prelude);
    const char *source_version = prelude_version ? NULL : find_version_line(source);
    const char *version = prelude_version ? prelude_version : source_version;
    if (version)
        fprintf(out, "%.*s\n", (int)strcspn(version, "\n"), version);

    put_without(out, head, NULL);
    for (uint32_t i = 0; i < desc->constant_count; i++)
        fprintf(out, "#define %s %s\n", desc->constants[i].name, desc->constants[i].value);
    if (strcmp(desc->format, "portable") == 0)
        for (int axis = 0; axis < 3; axis++)
            fprintf(out, "#define GROUP_%c %" PRIu32 "\n", 'X' + axis, desc->group[axis]);
    put_without(out, prelude, prelude_version);
    put_line_directive(out, desc->source_name ? desc->source_name : desc->entry);
    put_without(out, source, source_version);
    put_without(out, tail, NULL);

    bool failed = ferror(out);
    if (fclose(out) != 0 || failed) {
        free(text);
        return NULL;
    }
    return text;
}

/* ---- Options ---- */

gpurun_status compiler_read_options(const char *line, compiler_options *out, gpurun_error *error)
{
    if (strlen(line) >= sizeof out->words)
        return plugin_fail(error, GPURUN_INVALID, "build_options may have %zu bytes",
                           sizeof out->words - 1);
    char *to = out->words;
    bool quoted = false;
    out->count = 0;
    while (*(line += strspn(line, " \t\n"))) {
        const char *word = to;
        for (; *line && (quoted || !strchr(" \t\n", *line)); line++) {
            quoted ^= *line == '"';
            if (*line != '"')
                *to++ = *line;
        }
        /* Only some compilers take these as two words, and all as one. */
        if (to - word == 2 && *word == '-' && strchr("IDU", word[1]) && line[strspn(line, " \t\n")])
            continue;
        *to++ = '\0';
        out->count++;
    }
    if (quoted)
        return plugin_fail(error, GPURUN_INVALID, "build_options has an unclosed quote");
    if (out->count > COMPILER_MOST_OPTIONS)
        return plugin_fail(error, GPURUN_INVALID, "build_options may have %d words",
                           COMPILER_MOST_OPTIONS);
    return GPURUN_OK;
}

size_t compiler_add_options(const char **argv, const compiler_options *options)
{
    size_t count = 0;
    while (argv[count])
        count++;
    for (size_t i = 0, at = 0; options && i < options->count; i++) {
        argv[count++] = options->words + at;
        at += strlen(options->words + at) + 1;
    }
    return count;
}

/* ---- Running ---- */

static bool path_in(char path[PATH_MAX], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool write_file(const char *path, const char *data, size_t bytes)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool written = fwrite(data, 1, bytes, file) == bytes;
    return fclose(file) == 0 && written;
}

char *compiler_read_file(const char *path, size_t *bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    struct stat info;
    char *data = fstat(fileno(file), &info) == 0 ? malloc((size_t)info.st_size + 1) : NULL;
    if (data) {
        *bytes = fread(data, 1, (size_t)info.st_size, file);
        data[*bytes] = '\0';
    }
    fclose(file);
    return data;
}

/* Returns 0 or an errno. All that the program prints goes to the file `log`. */
static int spawn(const char *const *words, const char *input, const char *output, const char *log,
                 pid_t *child)
{
    size_t count = 1;
    while (words[count])
        count++;
    const char **argv = (const char **)calloc(count + 1, sizeof *argv);
    if (!argv)
        return ENOMEM;
    for (size_t i = 0; i < count; i++)
        argv[i] = strcmp(words[i], COMPILER_INPUT) == 0    ? input
                  : strcmp(words[i], COMPILER_OUTPUT) == 0 ? output
                                                           : words[i];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int code = posix_spawnp(child, words[0], &actions, NULL, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    free((void *)argv);
    return code;
}

/* glslang starts with the name of its input, which means nothing to the user. */
static gpurun_status refusal(const char *program, int ending, const char *input, const char *log,
                             gpurun_error *error)
{
    size_t length = 0;
    char *messages = compiler_read_file(log, &length);
    while (length && messages[length - 1] == '\n')
        messages[--length] = '\0';
    const char *text = length ? messages : "";
    if (strncmp(text, input, strlen(input)) == 0 && text[strlen(input)] == '\n')
        text += strlen(input) + 1;

    gpurun_status status = GPURUN_COMPILE;
    if (WIFSIGNALED(ending))
        status = plugin_fail(error, GPURUN_FAILED, "%s was ended by signal %d\n%s", program,
                             WTERMSIG(ending), text);
    else if (*text)
        plugin_explain(error, "%s", text);
    else
        plugin_explain(error, "%s exited with status %d and wrote nothing", program,
                       WEXITSTATUS(ending));
    free(messages);
    return status;
}

static gpurun_status run_in_folder(const compiler_job *job, size_t bytes, compiler_output *output,
                                   gpurun_error *error)
{
    const char *program = job->argv[0];
    char input[PATH_MAX];
    char log[PATH_MAX];
    if (!path_in(input, output->folder, job->input_name) ||
        !path_in(output->path, output->folder, job->output_name) ||
        !path_in(log, output->folder, "messages") || !write_file(input, job->source, bytes))
        return plugin_fail(error, GPURUN_FAILED, "can't write in %s: %s", output->folder,
                           strerror(errno));

    pid_t child = 0;
    int code = spawn(job->argv, input, output->path, log, &child);
    if (code == ENOENT)
        return plugin_fail(error, GPURUN_UNAVAILABLE, "%s is not on PATH: install %s", program,
                           job->package ? job->package : "it");
    if (code)
        return plugin_fail(error, code == EACCES ? GPURUN_UNAVAILABLE : GPURUN_FAILED,
                           "can't run %s: %s", program, strerror(code));
    int ending = 0;
    while (waitpid(child, &ending, 0) < 0)
        if (errno != EINTR)
            return plugin_fail(error, GPURUN_FAILED, "can't wait for %s: %s", program,
                               strerror(errno));
    if (ending == 0)
        output->data = compiler_read_file(output->path, &output->bytes);
    return output->data ? GPURUN_OK : refusal(program, ending, input, log, error);
}

gpurun_status compiler_run(const compiler_job *job, compiler_output *output, gpurun_error *error)
{
    return compiler_run_binary(job, strlen(job->source), output, error);
}

gpurun_status compiler_run_binary(const compiler_job *job, size_t bytes, compiler_output *output,
                                  gpurun_error *error)
{
    *output = (compiler_output){0};
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    if (!path_in(output->folder, parent, "gpurun-XXXXXX") || !mkdtemp(output->folder)) {
        output->folder[0] = '\0';
        return plugin_fail(error, GPURUN_FAILED, "can't make a folder in %s (set TMPDIR): %s",
                           parent, strerror(errno));
    }
    gpurun_status status = run_in_folder(job, bytes, output, error);
    if (status != GPURUN_OK)
        compiler_release(output);
    return status;
}

gpurun_status compiler_run_glsl(const gpurun_kernel_desc *desc, const char *source,
                                const char *target, const compiler_options *options,
                                compiler_output *output, gpurun_error *error)
{
    char include[PATH_MAX + 2] = "-I";
    compiler_source_folder(desc, include + 2);
    const char *argv[16 + COMPILER_MOST_OPTIONS] = {
        "glslangValidator", "--quiet",      "--target-env", target, include, "-o",
        COMPILER_OUTPUT,    COMPILER_INPUT,
    };
    compiler_add_options(argv, options);
    const compiler_job job = {.argv = argv,
                              .package = "glslang-tools",
                              .source = source,
                              .input_name = "kernel.comp",
                              .output_name = "kernel.spv"};
    return compiler_run(&job, output, error);
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *info,
                        __attribute__((unused)) int type, __attribute__((unused)) struct FTW *walk)
{
    remove(path);
    return 0;
}

void compiler_source_folder(const gpurun_kernel_desc *desc, char folder[PATH_MAX])
{
    const char *slash = desc->source_name ? strrchr(desc->source_name, '/') : NULL;
    if (slash)
        snprintf(folder, PATH_MAX, "%.*s", (int)(slash - desc->source_name + 1), desc->source_name);
    else
        snprintf(folder, PATH_MAX, ".");
}

void compiler_release(compiler_output *output)
{
    if (output->folder[0])
        nftw(output->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    free(output->data);
    *output = (compiler_output){0};
}
