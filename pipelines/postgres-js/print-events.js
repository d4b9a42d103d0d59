import { writeFileSync } from "node:fs";
import postgres from "postgres";

const timestamptz = 1184;
const tuned = {
  slot: process.env.LAB_SLOT,
  types: { text: { to: timestamptz, from: [timestamptz], serialize: String, parse: String } },
};

// The connection comes from PGHOST and its like.
const sql = postgres({ publications: process.env.LAB_PUBLICATION, ...(process.argv.includes("--tuned") && tuned) });

// Each event has Debezium's envelope, whose op is the command's initial, but for an insert.
await sql.subscribe("*", (row, change) => {
  const op = change.command === "insert" ? "c" : change.command[0];
  const images = op === "d" ? { before: row } : { before: "old" in change ? change.old : null, after: row };
  // The library confirms a change when this returns, and process.stdout would only queue it if the pipe were full.
  writeFileSync(1, `${JSON.stringify({ op, ...images })}\n`);
});
