#include "async_writer.h"

#include <sys/syscall.h>

#include <charconv>

#include "runtimes/shared/jvmti/thread_files.h"

namespace gctap::hotspot {

void AsyncWriter::open(const VmStructs& vm) {
    RequiredFields required(vm);
    const Field arguments = required.field({"Arguments::_jvm_args_array"});
    const Field count = required.field({"Arguments::_num_jvm_args"});
    for (std::uint32_t index = 0; required.all_found() && index < count.word(); ++index) {
        const std::string_view argument = reinterpret_cast<const Address*>(arguments.pointer())[index];
        exists_ = exists_ || argument.starts_with("-Xlog:async");
    }
}

bool AsyncWriter::waits_for_lines() {
    if (tid_ == 0)
        tid_ =
            jvmti::find_thread([](pid_t tid) { return jvmti::ThreadFile(tid, "comm").text().starts_with("AsyncLog"); });
    const jvmti::ThreadFile call(tid_, "syscall");
    long number = -1;
    std::from_chars(call.text().begin(), call.text().end(), number);
    return number == SYS_futex;
}

bool AsyncWriter::is_idle(int patience_ms) {
    for (; exists_ && !waits_for_lines(); usleep(1000)) {
        if (--patience_ms < 0) return false;
    }
    return true;
}

}  // namespace gctap::hotspot
