#include <gmock/gmock.h>

#include <cstring>
#include <gctap/testing.hpp>

namespace {

using namespace gctap;

class EveryOption {
public:
    static constexpr auto default_windows = durations(2ms, 1s);
    static constexpr Option threshold{"threshold", 10ms, "A duration"};
    static constexpr Option loud{"loud", false, "A flag"};
    static constexpr auto top = Option{"top", 5, "A number"}.between(1, 100);
    static constexpr Option share{"share", 0.5, "A real"};
    static constexpr Option size{"size", Bytes{1024}, "A size"};
    static constexpr auto style = Option{"style", "a", "A choice"}.one_of("a|b");
    static constexpr Option windows{"windows", default_windows, "A list"};
    static constexpr Option limit{"limit", unset<Ns>, "No default"};

    explicit EveryOption(Host& host) : host_(host) {}

    void on(const PauseEnd& pause) {
        if (pause.cause() == "throw") throw std::runtime_error("as asked");
        if (pause.duration() > host_.get(threshold)) host_.output().line("long: " + std::string(pause.cause()));
    }

    void on(const Tick& tick) {
        const Output out = host_.output();
        out.write(out.record("options", tick)
                      .add("loud", host_.get(loud))
                      .add("top", host_.get(top))
                      .add("share", host_.get(share))
                      .add("size_bytes", host_.get(size).count)
                      .add("style", host_.get(style))
                      .add("window_ms", host_.get(windows).back())
                      .add("limit_ms", host_.get(limit)));
    }

private:
    Host host_;
};

}  // namespace

GCTAP_PLUGIN(EveryOption, "every", "1.0", "Has every type of option", EveryOption::threshold, EveryOption::loud,
             EveryOption::top, EveryOption::share, EveryOption::size, EveryOption::style, EveryOption::windows,
             EveryOption::limit)

namespace {

TEST(Sdk, SubscribesToTheHooksThatHaveOverloads) {
    std::vector<std::string> hooks;
    for (const auto& hook : List<gctap_subscription>(gctap_plugin.subscriptions)) hooks.emplace_back(hook.hook);
    EXPECT_THAT(hooks, testing::ElementsAre("pause_end", "tick"));
}

TEST(Sdk, GivesDefaultsAndLeavesUnsetOptionsOut) {
    EXPECT_EQ(TestHost(gctap_plugin).feed(Tick(1500ms)).finish(),
              R"({"plugin":"every","type":"options","pid":4242,"t_ms":1500.000,"time":"2025-01-01T00:00:01.500Z",)"
              R"("loud":false,"top":5,"share":0.500,"size_bytes":1024,"style":"a","window_ms":1000.000})"
              "\n");
}

TEST(Sdk, GivesTheValuesThatWereSet) {
    TestHost host(gctap_plugin);
    host.set("threshold", 5ms).feed(PauseEnd(1s).duration(7ms).cause("this"), PauseEnd(2s).duration(5ms).cause("no"));
    EXPECT_EQ(host.finish(), "long: this\n");
}

TEST(Sdk, KeepsExceptionsOffTheBoundary) {
    TestHost host(gctap_plugin);
    EXPECT_THAT([&] { host.feed(PauseEnd().cause("throw")); }, testing::ThrowsMessage<std::runtime_error>("as asked"));
}

TEST(Sdk, AbsentIsNotZero) {
    EXPECT_EQ(PauseEnd().time_to_stop(), std::nullopt);
    EXPECT_EQ(PauseEnd().time_to_stop(0ms).time_to_stop(), 0ms);
    EXPECT_EQ(PauseEnd().time_to_stop(0ms).mean_time_to_stop(), std::nullopt);
}

TEST(Sdk, ListsFollowTheStrideOfANewerHost) {
    struct Grown {
        Space space;
        std::int64_t added = -1;
    };
    const std::array grown{Grown{Space().name("eden")}, Grown{Space().name("old")}};
    PauseEnd pause;
    GCTAP_SET_LIST(&pause.raw, spaces, grown.data(), grown.size());
    EXPECT_EQ(pause.spaces()[1].name(), "old");
    EXPECT_EQ(std::distance(pause.spaces().begin(), pause.spaces().end()), 2);
}

TEST(Sdk, APluginNeedsTheMinorVersionOfItsHeaders) { EXPECT_EQ(gctap_plugin.abi_minor, GCTAP_ABI_MINOR); }

TEST(Sdk, UsersTextStaysText) {
    const std::string name = "</a>\"&\x1b[2J\n\u009b\u00e9\uffff";
    EXPECT_EQ(printable(name), "</a>\"&\\x1b[2J\\x0a\\x9b\u00e9\uffff");
    EXPECT_EQ(xml_text(name), "&#60;/a&#62;&#34;&#38;\\x1b[2J&#10;\\x9b\u00e9\ufffd");
    EXPECT_EQ(Json().add("k", name).str(), "{\"k\":\"\\u003c/a>\\\"&\\u001b[2J\\u000a\\u009b\u00e9\uffff\"}");
}

}  // namespace
