/* What the probe for .NET sends to its adapter, and what the two agree on about getting in. */
#pragma once

#include <gctap/ring.h>

/* The runtime asks for the probe by this class id, which is written here as text and as the bytes of a GUID. */
#define DOTNET_PROBE_CLASS "{67637461-7020-4E45-9420-70726F626531}"
#define DOTNET_PROBE_CLASS_BYTES "\x61\x74\x63\x67\x20\x70\x45\x4e\x94\x20\x70\x72\x6f\x62\x65\x31"

/* The probe's answers to an attach, beside 0, as HRESULTs. With any of them, the runtime keeps no further profiler. */
#define DOTNET_ATTACHED_AGAIN 0xa6c70001U
#define DOTNET_ALREADY_TRACED 0xa6c70002U
#define DOTNET_NO_GCTAP 0xa6c70003U
#define DOTNET_TOO_OLD 0xa6c70004U

enum {
    DOTNET_RECORD_PROCESS = GCTAP_RECORD_PRIVATE,
    DOTNET_RECORD_EVENT,
    DOTNET_RECORD_CALL,
    DOTNET_RECORD_MODULE,
};

/* The numbers of the events of the provider Microsoft-Windows-DotNETRuntime that the probe passes on. */
enum {
    DOTNET_GC_START = 1,
    DOTNET_GC_END = 2,
    DOTNET_RESTART_END = 3,
    DOTNET_RESTART_BEGIN = 7,
    DOTNET_SUSPEND_END = 8,
    DOTNET_SUSPEND_BEGIN = 9,
    DOTNET_ALLOCATION_TICK = 10,
    DOTNET_TRIGGERED = 35,
    DOTNET_DYNAMIC = 39,
    DOTNET_MARK = 202,
    DOTNET_HEAP_HISTORY = 204,
    DOTNET_GLOBAL_HISTORY = 205,
};

/* Two more calls, which are no events of EventPipe's. The payload is the exception's type, as a dotnet_frame. */
enum { DOTNET_THROW = 0x10000, DOTNET_CATCH };

/* Texts follow, each ending with a zero byte: the title, the program's runtimeconfig.json, and NAME=VALUE for each
 * variable that sets the collector up. */
typedef struct dotnet_process_record {
    int64_t time;
    int64_t gc_cpu, process_cpu;
    int64_t parent_pid;
    uint16_t version[3];
    uint8_t server;
    uint8_t attached; /* the process had been running */
    char command[16];
} dotnet_process_record;

/* The event's payload follows, as EventPipe gave it. */
typedef struct dotnet_event_record {
    int64_t time;
    uint64_t thread;             /* tells threads apart, and is no tid */
    int64_t gc_cpu, process_cpu; /* totals so far; 0 if they were not read */
    uint64_t gaps;               /* changes whenever events have been left out */
    uint32_t id, version;
} dotnet_event_record;

typedef struct dotnet_frame {
    uint64_t module; /* a hash of its path; 0 for code that has no module */
    uint64_t token;  /* of the method, in that module's metadata */
} dotnet_frame;

/* An event that the program's own call caused. The frames follow, innermost first, and then the payload. */
typedef struct dotnet_call_record {
    int64_t time;
    uint32_t id, version;
    uint32_t tid;
    uint32_t frames;
    double weight; /* how many such events this one stands for */
    char thread[16];
} dotnet_call_record;

/* It comes before the frames that name it. The path follows, in UTF-16. */
typedef struct dotnet_module_record {
    uint64_t module;
} dotnet_module_record;
