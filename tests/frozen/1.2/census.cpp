// A plugin as release 1.2 let it be written: it takes every hook, and reads stacks, phases, samples, settings, resident
// memory and the holders of the heap.
#include <gctap/plugin.hpp>
#include <map>

class Census {
public:
    static constexpr gctap::Option threshold{"threshold", 10ms, "The shortest pause to write"};

    explicit Census(gctap::Host& host) : host_(host) {
        for (const auto detail : {gctap::Detail::last_thread, gctap::Detail::stacks, gctap::Detail::sampling,
                                  gctap::Detail::phases, gctap::Detail::pause_waits, gctap::Detail::memory_parts}) {
            host.want(detail);
        }
    }

    void on(const gctap::Event auto& event) { ++counts_[event.hook_name]; }

    void on(const gctap::ProcessStart& start) {
        gctap::Json record = host_.output().record("settings", start).add("title", start.title());
        for (const gctap::GcSetting& setting : start.settings()) {
            if (setting.chosen_by() == gctap::Chooser::user) record.add(setting.name(), setting.number());
        }
        host_.output().write(record);
    }

    void on(const gctap::PauseEnd& pause) {
        if (pause.duration() < host_.get(threshold)) return;
        std::vector<gctap::Json> spaces;
        for (const gctap::Space& space : pause.spaces()) {
            spaces.push_back(gctap::Json().add("name", space.name()).add("used_bytes", space.used_bytes()));
        }
        std::vector<gctap::Json> phases;
        for (const gctap::PausePhase& phase : pause.phases()) {
            phases.push_back(gctap::Json().add("role", gctap::name_of(phase.role())).add("ms", phase.duration()));
        }
        gctap::Json record = host_.output().record("pause", pause).add("duration_ms", pause.duration());
        record.add("cause", pause.cause()).add("last", pause.last_thread()).add("spaces", spaces);
        host_.output().write(record.add("phases", phases).add("cpu_wait_ms", pause.cpu_wait()));
    }

    void on(const gctap::AllocationSample& sample) {
        if (!sample.stack().empty()) bytes_[std::string(sample.stack()[0].function())] += sample.bytes();
    }

    void on(const gctap::OutOfMemory& failure) {
        gctap::Json record = host_.output().record("out_of_memory", failure).add("fatal", failure.fatal());
        host_.output().write(record.add("memory", gctap::name_of(failure.memory())));
    }

    void on(const gctap::ResidentMemory& memory) {
        gctap::Json record = host_.output().record("resident", memory).add("bytes", memory.resident_bytes());
        for (const gctap::ResidentPart& part : memory.parts()) record.add(gctap::name_of(part.part()), part.bytes());
        host_.output().write(record.add("limit_bytes", memory.limit_bytes()));
    }

    void on(const gctap::HeapHolders& heap) {
        for (const gctap::Holder& holder : heap.holders()) {
            gctap::Json record = host_.output().record("holder", heap).add("name", holder.name());
            host_.output().write(
                record.add("retained_bytes", holder.retained_bytes()).add("elements", holder.elements()));
        }
    }

    void on(const gctap::Stall& stall) {
        host_.output().write(host_.output().record("stall", stall).add("for", gctap::name_of(stall.reason())));
    }

    void on(const gctap::ProcessEnd& end) {
        gctap::Json sampled = host_.output().record("sampled", end);
        for (const auto& [function, bytes] : bytes_) sampled.add(function, bytes);
        host_.output().write(sampled);
        gctap::Json record = host_.output().record("census", end).add("ending", gctap::name_of(end.ending()));
        for (const auto& [hook, count] : counts_) record.add(hook, count);
        host_.output().write(record);
    }

private:
    gctap::Host host_;
    std::map<std::string, int> counts_;
    std::map<std::string, std::int64_t> bytes_;
};

GCTAP_PLUGIN(Census, "census", "1.2", "Counts events", Census::threshold)
