// node clickhouse.js CHDB_MODULE DIRECTORY THREADS SQL...
// Runs statements in embedded ClickHouse, with rows and times printed as tabletsql --timer does.
const [chdb, directory, threads, ...statements] = process.argv.slice(2);
const session = new (require(chdb).Session)(directory);

session.query(`SET max_threads = ${threads}`);
session.query(`SET max_insert_threads = ${threads}`);
for (const sql of statements) {
  const start = performance.now();
  const rows = session.query(sql, "CSVWithNames");
  console.error(`Time: ${((performance.now() - start) / 1000).toFixed(6)} s`);
  process.stdout.write(rows);
}
session.close();
