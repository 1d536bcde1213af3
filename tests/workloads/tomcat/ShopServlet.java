import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/** A page with two problems: a cache without a bound, and a buffer of 3 MB for each request. "?healthy" has neither. */
@WebServlet("/*")
public class ShopServlet extends HttpServlet {
    private static final AtomicLong REQUESTS = new AtomicLong();
    private static final Map<Long, char[]> CACHE = new ConcurrentHashMap<>();

    private static void remember(long id) {
        CACHE.put(id, new char[8000]); // the line of heap-growth
    }

    private static byte[] render(int size) {
        return new byte[size]; // the line of large-objects
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        boolean healthy = request.getParameter("healthy") != null;
        long id = REQUESTS.incrementAndGet();
        remember(healthy ? id % 100 : id);
        response.getOutputStream().write(render(healthy ? 20_000 : 3 << 20), 0, 100);
    }
}
