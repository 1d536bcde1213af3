import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Uses three seconds of CPU time, and makes no garbage. */
public class Spin {
    public static void main(String[] args) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        while (threads.getCurrentThreadCpuTime() < 3_000_000_000L) Thread.onSpinWait();
    }
}
