// The HTTP server that Prometheus scrapes.
#pragma once

#include <fmt/core.h>
#include <netdb.h>
#include <prometheus/exposer.h>
#include <unistd.h>

#include <atomic>
#include <charconv>
#include <optional>
#include <thread>

namespace exporter {

struct Address {
    std::string host;  // in brackets for IPv6
    std::uint16_t port = 0;

    std::string text() const { return fmt::format("{}:{}", host, port); }

    /// Null unless the host is numeric.
    std::unique_ptr<addrinfo, void (*)(addrinfo*)> resolved() const {
        const bool v6 = host.starts_with('[') && host.ends_with(']');
        const addrinfo hints{AI_NUMERICHOST | AI_NUMERICSERV, v6 ? AF_INET6 : AF_INET, SOCK_STREAM};
        const std::string bare = v6 ? host.substr(1, host.size() - 2) : host;
        addrinfo* found = nullptr;
        const bool known = getaddrinfo(bare.c_str(), std::to_string(port).c_str(), &hints, &found) == 0;
        return {known ? found : nullptr, freeaddrinfo};
    }
};

/// The server would take a port alone to mean every interface, and a comma to begin another address.
inline Address parse_address(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    Address address{colon == std::string::npos ? "" : text.substr(0, colon)};
    if (address.host.empty() || address.host == "localhost") address.host = "127.0.0.1";
    const char* end = text.data() + text.size();
    const auto port = std::from_chars(text.data() + (colon + 1), end, address.port);
    if (port.ec != std::errc() || port.ptr != end || !address.resolved()) {
        throw std::runtime_error(
            fmt::format("listen is \"{}\"; write a port, or a numeric address as in 127.0.0.1:9747, or none", text));
    }
    return address;
}

class Endpoint {
public:
    Endpoint(Address address, const std::shared_ptr<prometheus::Collectable>& metrics) : address_(std::move(address)) {
        try {
            // Each connection holds a thread until its request has come, so an idle one must not wait long.
            server_.emplace(std::vector<std::string>{"listening_ports", address_.text(), "num_threads", "32",
                                                     "request_timeout_ms", "1000"});
        } catch (const std::exception&) {
            throw std::runtime_error("cannot listen on " + address_.text() +
                                     ": the port is taken or forbidden, or the address is not this machine's; "
                                     "choose another with the option listen");
        }
        server_->RegisterCollectable(metrics);
        address_.port = server_->GetListeningPorts().at(0);
    }

    // The server sees that it must stop only when a client comes, or after 2 s, which would delay every run's end.
    ~Endpoint() {
        std::atomic<bool> stopped = false;
        std::thread client([&, self = address_.resolved()] {
            for (; self && !stopped; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
                const int fd = socket(self->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
                if (fd < 0) return;
                static_cast<void>(connect(fd, self->ai_addr, self->ai_addrlen));
                close(fd);
            }
        });
        server_.reset();
        stopped = true;
        client.join();
    }

    const Address& address() const { return address_; }

private:
    Address address_;
    std::optional<prometheus::Exposer> server_;
};

}  // namespace exporter
