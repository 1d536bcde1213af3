#include "http.hpp"

#define ZLIB_CONST
#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <stdexcept>

namespace otlp {
namespace {

constexpr std::size_t most_response_bytes = std::size_t{4} << 20;

std::string gzipped(const std::string& bytes) {
    constexpr int window_with_gzip_header = 15 + 16;
    z_stream stream{};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window_with_gzip_header, 8, Z_DEFAULT_STRATEGY) !=
        Z_OK)
        throw std::bad_alloc();
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    stream.avail_in = bytes.size();
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = packed.size();
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

std::size_t keep_body(char* bytes, std::size_t /*one*/, std::size_t count, void* body) {
    auto& kept = *static_cast<std::string*>(body);
    if (kept.size() + count > most_response_bytes) return 0;
    kept.append(bytes, count);
    return count;
}

/// gctap starts other programs, which must not inherit the connection.
curl_socket_t open_socket(void* /*unused*/, curlsocktype /*purpose*/, curl_sockaddr* address) {
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/// Sending the same again cannot mend these.
bool is_lasting(CURLcode code) {
    return code == CURLE_WRITE_ERROR || code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
           code == CURLE_SSL_CACERT_BADFILE || code == CURLE_UNSUPPORTED_PROTOCOL || code == CURLE_WEIRD_SERVER_REPLY;
}

}  // namespace

Http::Http(const Destination& destination) : gzip_(destination.gzip) {
    if (!multi_ || !easy_) throw std::runtime_error("libcurl could not be set up");
    std::map<std::string, std::string> headers = destination.headers;
    headers.try_emplace("user-agent", "gctap/" PLUGIN_VERSION " (OTLP exporter; C++)");
    headers["content-type"] = "application/x-protobuf";
    // libcurl sends no header whose value is empty.
    headers["content-encoding"] = gzip_ ? "gzip" : "";
    headers["expect"] = "";
    for (const auto& [name, value] : headers) {
        const std::string line = fmt::format("{}:{}{}", name, value.empty() ? "" : " ", value);
        headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
    }
    CURL* easy = easy_.get();
    // It follows no redirect, which could take the headers to another host.
    curl_easy_setopt(easy, CURLOPT_URL, destination.url.c_str());
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, static_cast<long>(destination.timeout / 1ms));
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, keep_body);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    // It would else wait for a name server that does not answer, even when the request is called off.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    if (!destination.certificate.empty()) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, destination.certificate.c_str());
        curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
    }
    if (!destination.client_certificate.empty())
        curl_easy_setopt(easy, CURLOPT_SSLCERT, destination.client_certificate.c_str());
    if (!destination.client_key.empty()) {
        curl_easy_setopt(easy, CURLOPT_SSLKEY, destination.client_key.c_str());
        // OpenSSL would else ask for the password of an encrypted key on the traced program's terminal.
        curl_easy_setopt(easy, CURLOPT_KEYPASSWD, "");
    }
}

Response Http::post(const std::string& body, const std::function<bool()>& is_called_off) {
    constexpr int poll_ms = 50;
    CURL* easy = easy_.get();
    Response response;
    const std::string sent = gzip_ ? gzipped(body) : body;
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, sent.data());
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE, static_cast<long>(sent.size()));
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, &response.body);
    curl_multi_add_handle(multi_.get(), easy);
    int count = 1;
    while (curl_multi_perform(multi_.get(), &count) == CURLM_OK && count > 0 && !is_called_off())
        curl_multi_poll(multi_.get(), nullptr, 0, poll_ms, nullptr);
    const CURLMsg* done = curl_multi_info_read(multi_.get(), &count);
    const CURLcode code = done != nullptr ? done->data.result : CURLE_OPERATION_TIMEDOUT;
    curl_multi_remove_handle(multi_.get(), easy);
    if (code != CURLE_OK) {
        // libcurl's longer messages can quote the URL.
        return {.problem = code == CURLE_WRITE_ERROR ? "The response is larger than 4 MB" : curl_easy_strerror(code),
                .is_transient = !is_lasting(code),
                .timed_out = code == CURLE_OPERATION_TIMEDOUT};
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, 3600));
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &response.status);
    response.is_transient = response.status == 429 || (response.status >= 502 && response.status <= 504);
    return response;
}

}  // namespace otlp
