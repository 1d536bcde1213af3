#include "dump_writer.h"

#include <fcntl.h>
#include <stdio.h>

static int open_in_folder(uint64_t request, const char* name) {
    char path[80];
    snprintf(path, sizeof path, DUMP_FOLDER_FORMAT "/%s", (unsigned long long)request, name);
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
}

static int write_whole(int file, const char* bytes, size_t size) {
    while (size > 0) {
        const ssize_t written = write(file, bytes, size);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return 0;
        bytes += written;
        size -= (size_t)written;
    }
    return 1;
}

static int say(const probe_dump* dump, const char* text) {
    return write_whole(dump->status, text, strlen(text)) && write_whole(dump->status, "\n", 1);
}

int probe_begin_dump(probe_dump* dump, uint64_t request) {
    if (request == 0) return 0;
    *dump = (probe_dump){open_in_folder(request, DUMP_FILE), open_in_folder(request, DUMP_STATUS_FILE), NULL};
    if (dump->file >= 0 && dump->status >= 0 && say(dump, DUMP_STARTED)) return 1;
    if (dump->file >= 0) close(dump->file);
    if (dump->status >= 0) close(dump->status);
    return 0;
}

int probe_write_dump(probe_dump* dump, const void* bytes, size_t size) {
    if (dump->failure == NULL && !write_whole(dump->file, bytes, size)) dump->failure = strerror(errno);
    return dump->failure == NULL;
}

void probe_end_dump(probe_dump* dump) {
    close(dump->file);
    say(dump, dump->failure != NULL ? dump->failure : DUMP_DONE);
    close(dump->status);
}
