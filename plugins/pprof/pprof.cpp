#define ZLIB_CONST
#include <zlib.h>

#include <gctap/plugin.hpp>

#include "analysis/merged_sites.hpp"
#include "analysis/naming.hpp"
#include "profile_writer.hpp"

namespace pprof {

static std::string gzipped(const std::string& bytes) {
    constexpr int with_gzip_header = MAX_WBITS + 16;
    z_stream stream{};
    int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, with_gzip_header, 8, Z_DEFAULT_STRATEGY);
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = bytes.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    if (status == Z_OK) status = deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    if (status != Z_STREAM_END) throw std::runtime_error(std::string("cannot compress the profile: ") + zError(status));
    return packed;
}

class Pprof {
public:
    static constexpr auto instances = GCTAP_PER_OUTPUT;
    static constexpr auto extension = "pb.gz";
    static constexpr auto output_kind = GCTAP_OUTPUT_FILE;
    static constexpr Option native{"native", false,
                                   "Sample malloc in place of the heap, and write the blocks that are not freed"};

    explicit Pprof(Host& host) : host_(host), native_(host.get(native)) {
        if (native_) {
            host.want(Detail::native);
            host.ignore<AllocationSample>();
            host.ignore<Survivors>();
            return;
        }
        host.ignore<NativeSites>();
        host.want(Detail::sampling);
        host.want(Detail::stacks);
    }

    void on(const ProcessStart& start) {
        sites_.add(start);
        if (first_) return;
        const auto began = start.wall_clock();
        first_ = {start.id(), title_text(start), began ? std::optional(*began + start.time()) : std::nullopt,
                  start.time()};
    }
    void on(const Unavailable& event) { sites_.add(event); }
    void on(const AllocationSample& event) { sites_.add(event); }
    void on(const Survivors& event) { sites_.add(event); }
    void on(const NativeSites& event) { sites_.add(event); }
    void on(const CycleEnd& event) { sites_.add(event); }
    void on(const Lost& event) { sites_.add(event); }

    void on(const ProcessEnd& end) {
        sites_.add(end);
        if (first_ && first_->id == end.process().id()) first_->until = end.time();
    }

    void on(const OutputClose& close) {
        const std::optional<Sites>& sites = sites_.ended();
        if (close.last() && sites && first_) host_.output().write(gzipped(profile_bytes(*sites, *first_)));
    }

private:
    /// The process that gives the profile its name and its time.
    struct First {
        std::int64_t id;
        std::string title;
        std::optional<Ns> wall_clock;
        Ns from;
        Ns until{};
    };

    std::string profile_bytes(const Sites& sites, const First& first) const {
        ProfileWriter writer(first.title);
        const Profile main = native_ ? Profile::native : sites.main_profile();
        if (main == Profile::native) {
            writer.add_sample_type("inuse_objects", "count");
            writer.add_sample_type("inuse_space", "bytes");
            add_sites(writer, sites[main], [](const Site& site) {
                return std::array<std::int64_t, 2>{std::llround(site.objects), site.amount};
            });
        } else if (main == Profile::triggers) {
            writer.add_sample_type("collections", "count");
            add_sites(writer, sites[main], [](const Site& site) { return std::array{site.amount}; });
        } else {
            for (const std::string kind : {"alloc", "inuse"}) {
                writer.add_sample_type(kind + "_objects", "count");
                writer.add_sample_type(kind + "_space", "bytes");
            }
            writer.set_default_sample_type("alloc_space");
            using Values = std::array<std::int64_t, 4>;
            add_sites(writer, sites[Profile::allocated], [](const Site& site) {
                return Values{std::llround(site.objects), site.amount, 0, 0};
            });
            add_sites(writer, sites[Profile::live], [](const Site& site) {
                return Values{0, 0, std::llround(site.objects), site.amount};
            });
        }
        if (first.wall_clock) writer.set_start(*first.wall_clock);
        writer.set_duration(first.until - first.from);
        if (const auto caveat = sites_.caveat(main)) {
            writer.add_comment(*caveat);
            host_.log(*caveat);
        } else if (main == Profile::allocated && !sites.survivors_at()) {
            writer.add_comment("What stays alive was not measured");
        }
        return writer.bytes();
    }

    static void add_sites(ProfileWriter& writer, const SiteTable& table, const auto& values_of) {
        table.for_each_of_total(
            [&](const Site& site) { writer.add_sample(site.stack, site.object_class, values_of(site)); });
    }

    Host host_;
    bool native_;
    MergedSites sites_;
    std::optional<First> first_;
};

}  // namespace pprof

GCTAP_PLUGIN(pprof::Pprof, "pprof", PLUGIN_VERSION, "Allocated and live memory by stack, as a pprof profile",
             pprof::Pprof::native)
