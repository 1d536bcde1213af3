// Posts to one URL, over a connection that it keeps.
#pragma once

#include <curl/curl.h>

#include <functional>
#include <memory>

#include "settings.hpp"

namespace otlp {

struct Response {
    long status = 0;  ///< 0 if none came
    std::string body;
    std::string problem;  ///< why none came, or why it was not read
    bool is_transient = false;
    bool timed_out = false;
    Ns retry_after{};
};

class Http {
public:
    explicit Http(const Destination& destination);

    /// Waits for the response until the destination's timeout, or until `is_called_off`.
    Response post(const std::string& body, const std::function<bool()>& is_called_off);

private:
    bool gzip_;
    std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
    std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
    std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace otlp
