#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <string_view>

#include "system/fd.h"

namespace gctap {

/// Who is at the other end of a Unix socket. The pid is 0 if that is unknown, or if we cannot see that process.
inline ucred peer_of(const Fd& socket) {
    ucred peer{0, static_cast<uid_t>(-1), static_cast<gid_t>(-1)};
    socklen_t size = sizeof peer;
    getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer;
}

/// Connects to this abstract name, and returns whether it could.
inline bool connect_to_name(const Fd& socket, std::string_view name) {
    sockaddr_un address{AF_UNIX};
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 +
                                             name.copy(address.sun_path + 1, sizeof address.sun_path - 1));
    return connect(socket.get(), reinterpret_cast<sockaddr*>(&address), size) == 0;
}

}  // namespace gctap
