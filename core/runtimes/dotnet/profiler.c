/* The COM objects through which CoreCLR loads the probe: a class factory, and a profiler that only takes notifications.
 * The runtime has room for 32 such profilers, beside the one of a monitoring product that rewrites code. */
#include "runtimes/dotnet/probe.h"

typedef struct guid {
    uint32_t first;
    uint16_t second, third;
    unsigned char rest[8];
} guid;

typedef void method(void);

static const hresult no_interface = (hresult)0x80004002U;

static const guid info_12 = {0x27b24ccd, 0x1cb1, 0x47c5, {0x96, 0xee, 0x98, 0x19, 0x0d, 0xc3, 0x09, 0x59}};
/* The first words of the ids of IUnknown, and of ICorProfilerCallback to ICorProfilerCallback11. */
static const uint32_t callback_interfaces[] = {0,          0x176fbed1, 0x8a8cc829, 0x4fd2ed52, 0x7b63b2e3, 0x8dfba405,
                                               0xfc13df4b, 0xf76a2dba, 0x5bed9b15, 0x27583ec3, 0xcec5b60e, 0x42350846};

/* It stands for every method that the probe has no use for. The caller removes the arguments. */
static hresult ignore(void) { return 0; }
/* The objects are static, so nothing counts references to them. */
static uint32_t count_reference(void) { return 1; }

static hresult query_profiler(void* self, const guid* id, void** found) {
    *found = NULL;
    for (size_t i = 0; i < PROBE_COUNT(callback_interfaces); i++) {
        if (id->first == callback_interfaces[i]) *found = self;
    }
    return *found != NULL ? 0 : no_interface;
}

static clr_info info_of(clr_info unknown) {
    clr_info info = NULL;
    return CLR_CALL(unknown, QueryInterface, &info_12, &info) == 0 ? info : NULL;
}

static hresult initialize(void* self, clr_info unknown) {
    (void)self;
    clr_info info = info_of(unknown);
    return info != NULL ? dotnet_on_start(info) : (hresult)DOTNET_TOO_OLD;
}

static hresult initialize_for_attach(void* self, clr_info unknown, const char* address, uint32_t size) {
    (void)self;
    if (size == 0 || address[size - 1] != '\0') return (hresult)DOTNET_NO_GCTAP;
    clr_info info = info_of(unknown);
    return info != NULL ? dotnet_on_attach(info, address) : (hresult)DOTNET_TOO_OLD;
}

static hresult attach_complete(void) {
    dotnet_on_attached();
    return 0;
}

static hresult module_load_finished(void) {
    dotnet_on_module_loaded();
    return 0;
}

static hresult exception_thrown(void* self, uintptr_t exception) {
    (void)self;
    dotnet_on_throw(exception);
    return 0;
}

static hresult exception_catcher_enter(void* self, uintptr_t function, uintptr_t exception) {
    (void)self, (void)function;
    dotnet_on_catch(exception);
    return 0;
}

static hresult shut_down(void) {
    dotnet_on_shutdown();
    return 0;
}

static hresult event_delivered(void* self, uintptr_t provider, uint32_t id, uint32_t version, uint32_t metadata_size,
                               const void* metadata, uint32_t size, const void* payload) {
    (void)self, (void)provider, (void)metadata_size, (void)metadata;
    const int saved_errno = errno;
    dotnet_on_event(id, version, payload, size);
    errno = saved_errno;
    return 0;
}

static hresult load_as_notification_only(void* self, int32_t* answer) {
    (void)self;
    *answer = 1;
    return 0;
}

/* ICorProfilerCallback11 has 98 methods. */
static method* profiler_methods[98] = {
    [0] = (method*)query_profiler,
    [1] = (method*)count_reference,
    [2] = (method*)count_reference,
    [3] = (method*)initialize,
    [4] = (method*)shut_down,
    [14] = (method*)module_load_finished,
    [54] = (method*)exception_thrown,
    [66] = (method*)exception_catcher_enter,
    [80] = (method*)initialize_for_attach,
    [81] = (method*)attach_complete,
    [95] = (method*)event_delivered,
    [97] = (method*)load_as_notification_only,
};
static method* const* profiler = profiler_methods;

static hresult query_factory(void* self, const guid* id, void** found) {
    const uint32_t class_factory = 1;
    *found = id->first <= class_factory ? self : NULL;
    return *found != NULL ? 0 : no_interface;
}

static hresult create_profiler(void* self, void* outer, const guid* id, void** created) {
    (void)self, (void)outer;
    for (size_t i = 0; i < PROBE_COUNT(profiler_methods); i++) {
        if (profiler_methods[i] == NULL) profiler_methods[i] = (method*)ignore;
    }
    return query_profiler((void*)&profiler, id, created);
}

static method* const factory_methods[] = {(method*)query_factory, (method*)count_reference, (method*)count_reference,
                                          (method*)create_profiler, (method*)ignore};
static method* const* factory = factory_methods;

PROBE_EXPORT hresult DllGetClassObject(const guid* class_id, const guid* id, void** found) {
    if (memcmp(class_id, DOTNET_PROBE_CLASS_BYTES, sizeof *class_id) != 0) return no_interface;
    return query_factory((void*)&factory, id, found);
}
