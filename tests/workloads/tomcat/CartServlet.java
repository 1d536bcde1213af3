import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.servlet.http.HttpSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Each request opens a session with a cart, ends the oldest one, and renders the cart. */
@WebServlet("/*")
public class CartServlet extends HttpServlet {
    private static final AtomicLong REQUESTS = new AtomicLong();
    private static final AtomicReferenceArray<HttpSession> OPEN = new AtomicReferenceArray<>(6000);

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        long id = REQUESTS.incrementAndGet();
        List<String> cart = new ArrayList<>();
        for (int item = 0; item < 60; item++) cart.add(String.format("article %d of order %d", item, id));
        HttpSession session = request.getSession();
        session.setAttribute("cart", cart);
        HttpSession oldest = OPEN.getAndSet((int) (id % OPEN.length()), session);
        if (oldest != null) oldest.invalidate();
        response.getWriter().println(String.join("<br>", cart));
    }
}
