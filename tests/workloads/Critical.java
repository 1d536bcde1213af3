import java.util.SplittableRandom;
import java.util.zip.Deflater;

/** One thread compresses inside JNI critical sections, while main allocates until both have done some rounds. */
public class Critical {
    static volatile Object sink;
    static volatile int packed;

    public static void main(String[] args) {
        Thread packer = new Thread(Critical::pack, "packer");
        packer.setDaemon(true);
        packer.start();
        var young = java.lang.management.ManagementFactory.getGarbageCollectorMXBeans().get(0);
        while (young.getCollectionCount() < 12 || packed < 12) sink = new byte[4096];
    }

    static void pack() {
        byte[] input = new byte[1 << 20];
        byte[] output = new byte[2 << 20];
        new SplittableRandom(1).nextBytes(input);
        Deflater deflater = new Deflater();
        while (true) {
            deflater.reset();
            deflater.setInput(input);
            deflater.finish();
            deflater.deflate(output);
            packed++;
        }
    }
}
