name: pg-logical-replication
version: 2.5.0
about: the npm library pg-logical-replication with wal2json, as in its quick start
needs: [node, npm]
install:
  copy: [package.json, package-lock.json, print-events.js]
  run: [npm, ci, --ignore-scripts, --no-audit, --no-fund, --no-update-notifier]
command: [node, "${LAB_TOOL}/print-events.js", "${LAB_SLOT}"]
plugin: wal2json
events: wal2json
any_table: true
