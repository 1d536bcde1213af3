import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * Gives a flight recording some of everything: garbage from two threads beside a live set that keeps changing, large
 * arrays, explicit collections and thread dumps. Settings are properties: mb to allocate, live MB, the number of
 * explicit collections, the KB to leak for each MB, and the milliseconds to rest after each. The property "at.N" is a
 * diagnostic command to run after N MB, such as "jfrDump name=1 filename=a.jfr", or "halt". It compiles on JDK 8.
 */
public class Recorded {
    static final List<long[]> LEDGER = new ArrayList<>();
    static volatile Object sink;

    static void litter(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) sink = new int[252]; // the line that litters
    }

    static void leak() {
        LEDGER.add(new long[126]); // the line that leaks
    }

    static void obey(String command) throws JMException {
        if (command.equals("halt")) Runtime.getRuntime().halt(0);
        String[] words = command.split(" ");
        ManagementFactory.getPlatformMBeanServer().invoke(
            new ObjectName("com.sun.management:type=DiagnosticCommand"), words[0],
            new Object[] {Arrays.copyOfRange(words, 1, words.length)}, new String[] {String[].class.getName()});
    }

    public static void main(String[] args) throws InterruptedException, JMException {
        int megabytes = Integer.getInteger("mb", 120);
        int explicit = Integer.getInteger("explicit", 2);
        int leak = Integer.getInteger("leak", 0);
        Object[] live = new Object[Integer.getInteger("live", 10) * 1024];
        Random random = new Random(1);
        Thread other = new Thread(() -> litter(megabytes / 4), "litterer \u00e9\ud83d\uddd1");
        other.start();
        for (int done = 1; done <= megabytes; done++) {
            for (int i = 0; i < 1024; i++) {
                byte[] block = new byte[1008]; // the line that churns
                sink = block;
                if (i % 4 == 0) live[random.nextInt(live.length)] = block;
                if (random.nextInt(1024) < leak) leak();
            }
            if (done % 50 == 0) sink = new char[3 << 19]; // the line of large arrays
            if (done % 40 == 0) sink = Thread.getAllStackTraces();
            if (explicit > 0 && done % (megabytes / explicit) == 0) System.gc(); // the line that collects
            if (System.getProperty("at." + done) != null) obey(System.getProperty("at." + done));
            Thread.sleep(Integer.getInteger("rest", 0));
        }
        other.join();
    }
}
