/* Uses libgc in the ways that a probe could get wrong. usage: boehm MODE */
#define _GNU_SOURCE
#define GC_THREADS
#include <gc.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT = 20000, LARGE_OBJECTS = 100, LARGE_BYTES = 100000 };

static void** kept;
static void* volatile large[LARGE_OBJECTS];
static int own_events;
static sem_t ready;

static void churn(long rounds) {
    if (kept == NULL) kept = GC_MALLOC(KEPT * sizeof *kept);
    for (long number = 0; number < rounds; number++) {
        void** order = GC_MALLOC(64);
        order[0] = GC_MALLOC(32);
        kept[number % KEPT] = order;
    }
}

static void count_event(GC_EventType event) { own_events += event == GC_EVENT_RECLAIM_END; }

static int at_once(void) { return 1; }

static int while_marking(void) {
    static int calls;
    return ++calls > 500;
}

static void* prompt(void* unused) {
    sem_post(&ready);
    while (pause() != 0) continue;
    return unused;
}

/* Keeps the collector waiting for 300 ms from when it asks this thread to stop. */
static void* laggard(void* unused) {
    sigset_t stop, pending;
    sigemptyset(&stop);
    sigaddset(&stop, GC_get_suspend_signal());
    pthread_setname_np(pthread_self(), "laggard");
    sigprocmask(SIG_BLOCK, &stop, NULL);
    sem_post(&ready);
    while (sigpending(&pending) == 0 && !sigismember(&pending, GC_get_suspend_signal())) usleep(1000);
    usleep(300000);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    while (pause() != 0) continue;
    return unused;
}

static void stop_slowly(void) {
    void* (*const bodies[])(void*) = {prompt, laggard, prompt};
    sem_init(&ready, 0, 0);
    GC_disable();
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, bodies[i], NULL);
        sem_wait(&ready);
    }
    GC_enable();
    GC_gcollect();
}

/* One child closes all descriptors and collects, and one closes them and becomes another program that does. */
static int fork_twice(char* program) {
    int failed = 0;
    churn(50000);
    for (int child = 0; child < 2; child++) {
        const pid_t pid = fork();
        if (pid == 0) {
            for (int file = 0; file < 1024; file++) close(file);
            if (child == 1) execl(program, program, "churn", "50000", NULL);
            GC_gcollect();
            _exit(child);
        }
        int status = 1;
        waitpid(pid, &status, 0);
        failed |= status;
        printf("%d ", pid);
    }
    printf("%d\n", getpid());
    return failed != 0;
}

int main(int count, char** arguments) {
    const char* mode = count > 1 ? arguments[1] : "";
    GC_set_handle_fork(1);
    GC_INIT();
    if (strcmp(mode, "fork") == 0) return fork_twice(arguments[0]);
    if (strcmp(mode, "churn") == 0 && count > 2) churn(strtol(arguments[2], NULL, 10));
    if (strcmp(mode, "laggard") == 0) stop_slowly();
    if (strcmp(mode, "large") == 0) {
        GC_disable();
        for (int i = 0; i < LARGE_OBJECTS; i++) large[i] = GC_MALLOC_ATOMIC(LARGE_BYTES);
        GC_enable();
        GC_gcollect();
    }
    if (strcmp(mode, "abandon") == 0) {
        churn(KEPT);
        GC_try_to_collect(at_once);
        GC_try_to_collect(while_marking);
        GC_gcollect();
    }
    if (strcmp(mode, "listen") == 0) {
        if (GC_get_on_collection_event() != NULL) return 1;
        GC_set_on_collection_event(count_event);
        GC_gcollect();
        GC_gcollect();
        if (GC_get_on_collection_event() != count_event || own_events != 2) return 1;
        GC_dump_regions();
    }
    printf("%lu\n", (unsigned long)GC_get_gc_no());
    return 0;
}
