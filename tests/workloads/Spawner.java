import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** With "virtual", churns on virtual threads and prints their carriers' bytes. Else it runs its arguments. */
public class Spawner {
    static volatile Object sink;

    public static void main(String[] args) throws IOException, InterruptedException, ReflectiveOperationException {
        if (!args[0].equals("virtual")) System.exit(new ProcessBuilder(args).inheritIO().start().waitFor());
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        Runnable work = () -> {
            for (int i = 0; i < 100; i++) {
                sink = new byte[1008];
                if (i % 25 == 0) Thread.yield();
            }
        };
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < 2000; i++) threads.add((Thread) start.invoke(null, work));
        for (Thread thread : threads) thread.join();
        var counts = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        System.out.println(Arrays.stream(counts.dumpAllThreads(false, false))
            .filter(thread -> thread.getThreadName().startsWith("ForkJoinPool"))
            .mapToLong(thread -> counts.getThreadAllocatedBytes(thread.getThreadId())).sum());
    }
}
