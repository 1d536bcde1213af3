/* The plugin ABI. A plugin is a shared object that exports one constant, `gctap_plugin`; see GCTAP_MANIFEST.
 *
 * A plugin is a function of its events: it reads no clock and no /proc, so a replay prints what the live run did.
 * Calls to one instance never overlap. Host functions may be called only from within such a call. */
#ifndef GCTAP_PLUGIN_H
#define GCTAP_PLUGIN_H

#include "events.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    GCTAP_OPTION_BOOL = 1,      /* number: 0 or 1 */
    GCTAP_OPTION_INT = 2,       /* number */
    GCTAP_OPTION_REAL = 3,      /* real */
    GCTAP_OPTION_DURATION = 4,  /* number: nanoseconds, not negative; written "10ms" */
    GCTAP_OPTION_SIZE = 5,      /* number: bytes, not negative; written "20MB" */
    GCTAP_OPTION_TEXT = 6,      /* text */
    GCTAP_OPTION_DURATIONS = 7, /* numbers: int64_t nanoseconds, each positive; written "[2ms, 1s]" */
};

/* It cannot grow, because it lies inside gctap_option. */
typedef struct gctap_value {
    int64_t number;
    double real;
    const char* text;
    gctap_list numbers;
} gctap_value;

enum {
    GCTAP_OPTION_NO_DEFAULT = 1, /* unset unless the user sets it */
    GCTAP_OPTION_BOUNDED = 2,    /* `minimum` and `maximum` apply */
};

typedef struct gctap_option {
    const char* name; /* lower-case letters, digits and _ */
    const char* help;
    uint32_t type;
    uint32_t flags;
    gctap_value value;   /* the default */
    const char* choices; /* for text: the values allowed, as "a|b|c"; null for any */
    double minimum;
    double maximum;
} gctap_option;

enum { GCTAP_FORMAT_TEXT = 1, GCTAP_FORMAT_JSON = 2 };

/* What the host does for one instance. It lives as long as the instance. */
typedef struct gctap_host {
    uint32_t size;
    uint16_t abi_major;
    uint16_t abi_minor;
    const char* plugin; /* the plugin's name, for its JSON records */
    uint32_t format;    /* the form of output that the user wants */
    /* Not 0 when the instance is made only to check options and learn its demand: take no port and write no file. */
    uint32_t trial;

    /* The validated value of a declared option, which lives as long as the instance; null if it is unset. */
    const gctap_value* (*option)(const struct gctap_host* host, const char* name);

    /* These three work during create() alone, and must follow from the options alone. */
    /* Asks for a detail (GCTAP_DETAILS), by name. */
    void (*want)(const struct gctap_host* host, const char* detail);
    /* Drops a subscription that these options do not need, and with it the cost. */
    void (*ignore)(const struct gctap_host* host, const char* hook);
    /* Asks for a tick at each multiple of this period. Ticks that other plugins asked for come too. */
    void (*tick_every)(const struct gctap_host* host, int64_t period_ns);

    /* Writes one record, its line end included. It is never split, nor mixed with others. */
    void (*write)(const struct gctap_host* host, const char* data, size_t size);
    /* Tells the user something on stderr, under the plugin's name. */
    void (*log)(const struct gctap_host* host, const char* message);
    /* Says why, and makes a run that would have succeeded exit 1. The instance carries on. */
    void (*fail_run)(const struct gctap_host* host, const char* reason);
    /* Says why this instance cannot go on. It gets no further call but destroy(). */
    void (*give_up)(const struct gctap_host* host, const char* reason);

    /* Whether this host has a hook or a detail of this name. A runtime may still be unable to give it, which the
     * `unavailable` event says. */
    int (*knows)(const struct gctap_host* host, const char* name);
    /* For a plugin that judges a run, during create(): a run that would have succeeded exits 1 if it traced no
     * process, or if tracing ended early, unless the user gave --fail-open. */
    void (*require_tracing)(const struct gctap_host* host);
} gctap_host;

/* No plugin needs these three, since a host that loads it has every call, hook and detail of its headers. */
#define GCTAP_HOST_HAS(host, call) ((host)->call != NULL)
static inline int gctap_knows(const gctap_host* host, const char* name) { return host->knows(host, name); }
static inline int gctap_want(const gctap_host* host, const char* detail) {
    if (!gctap_knows(host, detail)) return 0;
    host->want(host, detail);
    return 1;
}

typedef struct gctap_subscription {
    const char* hook;
    /* `event` is the first member of the hook's struct: cast it to, say, const gctap_pause_end*. */
    void (*call)(void* instance, const gctap_event* event);
} gctap_subscription;

enum {
    GCTAP_PER_PROCESS = 0, /* an instance and an output for each traced process */
    GCTAP_PER_RUN = 1,     /* one instance that sees all processes, as an exporter needs */
    GCTAP_PER_OUTPUT = 2,  /* per run when writing to stdout or stderr, which processes share; else per process */
};

/* What a plugin writes. A document is never written to a terminal: it goes to a file, whose name the user is told. */
enum {
    GCTAP_OUTPUT_RECORDS = 0,  /* text that a person can read as it comes, or JSON Lines */
    GCTAP_OUTPUT_DOCUMENT = 1, /* a document, such as an HTML page; or JSON Lines, if the user asks for them */
    GCTAP_OUTPUT_FILE = 2,     /* a document in its one format, text or binary, whatever the user's format is */
};

/* It must be a compile-time constant: the host reads it from the file before it runs any of the plugin's code. */
typedef struct gctap_manifest {
    uint32_t size;
    uint16_t abi_major;
    uint16_t abi_minor; /* of the headers that built the plugin; older hosts refuse it */
    const char* name;   /* lower-case letters, digits, - and _ */
    const char* version;
    const char* description;
    const char* extension;    /* of its text output; null for "log" */
    uint32_t instances;       /* a GCTAP_PER_ value */
    gctap_list options;       /* of gctap_option */
    gctap_list subscriptions; /* of gctap_subscription */
    /* Returns the instance, or null after give_up(). If `create` is null, the instance is the host pointer. */
    void* (*create)(const gctap_host* host);
    void (*destroy)(void* instance);   /* may be null */
    gctap_list optional_subscriptions; /* more of `subscriptions`, which the host treats alike */
    uint32_t output;                   /* a GCTAP_OUTPUT_ value */
} gctap_manifest;

#define GCTAP_EXPORT __attribute__((visibility("default")))

/* The one symbol. */
GCTAP_EXPORT extern const gctap_manifest gctap_plugin;

/* A list over the whole of a C array. */
#define GCTAP_ARRAY(array) GCTAP_LIST(array, sizeof(array) / sizeof((array)[0]))

/* Defines it, in C: GCTAP_MANIFEST(.name = "mine", .version = "1.0", .subscriptions = GCTAP_ARRAY(hooks));
 * The pragmas let a plugin set `.abi_minor` itself without a warning. */
/* clang-format off */
#define GCTAP_MANIFEST(...) \
    _Pragma("GCC diagnostic push") \
    _Pragma("GCC diagnostic ignored \"-Wpragmas\"") \
    _Pragma("GCC diagnostic ignored \"-Woverride-init\"") \
    const gctap_manifest gctap_plugin = { \
        .size = sizeof(gctap_manifest), .abi_major = GCTAP_ABI_MAJOR, .abi_minor = GCTAP_ABI_MINOR, __VA_ARGS__}; \
    _Pragma("GCC diagnostic pop") \
    GCTAP_STATIC_ASSERT(1, "this takes the semicolon")
/* clang-format on */

#ifdef __cplusplus
}
#endif

#endif
