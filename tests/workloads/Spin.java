import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/** Uses two seconds of CPU time, makes no garbage, and prints the seconds that it used. */
public class Spin {
    public static void main(String[] args) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long began = threads.getCurrentThreadCpuTime();
        while (threads.getCurrentThreadCpuTime() - began < 2_000_000_000L) Thread.onSpinWait();
        System.out.println((threads.getCurrentThreadCpuTime() - began) / 1e9);
    }
}
