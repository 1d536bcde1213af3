import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.SplittableRandom;

/** Has H2 do a fixed amount of work in memory. */
public class Database {
    public static void main(String[] args) throws SQLException {
        try (var db = DriverManager.getConnection("jdbc:h2:mem:")) {
            db.createStatement().execute("create table stock(id int primary key, shelf int, note varchar)");
            db.createStatement().execute("create index by_shelf on stock(shelf)");
            var put = db.prepareStatement("merge into stock values (?, ?, ?)");
            var get = db.prepareStatement("select count(*), max(note) from stock where shelf = ?");
            var random = new SplittableRandom(1);
            for (int step = 0; step < 120_000; step++) {
                put.setInt(1, random.nextInt(20_000));
                put.setInt(2, random.nextInt(2000));
                put.setString(3, "delivery " + step);
                put.execute();
                get.setInt(1, random.nextInt(2000));
                get.executeQuery().close();
            }
        }
    }
}
