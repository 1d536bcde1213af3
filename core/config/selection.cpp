#include "config/selection.h"

#include <fnmatch.h>
#include <pwd.h>

#include <algorithm>

#include "config/values.h"
#include "system/scan.h"

namespace gctap {
namespace {

uid_t parse_user(const std::string& text) {
    if (const passwd* account = getpwnam(text.c_str())) return account->pw_uid;
    std::string_view rest = text;
    const auto number = eat_integer(rest);
    if (!number || !rest.empty() || *number != static_cast<uid_t>(*number))
        throw Error("this machine has no user \"{}\"; write a name that it knows, or a number", text);
    return static_cast<uid_t>(*number);
}

std::string parse_cgroup(std::string text) {
    if (!text.starts_with('/') && !text.starts_with('*'))
        throw Error("write a path as in /proc/PID/cgroup, such as /system.slice/app.service or \"*/app.service\"");
    while (text.ends_with('/')) text.pop_back();
    return text;
}

std::string parse_title(const std::string& text) {
    if (text.empty()) throw Error("write a pattern, such as \"*.jar\"");
    return text;
}

std::vector<Selection::Rule> read_rules(const YamlNode& node, std::string_view what) {
    std::vector<Selection::Rule> rules;
    for (const YamlNode& item : node.kind == YamlNode::Kind::map ? std::vector{node} : node.as_list(what)) {
        item.as_map("a rule", "key", {"title", "user", "cgroup"});
        if (item.keys.empty()) throw Error("{}: this rule needs a title, a user or a cgroup", item.place);
        Selection::Rule& rule = rules.emplace_back();
        if (const YamlNode* title = item.find("title")) rule.title = title->parsed("title", parse_title);
        if (const YamlNode* user = item.find("user")) rule.user = user->parsed("user", parse_user);
        if (const YamlNode* cgroup = item.find("cgroup")) rule.cgroup = cgroup->parsed("cgroup", parse_cgroup);
    }
    return rules;
}

bool matches(const Selection::Rule& rule, const Selection::Facts& process, bool if_title_is_unknown) {
    const auto is_below = [&](const std::string& path) {
        return fnmatch(rule.cgroup->c_str(), path.c_str(), FNM_LEADING_DIR | FNM_NOESCAPE) == 0;
    };
    if (rule.user && rule.user != process.user) return false;
    if (rule.cgroup && std::ranges::none_of(process.cgroups, is_below)) return false;
    if (!rule.title) return true;
    return process.title ? fnmatch(rule.title->c_str(), process.title->c_str(), 0) == 0 : if_title_is_unknown;
}

}  // namespace

Selection Selection::read(const YamlNode& node) {
    node.as_map("processes", "key", {"include", "exclude", "max"});
    Selection selection;
    if (const YamlNode* rules = node.find("include")) selection.include = read_rules(*rules, "include");
    if (const YamlNode* rules = node.find("exclude")) selection.exclude = read_rules(*rules, "exclude");
    if (const YamlNode* most = node.find("max")) {
        selection.most_processes = most->parsed("max", parse_integer);
        if (selection.most_processes < 1 || selection.most_processes > 10'000)
            throw Error("{}: max must be from 1 to 10000", most->place);
    }
    return selection;
}

bool Selection::takes(const Facts& process) const {
    return std::ranges::any_of(include, [&](const Rule& rule) { return matches(rule, process, true); }) &&
           std::ranges::none_of(exclude, [&](const Rule& rule) { return matches(rule, process, false); });
}

}  // namespace gctap
