// A stand-in host for a plugin's unit tests, for plugins in C or C++ and any test framework:
//
//     gctap::TestHost host(gctap_plugin);
//     host.set("threshold", 5ms).feed(gctap::PauseEnd(1s).duration(7ms).cause("System.gc()"));
//     assert(host.finish() == "long pause: System.gc()\n");
#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "plugin.hpp"

namespace gctap {

class TestHost {
public:
    explicit TestHost(const gctap_manifest& plugin, std::uint32_t format = GCTAP_FORMAT_TEXT) : plugin_(plugin) {
        for (const gctap_option& option : List<gctap_option>(plugin.options)) {
            if ((option.flags & GCTAP_OPTION_NO_DEFAULT) == 0) values_[option.name] = option.value;
        }
        subscribe(plugin.subscriptions);
        subscribe(plugin.optional_subscriptions);
        connect(format);
    }
    TestHost(const TestHost&) = delete;
    TestHost& operator=(const TestHost&) = delete;
    ~TestHost() { destroy(); }

    /// Sets an option, before the first event. Text and lists must outlive the host.
    template <class T>
    TestHost& set(const std::string& name, const T& value) {
        const internal::Typed typed = internal::typed(value);
        const List<gctap_option> options(plugin_.options);
        const auto matches = [&](const gctap_option& option) {
            return option.name == name && option.type == typed.type;
        };
        if (std::none_of(options.begin(), options.end(), matches)) {
            throw std::invalid_argument("the plugin has no option \"" + name + "\" of this type");
        }
        values_[name] = typed.value;
        return *this;
    }

    /// Delivers events, which belong to the current process. A ProcessStart makes a new one current, and its text
    /// must outlive the host; without one, a plain process is started. Throws if the plugin gives up.
    TestHost& feed(const Event auto&... events) {
        (feed_one(events), ...);
        return *this;
    }

    /// Makes the process with this id current again.
    TestHost& select(std::int64_t id) {
        current_ = &processes_.at(id);
        return *this;
    }

    /// Closes this part of the output and opens the next. Returns the closed part.
    std::string rotate() {
        deliver(OutputClose(now_));
        std::string closed = std::move(output_);
        output_.clear();
        deliver(OutputOpen(now_).part(++part_));
        return closed;
    }

    /// Ends the processes that still run, closes the output and destroys the instance. Returns the output.
    const std::string& finish() {
        if (current_ == nullptr) feed_one(plain_process());
        if (instance_ == nullptr) return output_;
        while (!running_.empty()) select(*running_.begin()).feed(ProcessEnd(now_).ending(Ending::exited));
        deliver(OutputClose(now_).last(true));
        destroy();
        return output_;
    }

    const std::string& output() const { return output_; }
    const std::vector<std::string>& log() const { return log_; }
    bool failed_run() const { return failed_run_; }
    bool wants(Detail detail) const { return details_.contains(name_of(detail)); }
    const std::set<Ns>& tick_periods() const { return periods_; }

private:
    struct Bridge {
        gctap_host host;
        TestHost* self;
    };

    static TestHost& of(const gctap_host* host) { return *reinterpret_cast<const Bridge*>(host)->self; }

    static ProcessStart plain_process() {
        constexpr auto new_year_2025 = 1'735'689'600s;
        return ProcessStart().id(1).pid(4242).runtime("test").collector("test").processors(2).wall_clock(new_year_2025);
    }

    void subscribe(const gctap_list& list) {
        for (const gctap_subscription& hook : List<gctap_subscription>(list)) subscriptions_.push_back(hook);
    }

    void connect(std::uint32_t format) {
        using H = const gctap_host*;
        gctap_host& host = bridge_.host;
        host.size = sizeof host;
        host.abi_major = GCTAP_ABI_MAJOR;
        host.abi_minor = GCTAP_ABI_MINOR;
        host.plugin = plugin_.name;
        host.format = format;
        host.option = [](H h, const char* name) -> const gctap_value* {
            const auto found = of(h).values_.find(name);
            return found == of(h).values_.end() ? nullptr : &found->second;
        };
        host.want = [](H h, const char* detail) { of(h).details_.insert(detail); };
        host.ignore = [](H h, const char* hook) { of(h).ignored_.insert(hook); };
        host.tick_every = [](H h, std::int64_t period) { of(h).periods_.emplace(period); };
        host.write = [](H h, const char* data, std::size_t size) { of(h).output_.append(data, size); };
        host.log = [](H h, const char* message) { of(h).log_.emplace_back(message); };
        host.fail_run = [](H h, const char* reason) {
            of(h).log_.emplace_back(reason);
            of(h).failed_run_ = true;
        };
        host.give_up = [](H h, const char* reason) { of(h).gave_up_ = reason; };
        // A test feeds its own processes and events, so it can have any.
        host.knows = [](H /*h*/, const char* /*name*/) { return 1; };
        host.require_tracing = [](H /*h*/) {};
    }

    template <class E>
    void feed_one(const E& event) {
        if constexpr (std::same_as<E, ProcessStart>) {
            const bool first = current_ == nullptr;
            current_ = &(processes_[event.id()] = event);
            running_.insert(event.id());
            now_ = event.time();
            if (first) create();
        } else if (current_ == nullptr) {
            feed_one(plain_process());
        }
        now_ = event.time();
        deliver(event);
        if constexpr (std::same_as<E, ProcessEnd>) running_.erase(current_->id());
    }

    void create() {
        instance_ = plugin_.create != nullptr ? plugin_.create(&bridge_.host) : &bridge_.host;
        if (instance_ == nullptr || gave_up_) throw std::runtime_error(gave_up_.value_or("create() returned null"));
        deliver(OutputOpen(now_).part(0));
    }

    template <class E>
    void deliver(E event) {
        event.raw.event.process = &current_->raw;
        for (const gctap_subscription& hook : subscriptions_) {
            bool matches = std::string_view(hook.hook) == E::hook_name;
            if constexpr (std::same_as<E, Custom>) matches = matches || event.name() == hook.hook;
            if (matches && !ignored_.contains(hook.hook)) hook.call(instance_, &event.raw.event);
        }
        if (gave_up_) throw std::runtime_error(*gave_up_);
    }

    void destroy() {
        if (instance_ != nullptr && plugin_.destroy != nullptr) plugin_.destroy(instance_);
        instance_ = nullptr;
    }

    const gctap_manifest& plugin_;
    std::vector<gctap_subscription> subscriptions_;
    Bridge bridge_{{}, this};
    void* instance_ = nullptr;
    std::map<std::string, gctap_value> values_;
    std::map<std::int64_t, ProcessStart> processes_;
    std::set<std::int64_t> running_;
    const ProcessStart* current_ = nullptr;
    Ns now_{};
    std::int64_t part_ = 0;
    std::string output_;
    std::vector<std::string> log_;
    std::set<std::string> details_;
    std::set<std::string> ignored_;
    std::set<Ns> periods_;
    std::optional<std::string> gave_up_;
    bool failed_run_ = false;
};

}  // namespace gctap
