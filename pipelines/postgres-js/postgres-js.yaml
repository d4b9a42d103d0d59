name: postgres-js
version: 4.4.0
about: the npm library Postgres.js, with sql.subscribe as in its quick start
needs: [node, npm]
install:
  copy: [package.json, print-events.js]
  run: [npm, install, --ignore-scripts, --no-audit, --no-fund, --no-update-notifier]
command: [node, "${LAB_TOOL}/print-events.js"]
events: debezium
