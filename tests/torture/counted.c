/* A source that does what each line of its input says, as the Service workload does, and counts the records that it
 * attempts. The count is a word in the file "attempts", where it outlasts any death. */
#include <fcntl.h>
#include <gctap/source.h>
#include <pthread.h>
#include <stdio.h>

static gctap_source source;
static int64_t* attempts;
static int64_t ahead_ns;

static void attempt(const gctap_event* event) {
    if (!gctap_wants(&source, event->hook)) return;
    __atomic_fetch_add(attempts, 1, __ATOMIC_RELAXED);
    gctap_publish(&source, event);
}

static void introduce(void) {
    gctap_process_start start;
    GCTAP_BEGIN(&start, GCTAP_HOOK_PROCESS_START, gctap_now());
    GCTAP_SET(&start, runtime, "counted");
    attempt(&start.event);
}

struct batch {
    long records;
    const char* text;
};

static void* publish(void* argument) {
    const struct batch* batch = argument;
    for (long done = 0; done < batch->records; done++) {
        gctap_stop stop;
        GCTAP_BEGIN(&stop, GCTAP_HOOK_STOP, gctap_now() + ahead_ns);
        GCTAP_SET(&stop, operation, "counting");
        GCTAP_SET(&stop, last_thread, batch->text);
        GCTAP_SET(&stop, duration_ns, 1000);
        attempt(&stop.event);
    }
    return NULL;
}

static void publish_from_three_threads(long records, const char* text) {
    struct batch batch = {records, text};
    pthread_t threads[3];
    for (int index = 0; index < 3; index++) {
        if (pthread_create(&threads[index], NULL, publish, &batch) != 0) exit(99);
    }
    for (int index = 0; index < 3; index++) pthread_join(threads[index], NULL);
}

/* The program's own files take the numbers that are freed. */
static void close_descriptors(void) {
    for (int fd = 3; fd < 256; fd++) close(fd);
    printf("opened %d\n", open("/dev/null", O_RDONLY));
}

int main(void) {
    static char long_text[16384];
    memset(long_text, 'x', sizeof long_text - 1);
    const int file = open("attempts", O_RDWR | O_CREAT | O_TRUNC, 0600);
    if (ftruncate(file, sizeof *attempts) != 0) return 99;
    attempts = mmap(NULL, sizeof *attempts, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    gctap_connect(&source);
    introduce();
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("ready %d\n", getpid());
    for (char line[64]; fgets(line, sizeof line, stdin) != NULL;) {
        const char* verb = strtok(line, " \n");
        const char* argument = strtok(NULL, "\n");
        const long number = argument != NULL ? strtol(argument, NULL, 10) : 0;
        if (strcmp(verb, "publish") == 0) publish_from_three_threads(number, "main");
        if (strcmp(verb, "flood") == 0) publish_from_three_threads(number, long_text);
        if (strcmp(verb, "postdate") == 0) ahead_ns = number * 1000000000L;
        if (strcmp(verb, "close") == 0) close_descriptors();
        if (strcmp(verb, "complain") == 0) fputs("a line of the program's own\n", stderr);
        if (strcmp(verb, "abort") == 0) abort();
        if (strcmp(verb, "exit") == 0) return (int)number;
        if (strcmp(verb, "halt") == 0) _exit((int)number);
        /* As a thread that dies between reserving and committing. */
        if (strcmp(verb, "abandon") == 0 && source.ring != NULL) {
            ++*attempts;
            gctap_ring_reserve(source.ring, source.capacity, (size_t)number);
        }
        printf("ok %s\n", verb);
    }
    return 0;
}
