// `gctap plugins new`: copies the SDK's template, with the names filled in.
#include <fcntl.h>
#include <pwd.h>

#include <algorithm>
#include <filesystem>
#include <gctap/text.hpp>

#include "cli/commands.h"
#include "loader/catalogue.h"
#include "system/clock.h"
#include "system/error.h"

namespace gctap {
namespace {

namespace fs = std::filesystem;

using Blanks = std::map<std::string, std::string>;

std::string filled(std::string text, const Blanks& blanks) {
    for (const auto& [key, value] : blanks) {
        const std::string blank = "@" + key + "@";
        for (std::size_t at = 0; (at = text.find(blank, at)) != std::string::npos; at += value.size()) {
            text.replace(at, blank.size(), value);
        }
    }
    return text;
}

/// From the variables that Debian's own tools read.
std::string package_maintainer() {
    const passwd* account = getpwuid(getuid());
    const std::string user = account != nullptr ? account->pw_name : "nobody";
    const char* name = std::getenv("DEBFULLNAME");
    const char* address = std::getenv("DEBEMAIL");
    return fmt::format("{} <{}>", name != nullptr ? name : user, address != nullptr ? address : user + "@example.org");
}

Blanks blanks_for(const std::string& name, bool in_c, const Installation& installation) {
    std::string package = "gctap-plugin-" + name;
    std::replace(package.begin(), package.end(), '_', '-');
    return {{"name", name},
            {"package", package},
            {"language", in_c ? "C" : "CXX"},
            {"standard", in_c ? "11" : "20"},
            {"suffix", in_c ? "c" : "cpp"},
            {"sdk_folder", resolve(installation.plugins, "../../cmake/gctap")},
            {"sdk_version", fmt::format("{}.{}", GCTAP_ABI_MAJOR, GCTAP_ABI_MINOR)},
            {"maintainer", package_maintainer()},
            {"date", date_text(read_clock(CLOCK_REALTIME).value_or(Ns{}), "%a, %d %b %Y %H:%M:%S +0000", false)}};
}

void copy_template(const fs::path& from, const fs::path& to, const Blanks& blanks) {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
        if (entry.path().extension() != ".in") continue;
        const fs::path relative = entry.path().lexically_relative(from).replace_extension();
        const fs::path path = to / filled(relative, blanks);
        const auto bytes = read_file(entry.path());
        if (!bytes) throw system_failure("read " + entry.path().string());
        // The template has no #! line, so that it is plain data wherever it is installed.
        const bool script = relative == "debian/rules";
        const std::string text = (script ? "#!/usr/bin/make -f\n" : "") + filled(*bytes, blanks);
        fs::create_directories(path.parent_path());
        const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, script ? 0775 : 0664));
        if (!file || write_all(file.get(), text) != text.size()) throw system_failure("write " + path.string());
    }
}

}  // namespace

int new_plugin(const std::string& name, const std::string& language) {
    if (!is_plugin_name(name) || name[0] == '-') {
        throw Error("\"{}\" cannot name a plugin; use 1 to 64 lower-case letters, digits, - and _", name);
    }
    if (Catalogue::ships(name)) throw Error("gctap has a plugin named {} already; choose another name", name);
    const Installation installation = Installation::find();
    const fs::path templates = fs::path(installation.data) / "template";
    if (!fs::is_directory(templates)) {
        throw Error("the SDK is not installed, as {} is missing; install gctap-dev", templates.string());
    }
    if (fs::exists(name) && !(fs::is_directory(name) && fs::is_empty(name))) {
        throw Error("./{} exists already; choose another name, or another folder", name);
    }
    const Blanks blanks = blanks_for(name, language == "c", installation);
    copy_template(templates / "common", name, blanks);
    copy_template(templates / language, name, blanks);
    fmt::print(
        "Wrote {0}/{0}.{1} and its project. Next:\n"
        "  cd {0}\n"
        "  cmake -S . -B build && cmake --build build\n"
        "  gctap run -t ./build/{0}.so -- java -jar app.jar\n",
        name, blanks.at("suffix"));
    return 0;
}

}  // namespace gctap
