import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Problems of Ills and ServiceIlls, in the form that they take on OpenJ9. Most have arrays in place of lists, as even
 * an interpreter makes those quickly, and marking them costs little beside the problem. It takes the same arguments.
 */
public class OpenJ9Ills {
    static boolean faulty;

    static void allocationHog() {
        new Thread(() -> Ills.bystander(300, 2), "bystander").start();
        Object[] pending = new Object[faulty ? 2000 : 1];
        for (int i = 0; i < (faulty ? 1_200_000 : 1000); i++) {
            pending[i % pending.length] = new Object[500]; // the line of allocation-hog
            if (!faulty) Ills.rest(1);
        }
    }

    static Object[] table(int rows, int kept) {
        Object[] table = new Object[kept];
        for (int i = 0; i < rows; i++) {
            table[i % kept] = new byte[240];
            if (i % 8000 == 0) Ills.rest(1);
        }
        return table;
    }

    /** Each export keeps 50 MB or more alive until it ends. */
    static void evacuationFailure() {
        Object[] model = table(faulty ? 160_000 : 100, faulty ? 160_000 : 100);
        for (int export = 0; export < 50; export++) table(200_000 + export % 3 * 15_000, faulty ? 230_000 : 10);
        Ills.sink = model;
    }

    /** OpenJ9 counts its class loaders only as it scavenges, so each deployment also leaves some garbage. */
    static void metaspaceGrowth() {
        Ills.Link model = Ills.chain(faulty ? 20_000 : 100);
        List<Class<?>> registry = new ArrayList<>();
        try (var file = OpenJ9Ills.class.getResourceAsStream("OpenJ9Ills.class")) {
            byte[] code = file.readAllBytes();
            for (int count = 0; count < 12_000; count++) {
                if (faulty || count < 5) registry.add(new ServiceIlls.Deployment().load(code));
                Ills.litter(100);
            }
        } catch (IOException error) {
            throw new IllegalStateException(error);
        }
        Ills.sink = List.of(model, registry);
    }

    /** It calls System.gc() at ever later points of the heap's filling, so some calls come during a concurrent mark. */
    static void callsInAMark() {
        Object[] recent = new Object[20_000];
        for (int call = 0, made = 0; call < 12; call++) {
            for (int count = 0; count < 3000 + call * 1500; count++) recent[made++ % recent.length] = new byte[2000];
            System.gc();
        }
    }

    public static void main(String[] args) {
        faulty = args.length == 1;
        new Thread(Map.<String, Runnable>of("allocation-hog", OpenJ9Ills::allocationHog,
                "evacuation-failure", OpenJ9Ills::evacuationFailure, "calls-in-a-mark", OpenJ9Ills::callsInAMark,
                "metaspace-growth", OpenJ9Ills::metaspaceGrowth).get(args[0]), Ills.CULPRIT).start();
    }
}
