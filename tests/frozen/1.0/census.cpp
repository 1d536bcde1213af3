// A plugin as release 1.0 let it be written: it takes every hook, and a value of every type of option.
#include <gctap/plugin.hpp>
#include <map>

class Census {
public:
    static constexpr auto default_windows = gctap::durations(1ms, 1s);
    static constexpr gctap::Option threshold{"threshold", 10ms, "A duration"};
    static constexpr gctap::Option loud{"loud", false, "A flag"};
    static constexpr auto top = gctap::Option{"top", 1, "A number"}.between(1, 9);
    static constexpr gctap::Option share{"share", 0.5, "A real"};
    static constexpr gctap::Option size{"size", gctap::Bytes{1024}, "A size"};
    static constexpr auto style = gctap::Option{"style", "plain", "A choice"}.one_of("plain|fancy");
    static constexpr gctap::Option windows{"windows", default_windows, "A list"};

    explicit Census(gctap::Host& host) : host_(host) { host.want(gctap::Detail::last_thread); }

    void on(const gctap::Event auto& event) { ++counts_[event.hook_name]; }

    void on(const gctap::PauseEnd& pause) {
        if (pause.duration() < host_.get(threshold)) return;
        std::vector<gctap::Json> spaces;
        for (const gctap::Space& space : pause.spaces()) {
            spaces.push_back(gctap::Json().add("name", space.name()).add("used_bytes", space.used_bytes()));
        }
        gctap::Json record = host_.output().record("pause", pause).add("duration_ms", pause.duration());
        host_.output().write(record.add("cause", pause.cause()).add("last", pause.last_thread()).add("spaces", spaces));
    }

    void on(const gctap::ProcessEnd& end) {
        gctap::Json record = host_.output().record("census", end).add("ending", gctap::name_of(end.ending()));
        for (const auto& [hook, count] : counts_) record.add(hook, count);
        record.add("loud", host_.get(loud)).add("top", host_.get(top)).add("share", host_.get(share));
        record.add("size_bytes", host_.get(size).count).add("style", host_.get(style));
        host_.output().write(record.add("window_ms", host_.get(windows).back()));
    }

private:
    gctap::Host host_;
    std::map<std::string, int> counts_;
};

GCTAP_PLUGIN(Census, "census", "1.0", "Counts events", Census::threshold, Census::loud, Census::top, Census::share,
             Census::size, Census::style, Census::windows)
