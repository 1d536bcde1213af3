#include "shares.hpp"

#include "analysis/pools.hpp"

namespace diagnosis {
namespace {

/// Keeps the `kept` entries of the largest `amount_of(entry)`, once there are twice as many.
template <class Map>
void keep_largest(Map& entries, std::size_t kept, const auto& amount_of) {
    if (entries.size() <= 2 * kept) return;
    std::vector<typename Map::iterator> all;
    for (auto each = entries.begin(); each != entries.end(); ++each) all.push_back(each);
    std::stable_sort(all.begin(), all.end(),
                     [&](auto a, auto b) { return amount_of(a->second) > amount_of(b->second); });
    for (std::size_t index = kept; index < all.size(); ++index) entries.erase(all[index]);
}

const Frame& line_of(const Stack& stack) {
    const auto own = first_own_frame(stack);
    return own != stack.end() ? *own : stack.front();
}

}  // namespace

void Shares::add(std::string_view name, std::int64_t amount) {
    total_ += amount;
    if (name.empty()) return;
    amounts_[std::string(name)] += amount;
    keep_largest(amounts_, 256, [](std::int64_t each) { return each; });
}

void Shares::add(const Shares& more) {
    const std::int64_t total = total_ + more.total_;
    for (const auto& [name, amount] : more.amounts_) add(name, amount);
    total_ = total;
}

std::vector<Shares::Share> Shares::top(std::size_t count) const {
    std::vector<Share> all;
    for (const auto& [name, amount] : amounts_) all.push_back({name, amount});
    return largest(std::move(all), count);
}

std::vector<Shares::Share> Shares::top_pools(std::size_t count) const {
    std::map<std::string, Share> pools;
    for (const auto& [name, amount] : amounts_) {
        const auto [pool, is_new] = pools.try_emplace(pool_name(name), Share{name, amount});
        if (!is_new) pool->second = {pool->first, pool->second.amount + amount, pool->second.threads + 1};
    }
    std::vector<Share> all;
    all.reserve(pools.size());
    for (auto& [name, pool] : pools) all.push_back(std::move(pool));
    return largest(std::move(all), count);
}

std::optional<Shares::Share> Shares::dominant() const { return dominant_of(top(2)); }

std::string Shares::to_blame() const {
    const auto share = dominant() ? dominant() : dominant_of(top_pools(2));
    return share ? share->name : "";
}

std::vector<Shares::Share> Shares::largest(std::vector<Share> all, std::size_t count) {
    std::stable_sort(all.begin(), all.end(), [](const Share& a, const Share& b) { return a.amount > b.amount; });
    all.resize(std::min(count, all.size()));
    return all;
}

std::optional<Shares::Share> Shares::dominant_of(const std::vector<Share>& first) const {
    if (first.empty() || part(first[0]) < 0.5) return std::nullopt;
    return first.size() == 1 || first[0].amount / 2 >= first[1].amount ? std::optional(first[0]) : std::nullopt;
}

void CodeShares::add(const List<StackFrame>& frames, std::int64_t amount, std::string_view object_class) {
    add(Code{stack_of(frames), std::string(object_class), amount});
}

void CodeShares::add(Code code) {
    total_ += code.amount;
    if (code.stack.empty()) return;
    const Frame line = line_of(code.stack);
    const std::int64_t lead = code.amount;
    add(line, Entry{std::move(code), lead});
}

void CodeShares::add(const CodeShares& more) {
    total_ += more.total_;
    for (const auto& [line, entry] : more.lines_) add(line, entry);
}

void CodeShares::add(const Frame& line, Entry more) {
    Entry& entry = lines_[line];
    const std::int64_t amount = entry.code.amount + more.code.amount;
    const double variance = entry.code.variance + more.code.variance;
    const bool same = entry.code.stack == more.code.stack && entry.code.object_class == more.code.object_class;
    entry.lead += same ? more.lead : -more.lead;
    if (entry.lead < 0 || entry.code.stack.empty()) entry = {std::move(more.code), -entry.lead};
    entry.code.amount = amount;
    entry.code.variance = variance;
    keep_largest(lines_, 64, [](const Entry& each) { return each.code.amount; });
}

std::int64_t CodeShares::amount_of(const Stack& stack) const {
    const auto found = stack.empty() ? lines_.end() : lines_.find(line_of(stack));
    return found != lines_.end() ? found->second.code.amount : 0;
}

std::int64_t CodeShares::sum_where_far_below(const CodeShares& other) const {
    std::int64_t sum = 0;
    for (const auto& [line, entry] : lines_) {
        if (entry.code.amount < other.amount_of(entry.code.stack) / 3) sum += entry.code.amount;
    }
    return sum;
}

std::optional<Code> CodeShares::top() const { return top(CodeShares()); }

std::optional<Code> CodeShares::top(const CodeShares& baseline) const {
    std::optional<Code> most;
    for (const auto& [line, entry] : lines_) {
        const auto before = baseline.lines_.find(line);
        Code grown{{}, entry.code.object_class, entry.code.amount, entry.code.variance};
        if (before != baseline.lines_.end()) grown.amount -= before->second.code.amount;
        if (grown.sure_amount() <= (most ? most->sure_amount() : 0)) continue;
        grown.stack = entry.code.stack;
        most = std::move(grown);
    }
    return most;
}

}  // namespace diagnosis
