/** The allocation-hog of Ills with arrays, which even an interpreter makes quickly. It takes the same arguments. */
public class ArrayHog {
    static void work(boolean faulty) {
        Object[] pending = new Object[faulty ? 2000 : 1];
        for (int i = 0; i < (faulty ? 1_200_000 : 1000); i++) {
            pending[i % pending.length] = new Object[500]; // the line of allocation-hog
            if (!faulty) Ills.rest(1);
        }
    }

    public static void main(String[] args) {
        new Thread(() -> Ills.bystander(300, 2), "bystander").start();
        new Thread(() -> work(args.length == 1), Ills.CULPRIT).start();
    }
}
