import java.io.IOException;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.SplittableRandom;

/**
 * Has H2 do a fixed amount of work in memory. With the argument "turns", it does a little of that for each byte on
 * stdin, and prints the microseconds that it took.
 */
public class Database {
    static final SplittableRandom RANDOM = new SplittableRandom(1);

    static void work(PreparedStatement put, PreparedStatement get, int steps) throws SQLException {
        for (int step = 0; step < steps; step++) {
            put.setInt(1, RANDOM.nextInt(20_000));
            put.setInt(2, RANDOM.nextInt(2000));
            put.setString(3, "delivery " + step);
            put.execute();
            get.setInt(1, RANDOM.nextInt(2000));
            get.executeQuery().close();
        }
    }

    public static void main(String[] args) throws IOException, SQLException {
        try (var db = DriverManager.getConnection("jdbc:h2:mem:")) {
            db.createStatement().execute("create table stock(id int primary key, shelf int, note varchar)");
            db.createStatement().execute("create index by_shelf on stock(shelf)");
            var put = db.prepareStatement("merge into stock values (?, ?, ?)");
            var get = db.prepareStatement("select count(*), max(note) from stock where shelf = ?");
            if (args.length == 0) work(put, get, 120_000);
            while (args.length > 0 && System.in.read() >= 0) {
                long before = System.nanoTime();
                work(put, get, 400);
                System.out.println((System.nanoTime() - before) / 1e3);
            }
        }
    }
}
