#include "runtimes/hotspot/thread_book.h"

namespace gctap::hotspot {
namespace {

constexpr std::size_t most_alive = 100'000;
constexpr std::size_t most_expected = 100'000;
constexpr std::size_t most_recently_ended = 512;
constexpr std::int64_t most_bytes = std::int64_t{1} << 60;

}  // namespace

void ThreadBook::expect(const ThreadName& news, std::string name) { expect(News{news, std::move(name)}); }

void ThreadBook::expect(Ns time, std::vector<ThreadBytes> readings) {
    expect(News{{time.count()}, "", std::move(readings)});
}

void ThreadBook::expect(News news) {
    expected_weight_ += 1 + (news.readings ? news.readings->size() : news.name.size()) / 16;
    expected_.push_back(std::move(news));
    if (expected_weight_ > most_expected) advance(Ns::max());
}

void ThreadBook::advance(Ns time) {
    for (; !expected_.empty() && Ns(expected_.front().thread.time) <= time; expected_.pop_front()) {
        News& news = expected_.front();
        if (news.readings) {
            note(*news.readings);
        } else {
            note(news.thread, std::move(news.name));
        }
    }
    if (expected_.empty()) expected_weight_ = 0;
}

void ThreadBook::update(Entry& entry, std::int64_t bytes) {
    if (bytes <= entry.bytes || bytes - entry.bytes > most_bytes - allocated_) return;
    allocated_ += bytes - entry.bytes;
    entry.bytes = bytes;
    changed_ = true;
}

void ThreadBook::note(const ThreadName& news, std::string name) {
    if (alive_.size() == most_alive && !alive_.contains(news.tid)) return;
    const auto [found, is_new] = alive_.try_emplace(news.tid);
    Entry& entry = found->second;
    if (is_new) entry = {next_id_++, news.tid};
    if (is_new && from_now_ && news.news != ThreadNews::started) {
        entry.baseline = entry.bytes = std::max<std::int64_t>(0, news.bytes);
    }
    entry.name = std::move(name);
    update(entry, news.bytes);
    if (news.news != ThreadNews::ended) return;
    if (recently_ended_.size() == most_recently_ended) recently_ended_.pop_back();
    recently_ended_.emplace_front(entry.tid, entry.name);
    ended_.push_back(std::move(entry));
    alive_.erase(found);
    changed_ = true;
}

// The JVM's own hidden threads are never named, and so are left out, as is one that is ending and still listed.
void ThreadBook::note(std::span<const ThreadBytes> readings) {
    for (const ThreadBytes& reading : readings) {
        if (const auto found = alive_.find(reading.tid); found != alive_.end()) update(found->second, reading.bytes);
    }
}

std::string ThreadBook::name_of(std::int64_t tid) const {
    // The main thread ends, and comes back as "DestroyJavaVM" to wait for the others.
    const auto found = alive_.find(tid);
    if (found != alive_.end() && found->second.name != "DestroyJavaVM") return found->second.name;
    for (const auto& [ended, name] : recently_ended_) {
        if (ended == tid && name != "DestroyJavaVM") return name;
    }
    return found != alive_.end() ? found->second.name : "";
}

void ThreadBook::publish(Threads event, Sink& sink) {
    std::vector<Thread> threads;
    threads.reserve(alive_.size() + ended_.size());
    const auto list = [&](const Entry& entry, bool ended) {
        Thread thread = Thread().id(entry.id).tid(entry.tid).name(entry.name).role(ThreadRole::mutator);
        threads.push_back(thread.allocated_bytes(entry.bytes - entry.baseline).ended(ended));
    };
    for (const Entry& entry : ended_) list(entry, true);
    for (const auto& [tid, entry] : alive_) list(entry, false);
    sink.publish(event.threads(threads));
    ended_.clear();
    changed_ = false;
}

}  // namespace gctap::hotspot
