gctap-plugin(3)

# NAME

gctap-plugin - the interface between gctap and its plugins

# SYNOPSIS

```
#include <gctap/plugin.h>     /* C11 */
GCTAP_MANIFEST(.name = ..., .version = ..., .subscriptions = ...);

#include <gctap/plugin.hpp>   // C++20
GCTAP_PLUGIN(Class, name, version, description, options...)
```

Compile with *-shared -fPIC $(pkg-config --cflags gctap)*. There is no library
to link. *gctap plugins new* writes a whole project.

# DESCRIPTION

A plugin is a shared object that exports one constant, *gctap_plugin*. This
manifest gives its name, its options and the hooks that it subscribes to. gctap
makes an instance for each traced process, and calls it with that process's
events in time order. Probes gather only what some plugin subscribes to.

In C++, each overload of *on*() subscribes to a hook: *pause_end* is the class
*gctap::PauseEnd*.

# HOOKS

_/usr/share/doc/gctap/events.md_ lists every field, as does _gctap/events.h_.

*process_start*, *process_end*
	The runtime, its collector, the hooks that it cannot give; how it ended.

*unavailable*, *settings_changed*
	A hook or detail cannot be given, and why; the collector's settings changed.

*cycle_start*, *cycle_end*
	A collection. Cycles may overlap, and hold several pauses.

*pause_start*, *pause_end*
	A stop of the world for the collector, with the time to stop and the spaces.

*stop*, *stall*
	A stop that is not for the collector; one thread held while others ran.

*threads*
	Each thread's name, role and allocated bytes.

*heap_regions*, *alloc_contexts*, *numa_placement*
	The heap by region, by pool of allocation and by memory node.

*card_cleaning*, *card_refinement*
	Cards and time, for each GC thread in pauses, and between pauses.

*cpu_sample*
	The CPU time of the collector and of the program so far.

*allocation_sample*, *survivors*
	Sampled allocations with their stacks, and the sites whose objects stay
	alive. They need the detail *sampling*.

*memory_use*, *out_of_memory*
	Memory outside the heap; memory of any kind has run out.

*resident_memory*, *heap_holders*
	The process's memory as the kernel counts it; what a heap dump showed.

*native_sites*, *thread_sites*
	The code whose blocks from malloc, and whose threads, stay alive. They need
	the details *native* and *stacks*.

*tick*, *lost*, *custom*
	Time passing; events that were dropped; an event of a source's own.

*output_open*, *output_close*
	A part of the instance's output needs its header or its footer.

# THE HOST

An instance is given a *gctap_host*, whose functions it may call from within a
call that gctap made.

*option*
	The validated value of a declared option.

*want*, *ignore*, *tick_every*
	Ask for a costly detail, drop a subscription, or ask for ticks. These work
	only while the instance is created.

*knows*
	Whether this gctap has a hook or a detail.

*write*, *log*
	Write one record of output; tell the user something on standard error.

*fail_run*, *give_up*
	Make a run that would have succeeded exit 1; end this instance.

*require_tracing*
	Make it exit 1 too if nothing was traced, or if tracing ended early.

# RULES

- Read no clock and no /proc, so that a replay prints what the live run did.
- A field can be absent, which is not zero. In C, ask with *GCTAP_HAS*.
- An event's text and lists live for one call. Calls to one instance never
  overlap.
- Pass the traced program's text through *gctap_escape* before writing it.
- While the host's *trial* is set, take no port and write no file.

# VERSIONS

A built plugin runs on every gctap of the same major SDK version and the same or
a later minor version than its headers. An older gctap refuses it, so build with
the headers of the oldest gctap that it must run on. Structs and enums only grow.

# EXAMPLE

```
#include <gctap/plugin.h>

static void on_pause_end(void* instance, const gctap_event* event) {
    const gctap_host* host = instance;
    if (((const gctap_pause_end*)event)->duration_ns > 100000000)
        host->fail_run(host, "a pause took over 100 ms");
}

static const gctap_subscription hooks[] = {{"pause_end", on_pause_end}};

GCTAP_MANIFEST(.name = "strict", .version = "1.0",
               .description = "Fails a run with a long pause",
               .subscriptions = GCTAP_ARRAY(hooks));
```

# FILES

To turn a plugin on, put it in the folder that *pkg-config --variable=plugindir
gctap* prints, and name it in a fragment in _/etc/gctap/conf.d/_.

# SEE ALSO

*gctap*(1), *gctap.yaml*(5), _/usr/share/doc/gctap/writing-a-plugin.md_
