import java.lang.management.ManagementFactory;

/** Threads allocate known shares, print their own count of bytes, and end at different times. */
public class Allocators {
    static volatile Object sink;

    static Thread allocator(String name, int megabytes) {
        return new Thread(() -> {
            for (int i = 0; i < megabytes * 1024; i++) sink = new byte[1008];
            var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
            System.out.println(threads.getCurrentThreadAllocatedBytes() + " " + name);
        }, name);
    }

    public static void main(String[] args) throws InterruptedException {
        ManagementFactory.getThreadMXBean();
        System.out.println(0 + " warm");
        Thread[] threads = {allocator("brief", 30), allocator("steady", 100), allocator("greedy", 600)};
        for (Thread thread : threads) thread.start();
        threads[0].join();
        System.gc();
        for (Thread thread : threads) thread.join();
    }
}
