/* Sends what only the process itself is sure to know at its start. It can be gone before gctap looks. */
#include "runtimes/dotnet/process.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <strings.h>

#include "runtimes/dotnet/gc_threads.h"

enum { MOST_TEXT = 32768 };

typedef struct texts {
    char arguments[MOST_TEXT];
    char path[PATH_MAX + 32];
    char program[PATH_MAX];
    char config[MOST_TEXT];
    size_t size;
    char all[2 * MOST_TEXT];
} texts;

/* Reads the start of a file, ends it with a zero byte, and returns its length. */
static size_t read_start(const char* path, char* text, size_t room) {
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t length = file >= 0 ? read(file, text, room - 1) : 0;
    if (file >= 0) close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0 ? (size_t)length : 0;
}

static void append(texts* found, const char* text) {
    const size_t size = strlen(text) + 1;
    if (size > sizeof found->all - found->size) return;
    memcpy(found->all + found->size, text, size);
    found->size += size;
}

/* The program is the assembly that `dotnet` was given, or else the executable. Its configuration lies beside it. */
static void append_program(texts* found) {
    const size_t size = read_start("/proc/self/cmdline", found->arguments, sizeof found->arguments);
    (void)!readlink("/proc/self/exe", found->program, sizeof found->program - 1);
    const char* program = found->program;
    const char* config = NULL;
    int stem = (int)strlen(program);
    const int is_host = strcmp(probe_file_name(program), "dotnet") == 0;
    for (const char* word = found->arguments; is_host && word < found->arguments + size; word += strlen(word) + 1) {
        const size_t length = strlen(word);
        if (strcmp(word, "--runtimeconfig") == 0 && word + length < found->arguments + size) config = word + length + 1;
        if (length > 4 && strcmp(word + length - 4, ".dll") == 0) {
            program = word;
            stem = (int)length - 4;
            break;
        }
    }
    snprintf(found->path, sizeof found->path, "%.*s.runtimeconfig.json", stem, program);
    read_start(config != NULL ? config : found->path, found->config, sizeof found->config);
    append(found, probe_file_name(program));
    append(found, found->config);
}

void dotnet_send_process(clr_info info, int attached) {
    dotnet_process_record head = {gctap_now(), .parent_pid = getppid(), .attached = (uint8_t)attached};
    CLR_CALL(info, GetRuntimeInformation, NULL, NULL, &head.version[0], &head.version[1], &head.version[2], NULL, 0,
             NULL, NULL);
    head.server = (uint8_t)dotnet_find_gc_threads();
    head.gc_cpu = dotnet_gc_cpu();
    head.process_cpu = probe_clock(CLOCK_PROCESS_CPUTIME_ID);
    read_start("/proc/self/comm", head.command, sizeof head.command);
    head.command[strcspn(head.command, "\n")] = '\0';

    texts* found = probe_map(sizeof *found);
    if (found == NULL) return;
    append_program(found);
    for (char** variable = environ; variable != NULL && *variable != NULL; variable++) {
        if (strncasecmp(*variable, "DOTNET_GC", 9) == 0 || strncasecmp(*variable, "COMPlus_GC", 10) == 0) {
            append(found, *variable);
        }
    }
    char* room = gctap_ring_reserve(probe_source.ring, probe_source.capacity, sizeof head + found->size);
    if (room != NULL) {
        memcpy(mempcpy(room, &head, sizeof head), found->all, found->size);
        gctap_ring_commit(room, DOTNET_RECORD_PROCESS);
    }
    munmap(found, sizeof *found);
}
