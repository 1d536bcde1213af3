// The input is a config. After a zero byte comes a fragment, and after another the argument of -s.
#include "config/config.h"
#include "system/error.h"
#include "system/scan.h"

// A config can name any path. Checking it reads its plugins, and makes a trial file in each folder of its outputs.
// The linker sends both here.
gctap::Manifest real_read_manifest(const std::string& path) asm("__real_" READ_MANIFEST);
gctap::Manifest read_shipped_manifest(const std::string& path) asm("__wrap_" READ_MANIFEST);
int make_no_file(char* pattern) asm("__wrap_mkstemp");

gctap::Manifest read_shipped_manifest(const std::string& path) {
    static const std::string shipped = gctap::Installation::find().plugins;
    static std::map<std::string, gctap::Manifest> known;
    if (gctap::folder_of(path) != shipped) throw gctap::Error("{} is out of bounds", path);
    if (!known.contains(path)) known.emplace(path, real_read_manifest(path));
    return known.at(path);
}

int make_no_file(char* pattern) {
    *pattern = '\0';  // It is unlinked next.
    return memfd_create("trial", MFD_CLOEXEC);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    using namespace gctap;
    static const Installation installation = Installation::find();
    // Only who may write to it is looked at.
    const std::string path = installation.data + "/default.yaml";
    std::string_view input(data, size);
    std::vector<ConfigFile> files{{path, std::string(eat_until(input, '\0'))}};
    if (!input.empty()) files.push_back({path, std::string(eat_until(input, '\0')), true});
    ConfigRequest request;
    if (!input.empty()) request.settings.emplace_back(input);
    Console console(Pace::replay);
    try {
        make_config(files, request, installation, console);
    } catch (const Error& refusal) {
        console.say("{}", refusal.what());
    }
    return 0;
}
