import java.io.StringReader;
import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Run by drivers_test.py, with the server's port. It throws at the first wrong answer. */
public class JdbcCheck {
  static void expect(Object expected, Object found) {
    if (!expected.equals(found)) throw new AssertionError(expected + " is expected, not " + found);
  }

  /** The named columns, with spaces between values and commas between rows. */
  static String text(ResultSet rows, String... columns) throws SQLException {
    StringJoiner all = new StringJoiner(", ");
    while (rows.next()) {
      StringJoiner row = new StringJoiner(" ");
      for (String column : columns) row.add(rows.getString(column));
      all.add(row.toString());
    }
    return all.toString();
  }

  static void checkValues(Connection connection) throws SQLException {
    connection.createStatement().execute("CREATE TABLE v (a BOOLEAN, b SMALLINT, c INT, d BIGINT,"
        + " e FLOAT, f DOUBLE, g DECIMAL(30,4), h DATE, i DATETIME(6), j STRING, k STRING)");
    List<Object> row = Arrays.asList(true, (short) -2, -3, Long.MIN_VALUE, 0.1f, 0.1,
        new BigDecimal("-12345678901234567890.1234"), java.sql.Date.valueOf("1969-12-31"),
        Timestamp.valueOf("1969-01-02 03:04:05.000006"), "'); DROP TABLE v; -- \\ \u00fc", null);
    PreparedStatement insert =
        connection.prepareStatement("INSERT INTO v VALUES (?" + ", ?".repeat(row.size() - 1) + ")");
    expect("ServerSidePreparedStatement", insert.getClass().getSimpleName());
    for (int i = 0; i < row.size(); i++) insert.setObject(i + 1, row.get(i));
    expect(1, insert.executeUpdate());

    PreparedStatement select =
        connection.prepareStatement("SELECT * FROM v WHERE h = ? AND e = ? LIMIT ?");
    expect("ServerSidePreparedStatement", select.getClass().getSimpleName());
    select.setObject(1, row.get(7));
    select.setObject(2, row.get(4));
    select.setInt(3, 5);
    ResultSet found = select.executeQuery();
    expect(true, found.next());
    List<Object> values = new ArrayList<>();
    for (int i = 1; i <= row.size(); i++) values.add(found.getObject(i));
    expect(row.toString(), values.toString());
    expect(Types.REAL, found.getMetaData().getColumnType(5));
    expect(30, found.getMetaData().getPrecision(7));

    insert.setCharacterStream(11, new StringReader("x".repeat(100_000)));
    insert.executeUpdate();
    expect("100000",
        text(connection.createStatement().executeQuery("SELECT max(length(k)) n FROM v"), "n"));
  }

  static void checkTransactions(Connection connection) throws SQLException {
    expect(Connection.TRANSACTION_REPEATABLE_READ, connection.getTransactionIsolation());
    connection.setAutoCommit(false);
    PreparedStatement insert = connection.prepareStatement("INSERT INTO names VALUES (?, 'x')");
    for (int k = 0; k < 6; k++) {
      insert.setInt(1, k);
      insert.addBatch();
      if (k % 2 == 0) continue;
      insert.executeBatch();
      if (k == 3) connection.rollback();
      else connection.commit();
    }
    PreparedStatement select = connection.prepareStatement("SELECT k FROM names ORDER BY k");
    select.setMaxRows(3);
    expect("0, 1, 4", text(select.executeQuery(), "k"));
    connection.setAutoCommit(true);
  }

  static void checkMetadata(DatabaseMetaData about) throws SQLException {
    expect("main", text(about.getCatalogs(), "TABLE_CAT"));
    expect("names TABLE, notes VIEW",
        text(about.getTables("main", null, "n%", null), "TABLE_NAME", "TABLE_TYPE"));
    expect("id BIGINT -5 19 NO YES, day DATE 91 10 NO NO, note TEXT -1 67108864 YES NO,"
            + " paid BIT -7 null YES NO, total DECIMAL 3 9 YES NO",
        text(about.getColumns("main", null, "orders", "%"), "COLUMN_NAME", "TYPE_NAME", "DATA_TYPE",
            "COLUMN_SIZE", "IS_NULLABLE", "IS_AUTOINCREMENT"));
    expect("day 2, id 1", text(about.getPrimaryKeys("main", null, "orders"), "COLUMN_NAME", "KEY_SEQ"));
    expect("id, day", text(about.getIndexInfo("main", null, "orders", true, true), "COLUMN_NAME"));
    expect("k", text(about.getBestRowIdentifier("main", null, "names", 0, true), "COLUMN_NAME"));
    for (ResultSet none : List.of(about.getImportedKeys("main", null, "orders"),
             about.getExportedKeys("main", null, "orders"), about.getProcedures("main", null, "%"),
             about.getFunctions("main", null, "%"), about.getTablePrivileges("main", null, "%"),
             about.getColumnPrivileges("main", null, "orders", "%"), about.getSchemas(),
             about.getUDTs("main", null, "%", null))) {
      expect(false, none.next());
    }
  }

  public static void main(String[] arguments) throws SQLException {
    String url = "jdbc:mariadb://127.0.0.1:" + arguments[0] + "/main?useServerPrepStmts=true";
    try (Connection connection = DriverManager.getConnection(url, "ann", "pw")) {
      expect(true, connection.isValid(0));
      checkValues(connection);
      checkTransactions(connection);
      checkMetadata(connection.getMetaData());
    }
    try {
      DriverManager.getConnection(url, "ann", "wrong");
      throw new AssertionError("a wrong password is accepted");
    } catch (SQLException refusal) {
      expect("28000", refusal.getSQLState());
    }
  }
}
