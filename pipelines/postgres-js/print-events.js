import { writeFileSync } from "node:fs";
import postgres from "postgres";

const timestamptz = 1184;
const tuned = {
  slot: process.env.LAB_SLOT,
  types: { text: { to: timestamptz, from: [timestamptz], serialize: String, parse: String } },
};

// The connection comes from PGHOST and its like.
const sql = postgres({ publications: process.env.LAB_PUBLICATION, ...(process.argv.includes("--tuned") && tuned) });

/**
 * The library confirms a change when its handler returns, and process.stdout would only queue it if the pipe were full.
 *
 * @param {string} op
 * @param {postgres.Row | null} row
 */
function print(op, row) {
  writeFileSync(1, `${JSON.stringify({ op, ...row })}\n`);
}

await sql.subscribe("*", (row, change) => {
  if (change.command === "update" && change.old && change.old.id !== row?.id) {
    print("delete", change.old);
  }
  print(change.command, row);
});
