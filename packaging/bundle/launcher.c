/* bin/gctap of the self-contained tree. A program can name its loader only by an absolute path, so this static one
 * starts the tree's own loader, wherever the tree is. It uses arguments alone: the environment is the traced
 * program's, and stays as it is. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CANNOT_START = 125 };

int main(int count, char** given) {
    static char bin[PATH_MAX], loader[PATH_MAX + 32], libraries[PATH_MAX + 32], program[PATH_MAX + 32];
    ssize_t length = readlink("/proc/self/exe", bin, sizeof bin - 1);
    if (length < 0) {
        perror("gctap: cannot read /proc/self/exe");
        return CANNOT_START;
    }
    while (length > 0 && bin[length] != '/') length--;
    bin[length] = '\0';
    snprintf(loader, sizeof loader, "%s/../libexec/gctap", bin);
    snprintf(libraries, sizeof libraries, "%s/../libexec/lib", bin);
    snprintf(program, sizeof program, "%s/../libexec/program", bin);

    char* ours[] = {loader, "--inhibit-cache", "--library-path", libraries, "--argv0", given[0], program};
    const int first = sizeof ours / sizeof ours[0];
    char** arguments = calloc(first + count, sizeof *arguments);
    if (arguments != NULL) {
        for (int i = 0; i < first + count - 1; i++) arguments[i] = i < first ? ours[i] : given[i - first + 1];
        execv(loader, arguments);
    }
    fprintf(stderr, "gctap: cannot run %s: %m\n", loader);
    free(arguments);
    return CANNOT_START;
}
