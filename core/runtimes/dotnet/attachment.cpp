#include "runtimes/dotnet/attachment.h"

#include <algorithm>
#include <filesystem>

#include "runtimes/dotnet/fields.h"
#include "runtimes/dotnet/records.h"
#include "runtimes/dotnet/utf16.h"
#include "system/error.h"
#include "system/files.h"
#include "system/scan.h"

namespace gctap::dotnet {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view magic = "DOTNET_IPC_V1\0"sv;
/// The magic, the size of the message, two bytes for the command, and two that are reserved.
constexpr std::size_t header_size = 20;

template <class Number>
std::string bytes_of(Number number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// The command AttachProfiler. The address goes to the probe as the client's data.
std::string attach_message(const std::string& probe, const std::string& address) {
    constexpr std::uint32_t timeout_ms = 10'000;
    std::string body = bytes_of(timeout_ms).append(DOTNET_PROBE_CLASS_BYTES);
    const std::u16string path = to_utf16(probe) + u'\0';
    body += bytes_of(static_cast<std::uint32_t>(path.size()));
    for (const char16_t unit : path) body += bytes_of(unit);
    body += bytes_of(static_cast<std::uint32_t>(address.size() + 1)) + address + '\0';
    return std::string(magic) + bytes_of(static_cast<std::uint16_t>(header_size + body.size())) + "\x03\x01" +
           bytes_of(std::uint16_t{0}) + body;
}

}  // namespace

// A program in a single file has the runtime linked in, and shows only the memory that its compiled code lies in.
bool is_in(std::string_view maps) { return contains(maps, "/libcoreclr.so") || contains(maps, "/memfd:doublemapper"); }

std::string title_of(const RunningProcess& target) {
    std::error_code ignored;
    std::string program = std::filesystem::read_symlink(target.process.path("exe"), ignored).filename();
    if (program != "dotnet") return program;
    const std::vector<std::string> words = target.arguments();
    const auto assembly = std::ranges::find_if(words, [](const std::string& word) { return word.ends_with(".dll"); });
    return assembly != words.end() ? name_of_file(*assembly) : program;
}

ClrAttachment::ClrAttachment(const RunningProcess& target) : Attachment(target) {
    target.require_running();
    // Some versions would load the probe in spite of this.
    for (const char* name : {"DOTNET_EnableDiagnostics_Profiler", "COMPlus_EnableDiagnostics_Profiler"}) {
        if (target.process.variable(name) == "0") throw Error("{} runs with {}=0, which forbids it", target.who, name);
    }
    std::string folder = target.process.variable("TMPDIR").value_or("");
    if (folder.empty()) folder = "/tmp";
    folder = target.absolute(folder);
    const AsItsUser as_user(target);
    folder_ = in_root(folder);
    const std::string prefix = fmt::format("dotnet-diagnostic-{}-", target.own_pid);
    sockets_ = list_folder(folder_);
    std::erase_if(sockets_, [&](const std::string& name) { return !name.starts_with(prefix); });
    if (sockets_.empty()) {
        throw Error(
            "{} has no diagnostics socket in {}: it runs with DOTNET_EnableDiagnostics=0, cannot write there, or the "
            "socket has been removed",
            target.who, folder);
    }
}

int ClrAttachment::request(const std::string& probes, const std::string& address) {
    const std::string probe = reachable_probe(probes + "/dotnet.so");
    const AsItsUser as_user(target_);
    const auto connects = [&](const std::string& name) { return connect_to(folder_ + "/" + name); };
    if (std::none_of(sockets_.begin(), sockets_.end(), connects)) {
        throw Error("{} does not listen on its diagnostics socket", target_.who);
    }
    return send_request(attach_message(probe, address));
}

// The runtime answers with a header and an HRESULT, and leaves the socket open if the profiler was loaded.
bool ClrAttachment::read_answer() {
    const bool more = read_more();
    Fields fields(answer_);
    const bool understood = fields.take(magic.size()) == magic;
    const std::uint32_t result = fields.skip(header_size - magic.size()).u32();
    if (!fields.ok() && more) return false;
    if (!fields.ok() || !understood) throw Error("{} did not load the probe: it gave no answer", target_.who);
    switch (result) {
        case 0:
        case DOTNET_ATTACHED_AGAIN: return true;
        case DOTNET_ALREADY_TRACED: throw Error("another gctap is tracing {} already", target_.who);
        case DOTNET_NO_GCTAP: throw Error("the probe in {} could not reach gctap", target_.who);
        case DOTNET_TOO_OLD: throw Error("the runtime of {} is too old; gctap traces .NET 8 and later", target_.who);
        default: throw Error("{} did not load the probe: its runtime answered with error {:#x}", target_.who, result);
    }
}

}  // namespace gctap::dotnet
