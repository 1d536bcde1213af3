// Names the methods and types of a .NET assembly, whose file the traced process chooses. Its PDB follows "\n@@PDB\n".
#include "runtimes/dotnet/assembly.h"
#include "system/scan.h"

extern "C" int LLVMFuzzerTestOneInput(const unsigned char* data, std::size_t size) {
    using namespace gctap;
    const std::string_view input(reinterpret_cast<const char*>(data), size);
    const dotnet::Assembly assembly(input, std::string(after(input, "\n@@PDB\n")));
    for (std::uint64_t row = 0; row < 40; ++row) {
        assembly.method(0x06000000 + row);
        assembly.type(0x02000000 + row);
    }
    dotnet::source_name(input.substr(0, 200));
    return 0;
}
