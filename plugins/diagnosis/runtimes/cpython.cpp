// CPython's remedies, which are calls.
#include "case.hpp"

namespace diagnosis {
namespace {

class CPython : public Runtime {
public:
    using Runtime::Runtime;

    void advise_fewer_futile_collections(Finding& finding) const override {
        const std::int64_t threshold =
            std::clamp<std::int64_t>(10 * setup.number("threshold0").value_or(0), 100'000, 1'000'000'000);
        finding.remedy.code = fmt::format("gc.set_threshold({})", threshold);
        finding.advice = finding.remedy.code +
                         " at start-up makes collections rarer, at the price of freeing cycles later. If the data is "
                         "loaded once, gc.freeze() after that takes it out of every later collection.";
    }

    void advise_cheaper_explicit_gc(Finding& finding, const Case& /*c*/) const override {
        append(finding.advice, "If it must stay, gc.freeze() after start-up leaves it less to look at.");
    }
};

}  // namespace

std::unique_ptr<Runtime> recognise_cpython(const ProcessStart& process) {
    return runs(process, "CPython") ? std::make_unique<CPython>(process) : nullptr;
}

}  // namespace diagnosis
