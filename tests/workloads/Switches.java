import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;

/** For each byte on stdin, has 100 virtual threads yield 2,000 times each, and prints the milliseconds that it took. */
public class Switches {
    public static void main(String[] args) throws IOException, InterruptedException, ReflectiveOperationException {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        Runnable work = () -> {
            for (int i = 0; i < 2000; i++) Thread.yield();
        };
        while (System.in.read() >= 0) {
            long began = System.nanoTime();
            List<Thread> threads = new ArrayList<>();
            for (int i = 0; i < 100; i++) threads.add((Thread) start.invoke(null, work));
            for (Thread thread : threads) thread.join();
            System.out.println((System.nanoTime() - began) / 1e6);
        }
    }
}
