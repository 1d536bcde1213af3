import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;

/** Runs Churn, and writes the CPU time of each thread to a file just before its last collection and just after it. */
public class TimedChurn {
    /** Keeps the heap from being so empty that the log, which rounds down to megabytes, gives 0. */
    static final byte[] KEPT = new byte[1 << 20];

    /** Each line has the nanoseconds for which a thread has run, those for which it has waited to run, and its name. */
    static void writeCpuTimes(String file) throws IOException {
        var lines = new StringBuilder();
        for (File task : new File("/proc/self/task").listFiles()) {
            try {
                String[] times = Files.readString(task.toPath().resolve("schedstat")).split(" ");
                String name = Files.readString(task.toPath().resolve("comm"));
                lines.append(String.join(" ", times[0], times[1], name));
            } catch (IOException ended) {
                // A compiler thread can end at any time.
                continue;
            }
        }
        Files.writeString(Path.of(file), lines);
    }

    public static void main(String[] args) throws IOException, InterruptedException {
        for (int i = Integer.getInteger("threads", 0); i > 0; i--) {
            Thread idle = new Thread(LockSupport::park);
            idle.setDaemon(true);
            idle.start();
        }
        Churn.main(args);
        // This leaves the last collection little to do, so that the two readings are close.
        System.gc();
        writeCpuTimes("cpu-before.txt");
        System.gc();
        // This sets the time apart from the end of that collection, which reports give in whole milliseconds.
        Thread.sleep(5);
        long now = System.currentTimeMillis();
        writeCpuTimes("cpu-after.txt");
        Files.writeString(Path.of("cpu-after-time.txt"), Long.toString(now));
        if (System.getProperty("threads") == null) return;
        var counts = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        Files.writeString(Path.of("allocated.txt"), Long.toString(counts.getCurrentThreadAllocatedBytes()));
    }
}
