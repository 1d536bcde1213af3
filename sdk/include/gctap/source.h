/* With this header, a collector publishes the events of events.h, and gets every tracer.
 * It needs libc alone. Outside `gctap run`, connecting fails at once and every other call costs one test.
 *
 * Connect, publish a process_start that names the runtime and lists its capabilities, then publish what
 * gctap_wants(). gctap fills in what it can see from outside: the pid, command, processors and clocks; process_end,
 * tick and lost; and, from your heap_regions, numa_placement and (unless you list it) alloc_contexts. Publish
 * cpu_sample with your totals at the end of each pause: gctap takes them as readings, and sends them on when due.
 * Publish one more as the process ends, with `at` exit; there, mutator_cpu may be all of its time, and gc_cpu 0.
 * All times, `stopped_from` too, are gctap_now()'s.
 *
 * A source runs under any gctap of the same major version. An older one never wants the hooks and details that it
 * does not know, and skips the fields that it does not know.
 *
 * Strict C needs _POSIX_C_SOURCE of 200809L or more. */
#ifndef GCTAP_SOURCE_H
#define GCTAP_SOURCE_H

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "ring.h"
#include "wire.h"

/* Holds "TOKEN:SOCKET", where SOCKET is a path, or @ and an abstract name. */
#define GCTAP_ADDRESS_VARIABLE "GCTAP_ADDRESS"
#define GCTAP_TOKEN_LENGTH 32

/* What a source sends on connecting. gctap answers with the ring's size, and its descriptor. */
typedef struct gctap_hello {
    uint16_t abi_major;
    uint16_t abi_minor;
    uint32_t reserved; /* padding */
    char token[GCTAP_TOKEN_LENGTH];
    char adapter[24]; /* empty, but for gctap's own probes */
} gctap_hello;

/* All zero is "not connected". It holds no descriptor, so the program may close all that it has. */
typedef struct gctap_source {
    gctap_ring* ring;
    uint64_t capacity;
} gctap_source;

static inline int64_t gctap_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Sends or receives one message, with the descriptor `*fd` unless that is -1. Returns whether all of it went. */
static inline int gctap_pass(int channel, int sending, void* data, size_t size, int* fd) {
    union {
        size_t align;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    struct iovec part = {data, size};
    struct msghdr message;
    memset(&control, 0, sizeof control);
    memset(&message, 0, sizeof message);
    message.msg_iov = &part;
    message.msg_iovlen = 1;
    struct cmsghdr* header = (struct cmsghdr*)(void*)control.bytes;
    if (!sending || *fd >= 0) {
        message.msg_control = control.bytes;
        message.msg_controllen = sizeof control.bytes;
    }
    if (sending) {
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        header->cmsg_len = CMSG_LEN(sizeof(int));
        memcpy(CMSG_DATA(header), fd, sizeof(int));
    }
    ssize_t moved;
    int tries = 8; /* Each signal restarts the timeout, so the retries are limited. */
    do {
        moved = sending ? sendmsg(channel, &message, MSG_NOSIGNAL) : recvmsg(channel, &message, MSG_CMSG_CLOEXEC);
    } while (moved < 0 && errno == EINTR && --tries > 0);
    if (!sending) {
        *fd = -1;
        if (moved >= 0 && message.msg_controllen >= CMSG_LEN(sizeof(int)) && header->cmsg_type == SCM_RIGHTS) {
            memcpy(fd, CMSG_DATA(header), sizeof(int));
        }
    }
    return moved == (ssize_t)size;
}

/* gctap_connect() for gctap's own probes, which name their adapter. */
static inline int gctap_connect_to(gctap_source* source, const char* address, const char* adapter) {
    struct sockaddr_un peer;
    gctap_hello hello;
    const size_t length = address != NULL ? strlen(address) : 0;
    const size_t path_length = length - (GCTAP_TOKEN_LENGTH + 1);
    if (length <= GCTAP_TOKEN_LENGTH + 1 || path_length >= sizeof peer.sun_path) return 0;
    if (strlen(adapter) >= sizeof hello.adapter) return 0;
    memset(&peer, 0, sizeof peer);
    peer.sun_family = AF_UNIX;
    memcpy(peer.sun_path, address + GCTAP_TOKEN_LENGTH + 1, path_length);
    if (peer.sun_path[0] == '@') peer.sun_path[0] = '\0';
    memset(&hello, 0, sizeof hello);
    hello.abi_major = GCTAP_ABI_MAJOR;
    hello.abi_minor = GCTAP_ABI_MINOR;
    memcpy(hello.token, address, GCTAP_TOKEN_LENGTH);
    memcpy(hello.adapter, adapter, strlen(adapter) + 1);

    const int saved_errno = errno;
    const int channel = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    const struct timeval timeout = {2, 0};
    const socklen_t peer_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + path_length);
    uint64_t capacity = 0;
    int memory = -1;
    void* mapping = MAP_FAILED;
    if (channel >= 0 && setsockopt(channel, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) == 0 &&
        setsockopt(channel, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
        connect(channel, (const struct sockaddr*)&peer, peer_size) == 0 &&
        gctap_pass(channel, 1, &hello, sizeof hello, &memory) &&
        gctap_pass(channel, 0, &capacity, sizeof capacity, &memory)) {
        mapping = mmap(NULL, GCTAP_RING_HEADER_BYTES + capacity, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    }
    if (memory >= 0) close(memory);
    if (channel >= 0) close(channel);
    errno = saved_errno;
    if (mapping == MAP_FAILED) return 0;
    source->capacity = capacity;
    source->ring = (gctap_ring*)mapping;
    return 1;
}

/* Returns whether gctap is tracing this process. It gives up on a gctap that does not answer within 2 seconds.
 * In the child of a fork, disconnect, and connect again. */
static inline int gctap_connect(gctap_source* source) {
    return gctap_connect_to(source, getenv(GCTAP_ADDRESS_VARIABLE), "");
}

/* No other thread may be using the source. There is no need to call this before exiting. */
static inline void gctap_disconnect(gctap_source* source) {
    if (source->ring != NULL) munmap(source->ring, GCTAP_RING_HEADER_BYTES + source->capacity);
    source->ring = NULL;
}

/* Whether anybody wants this GCTAP_HOOK_ now. The answer can change while the program runs. */
static inline int gctap_wants(const gctap_source* source, unsigned hook) {
    return source->ring != NULL && (__atomic_load_n(&source->ring->hooks, __ATOMIC_RELAXED) >> hook & 1U);
}

/* The same for a GCTAP_DETAIL_. */
static inline int gctap_wants_detail(const gctap_source* source, unsigned detail) {
    return source->ring != NULL && (__atomic_load_n(&source->ring->details, __ATOMIC_RELAXED) >> detail & 1U);
}

/* Copies an event into the ring, if it is wanted. Returns 0 if it was not, or if the ring is full; gctap then
 * reports the loss. An event may take at most GCTAP_RING_MAX_RECORD bytes, and should be published within 20 ms of
 * its time: a later one is moved up to keep the order. */
static inline int gctap_publish(const gctap_source* source, const gctap_event* event) {
    if (!gctap_wants(source, event->hook)) return 0;
    unsigned char small[256];
    const size_t size = gctap_encode(event, small, sizeof small);
    void* room = gctap_ring_reserve(source->ring, source->capacity, size);
    if (room == NULL) return 0;
    if (size <= sizeof small) {
        memcpy(room, small, size);
    } else {
        gctap_encode(event, room, size);
    }
    gctap_ring_commit(room, event->hook);
    return 1;
}

/* Starts an event with every field absent: gctap_pause_end pause; GCTAP_BEGIN(&pause, GCTAP_HOOK_PAUSE_END, now); */
#define GCTAP_BEGIN(record, hook_number, time)                                                 \
    (memset((record), 0, sizeof *(record)), (record)->event.size = (uint32_t)sizeof *(record), \
     (record)->event.hook = (hook_number), (record)->event.time_ns = (time))

#endif
