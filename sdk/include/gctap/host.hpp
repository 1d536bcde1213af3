// What the host does for a C++ plugin. Both classes are handles: copy them freely, and keep them as members.
#pragma once

#include "json.hpp"
#include "options.hpp"

namespace gctap {

class Output {
public:
    explicit Output(const gctap_host& host) : host_(&host) {}

    /// Whether the user asked for JSON Lines.
    bool json() const { return host_->format == GCTAP_FORMAT_JSON; }

    /// A JSON record that has the keys common to all plugins. Add to it, and write() it.
    Json record(std::string_view type) const { return Json().add("plugin", host_->plugin).add("type", type); }
    Json record(std::string_view type, const ProcessStart& process, Ns time) const {
        return record(type).add("pid", process.pid()).add("t_ms", time).add("time", utc_time(process, time));
    }
    Json record(std::string_view type, const Event auto& event) const {
        return record(type, event.process(), event.time());
    }

    void write(const Json& record) const { write(record.str() + '\n'); }

    /// Writes one record as it is: any number of lines, each ended, with users' text already escaped.
    void write(std::string_view lines) const { host_->write(host_, lines.data(), lines.size()); }

    /// Writes one line, escaped for the user's format: in JSON, as a record of type "line".
    void line(std::string_view text) const {
        if (json()) {
            write(record("line").add("text", text));
        } else {
            write(printable(text) + '\n');
        }
    }

private:
    const gctap_host* host_;
};

/// See gctap_host for what each call means.
class Host {
public:
    explicit Host(const gctap_host& host) : host_(&host) {}

    Output output() const { return Output(*host_); }
    bool trial() const { return host_->trial != 0; }

    template <class T>
    T get(const Option<T>& option) const {
        return internal::Reader<T>::read(host_->option(host_, option.raw.name));
    }

    /// Always true, since a gctap that is older than these headers does not load the plugin.
    bool knows(Detail /*detail*/) const { return true; }
    template <Event E>
    bool knows() const {
        return true;
    }

    void want(Detail detail) const { host_->want(host_, name_of(detail)); }
    template <Event E>
    void ignore() const {
        host_->ignore(host_, E::hook_name);
    }
    void tick_every(Ns period) const { host_->tick_every(host_, period.count()); }
    void require_tracing() const { host_->require_tracing(host_); }

    void log(const std::string& message) const { host_->log(host_, message.c_str()); }
    void fail_run(const std::string& reason) const { host_->fail_run(host_, reason.c_str()); }

private:
    const gctap_host* host_;
};

/// Picks out, from all ticks, those that end one of a plugin's own periods. A period of 0 is never due.
class Every {
public:
    Every(const Host& host, Ns period) : period_(period) {
        if (period > Ns{}) host.tick_every(period);
    }

    /// Call at process_start, so that the first report falls on the next multiple of the period.
    void start(Ns time) { due(time); }

    bool due(Ns time) {
        if (period_ <= Ns{} || time / period_ <= passed_) return false;
        passed_ = time / period_;
        return true;
    }

private:
    Ns period_;
    std::int64_t passed_ = 0;
};

}  // namespace gctap
