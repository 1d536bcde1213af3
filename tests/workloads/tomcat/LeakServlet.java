import jakarta.servlet.annotation.WebServlet;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import java.util.logging.StreamHandler;

/** Each path leaks in its own way. */
@WebServlet("/*")
public class LeakServlet extends HttpServlet {
    private static final ThreadLocal<List<byte[]>> TRAIL = ThreadLocal.withInitial(ArrayList::new);
    private static byte[] templates;

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) {
        switch (request.getPathInfo()) {
            case "/session" -> request.getSession().setAttribute("cart", new byte[8000]);
            case "/trail" -> TRAIL.get().add(new byte[8000]);
            default -> {
                // The JDK's logger outlives the application, and now refers to one of its classes.
                templates = new byte[12 << 20];
                Logger.getGlobal().addHandler(new StreamHandler() { });
            }
        }
    }
}
