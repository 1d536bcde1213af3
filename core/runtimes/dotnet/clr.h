/* The few parts of CoreCLR's profiling interface (corprof.idl) that the probe uses. Its interfaces only ever grow at
 * the end, so a method keeps its place in the table of functions. */
#pragma once

#include "runtimes/shared/probe.h"

#include "runtimes/dotnet/records.h"

typedef int32_t hresult;
typedef uint16_t utf16;

typedef struct clr_provider {
    const utf16* name;
    uint64_t keywords;
    uint32_t level;
    const utf16* filter;
} clr_provider;

typedef hresult clr_frame_visitor(uintptr_t function, uintptr_t address, uintptr_t frame, uint32_t context_size,
                                  void* context, void* data);

/* An ICorProfilerInfo12. */
typedef const struct clr_methods* const* clr_info;

struct clr_methods {
    hresult (*QueryInterface)(clr_info, const void* id, clr_info* found);
    void* methods_1_to_2[2];
    hresult (*GetClassFromObject)(clr_info, uintptr_t object, uintptr_t* type);
    void* methods_4_to_13[10];
    hresult (*GetClassIDInfo)(clr_info, uintptr_t type, uintptr_t* module, uint32_t* token);
    hresult (*GetFunctionInfo)(clr_info, uintptr_t function, uintptr_t* type, uintptr_t* module, uint32_t* token);
    void* methods_16_to_19[4];
    hresult (*GetModuleInfo)(clr_info, uintptr_t module, void** base, uint32_t room, uint32_t* length, utf16* path,
                             uintptr_t* assembly);
    void* methods_21_to_35[15];
    hresult (*DoStackSnapshot)(clr_info, uintptr_t thread, clr_frame_visitor* visit, uint32_t flags, void* data,
                               void* context, uint32_t context_size);
    void* methods_37_to_66[30];
    hresult (*GetRuntimeInformation)(clr_info, uint16_t* instance, uint32_t* type, uint16_t* major, uint16_t* minor,
                                     uint16_t* build, uint16_t* fix, uint32_t room, uint32_t* length, utf16* text);
    void* methods_68_to_81[14];
    hresult (*SetEventMask2)(clr_info, uint32_t low, uint32_t high);
    void* methods_83_to_100[18];
    hresult (*EventPipeStartSession)(clr_info, uint32_t count, const clr_provider* providers, int32_t rundown,
                                     uint64_t* session);
    void* method_102;
    hresult (*EventPipeStopSession)(clr_info, uint64_t session);
};

_Static_assert(offsetof(struct clr_methods, EventPipeStopSession) == 103 * sizeof(void*), "a method is out of place");

#define CLR_CALL(info, method, ...) ((*(info))->method((info), __VA_ARGS__))

enum {
    CLR_MONITOR_MODULE_LOADS = 0x4,
    CLR_MONITOR_EXCEPTIONS = 0x40,
    CLR_ENABLE_STACK_SNAPSHOT = 0x10000000,
    CLR_HIGH_MONITOR_EVENT_PIPE = 0x80
};
