// The two forms of IBM's -verbose:gc. Each numbers its elements, and times the gaps between them, across a run.
#pragma once

#include <fmt/core.h>

#include "element.hpp"
#include "pause.hpp"

namespace verbose {

/// Elements of one sort: how many there were, and how long ago the last was.
class Series {
public:
    /// Returns the time from the end of the one before; for the first, that is 0 by IBM's convention.
    Ns next(Interval interval) {
        const Ns gap = count_++ == 0 ? Ns{} : std::max(interval.from - ended_, Ns{});
        ended_ = interval.to;
        return gap;
    }
    std::int64_t count() const { return count_; }

private:
    std::int64_t count_ = 0;
    Ns ended_{};
};

inline std::string hex(Count number, const char* prefix, int digits) {
    return number ? fmt::format("{}{:0{}X}", prefix, *number, digits) : "";
}

inline Element& describe(Element& element, const PauseEnd& end) {
    element.set("kind", end.kind()).set("cause", end.cause()).set("cycle", end.cycle());
    return element.set("uptimems", work_of(end).from);
}

inline void add_warnings(Element& parent, const Pause& pause) {
    if (!pause.delayed) return;
    parent.add(Element("warning").set("details", "gc start was delayed by previous garbage collections"));
}

/// What IBM's forms have no place for, as children of the element of the collection.
inline Element& add_details(Element& gc, const PauseEnd& end) {
    if (end.evacuation_failed()) {
        gc.add(Element("warning").set("details", "aborted collection due to insufficient free space"));
    }
    for (const PausePhase& phase : end.phases()) {
        gc.add(Element("phase").set("name", phase.name()).set("role", role_of(phase)).set("timems", phase.duration()));
    }
    gc.add(Element("promotion").set("bytes", end.promoted_bytes()).set("tenureage", end.tenuring_threshold()));
    gc.add(Element("freed").set("objects", end.freed_objects()));
    gc.add(Element("cpu")
               .set("usertimems", end.user_cpu())
               .set("systemtimems", end.system_cpu())
               .set("realtimems", end.real_time()));
    return gc.add(Element("waits")
                      .set("cpums", end.cpu_wait())
                      .set("blockedms", end.blocked())
                      .set("majorfaults", end.major_faults())
                      .set("resumems", end.time_to_resume()));
}

inline std::string initialized(Element block, const ProcessStart& process) {
    const auto attribute = [&](const char* name, std::string_view value) {
        if (!value.empty()) block.add(Element("attribute").set("name", name).set("value", value));
    };
    const auto pid = process.pid();
    const auto processors = process.processors();
    attribute("gcPolicy", process.collector());
    attribute("maxHeapSize", hex(process.heap_max_bytes(), "0x", 1));
    attribute("runtime", process.runtime());
    attribute("runtimeVersion", process.version());
    attribute("command", process.command());
    attribute("pid", pid ? std::to_string(*pid) : "");
    attribute("processors", processors ? fmt::format("{}", *processors) : "");
    if (const auto limit = process.memory_limit_bytes()) attribute("physicalMemory", std::to_string(*limit));
    for (const GcSetting& setting : process.settings()) {
        Element element = Element("setting").set("name", setting.name()).set("value", setting.number());
        if (!setting.number()) element.set("value", setting.text());
        block.add(element.set("chosenby", setting.chosen_by() == Chooser::unknown ? "" : name_of(setting.chosen_by())));
    }
    return block.str();
}

class Classic {
public:
    static std::string header(const OutputOpen& open) {
        return "<verbosegc version=\"gctap_" PLUGIN_VERSION "\">\n\n" +
               initialized(Element("initialized"), open.process());
    }

    std::string stanza(const Pause& pause, const PauseEnd& end) {
        const bool local = end.scope() == Scope::local;
        const Reason reason = reason_of(end);
        Series& series = reasons_[static_cast<std::size_t>(reason)];
        const Ns gap = series.next(work_of(end));
        Element stanza(reason == Reason::af ? "af" : reason == Reason::sys ? "sys" : "con");
        if (reason == Reason::af) stanza.set("type", local ? "nursery" : "tenured");
        if (reason == Reason::con) stanza.set("event", "collection");
        stanza.set("id", series.count()).set("timestamp", local_time(end.process(), pause.began, "%b %d %H:%M:%S %Y"));
        describe(stanza.set("intervalms", gap), end);

        stanza.add(Element("time")
                       .set("exclusiveaccessms", pause.stopping.time)
                       .set("meanexclusiveaccessms", pause.stopping.idle())
                       .set("threads", pause.stopping.threads)
                       .set("lastthreadtid", hex(pause.stopping.last_tid, "0x", 16))
                       .set("lastthreadname", pause.stopping.last_thread));
        add_warnings(stanza, pause);
        stanza.add(Element("rememberedset").set("count", pause.extended.remembered_set));
        add_occupancy(stanza, pause.before, pause.extended);

        Series& collections = local ? local_ : global_;
        const Ns since_collection = collections.next(work_of(end));
        Element gc("gc");
        gc.set("type", local ? "scavenger" : "global").set("id", collections.count());
        gc.set("totalid", local_.count() + global_.count()).set("intervalms", since_collection);
        gc.add(Element("timesms").set("total", end.duration()));
        add_occupancy(add_details(gc, end), pause.after, {});
        add_occupancy(stanza.add(gc), pause.after, {});
        return stanza.add(Element("time").set("totalms", end.duration())).str();
    }

private:
    static Element area(const char* name, const std::optional<Area>& area) {
        Element element(name);
        if (!area) return element;
        element.set("freebytes", area->free).set("totalbytes", area->total).set("percent", area->percent());
        return area->free ? element : element.set("usedbytes", area->used);
    }

    static void add_occupancy(Element& parent, const Occupancy& heap, const Extended& extended) {
        Element tenured = area("tenured", heap.divided() ? heap.tenured : heap.heap);
        if (!heap.divided() && (heap.heap.used || heap.heap.total)) tenured.set("covers", "heap");
        if (heap.loa) tenured.add(area("soa", heap.soa)).add(area("loa", heap.loa));
        tenured.add(Element("tlh")
                        .set("alloccount", extended.buffer_count)
                        .set("allocbytes", extended.buffer_bytes)
                        .set("requestedbytes", extended.buffer_requested_bytes));
        tenured.add(
            Element("nontlh").set("alloccount", extended.outside_count).set("allocbytes", extended.outside_bytes));
        parent.add(area("nursery", heap.nursery)).add(tenured);
        if (heap.divided() && !heap.complete()) parent.add(area("heap", heap.heap));
    }

    std::array<Series, 3> reasons_;
    Series local_;
    Series global_;
};

class Modern {
public:
    /// GCViewer knows this form by the start of `version`, and only if that is the first attribute.
    std::string header(const OutputOpen& open) {
        return "<verbosegc version=\"R28_Java8_gctap_" PLUGIN_VERSION
               "\" xmlns=\"http://www.ibm.com/j9/verbosegc\">\n\n" +
               initialized(stamped("initialized", open.process(), open.time()), open.process());
    }

    std::string stanza(const Pause& pause, const PauseEnd& end) {
        const auto opening = [&](const std::string& name) { return stamped(name, end.process(), pause.began); };
        const auto closing = [&](const std::string& name) { return stamped(name, end.process(), end.time()); };
        const char* type = end.scope() == Scope::local ? "scavenge" : "global";
        const Reason reason = reason_of(end);
        const std::string wrapper = reason == Reason::af    ? "af"
                                    : reason == Reason::sys ? "sys"
                                                            : "concurrent-collection";

        Element exclusive = opening("exclusive-start").set("intervalms", pauses_.next(work_of(end)));
        describe(exclusive, end)
            .add(Element("response-info")
                     .set("timems", pause.stopping.time)
                     .set("idlems", pause.stopping.idle())
                     .set("threads", pause.stopping.threads)
                     .set("lastid", hex(pause.stopping.last_tid, "", 16))
                     .set("lastname", pause.stopping.last_thread));
        add_warnings(exclusive, pause);
        std::string text = exclusive.str();

        Element why = opening(wrapper + "-start");
        why.set("intervalms", reasons_[static_cast<std::size_t>(reason)].next(work_of(end)));
        text += why.set("reason", reason == Reason::sys ? "explicit" : "").str();
        text += opening("cycle-start").set("type", type).set("contextid", 0).str();
        const std::int64_t context = id_;
        Element gc_start = opening("gc-start").set("type", type).set("contextid", context);
        text += gc_start.add(memory(pause.before, pause.extended.remembered_set)).str();
        text += allocation(pause.extended);
        Element gc_end =
            closing("gc-end").set("type", type).set("contextid", context).set("durationms", end.duration());
        text += add_details(gc_end.add(memory(pause.after, std::nullopt)), end).str();
        text += closing("cycle-end").set("type", type).set("contextid", context).str();
        text += closing(wrapper + "-end").str();
        return text + closing("exclusive-end").set("durationms", end.duration()).str();
    }

private:
    Element stamped(const std::string& name, const ProcessStart& process, Ns time) {
        return Element(name).set("id", ++id_).set("timestamp", local_time(process, time, "%Y-%m-%dT%H:%M:%S", true));
    }

    static Element sized(Element element, const Area& area) {
        element.set("free", area.free).set("total", area.total).set("percent", area.percent());
        return area.free ? element : element.set("used", area.used);
    }

    static Element mem(const char* type, const std::optional<Area>& area) {
        return area ? sized(Element("mem").set("type", type), *area) : Element("mem");
    }

    Element memory(const Occupancy& heap, Count remembered_set) {
        Element tenure = mem("tenure", heap.tenured);
        if (heap.loa) tenure.add(mem("soa", heap.soa)).add(mem("loa", heap.loa));
        Element info = sized(Element("mem-info").set("id", ++id_), heap.heap);
        return info.add(mem("nursery", heap.nursery))
            .add(tenure)
            .add(Element("remembered-set").set("count", remembered_set));
    }

    static std::string allocation(const Extended& extended) {
        const Count inside = extended.buffer_bytes;
        const Count outside = extended.outside_bytes;
        if (!inside && !outside) return "";
        return Element("allocation-stats")
            .set("totalBytes", inside && outside ? Count(*inside + *outside) : std::nullopt)
            .add(Element("allocated-bytes").set("non-tlh", outside).set("tlh", inside))
            .str();
    }

    std::int64_t id_ = 0;
    Series pauses_;
    std::array<Series, 3> reasons_;
};

}  // namespace verbose
