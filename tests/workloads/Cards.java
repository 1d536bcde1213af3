import java.lang.management.ManagementFactory;

/** Stores into exactly 3,000 cards of an old array, and then has one young collection. */
public class Cards {
    static volatile Object sink;

    static void collectYoung() {
        var young = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(bean -> !bean.getName().contains("Mark")).findFirst().orElseThrow();
        for (long before = young.getCollectionCount(); young.getCollectionCount() == before;) sink = new byte[1000];
    }

    public static void main(String[] args) {
        int slotsPerCard = 512 / 4;
        Object[] table = new Object[6000 * slotsPerCard];
        collectYoung();
        System.gc();
        collectYoung();
        Object young = new Object();
        for (int card = 0; card < 3000; card++) table[2 * card * slotsPerCard] = young;
        collectYoung();
        sink = table;
    }
}
