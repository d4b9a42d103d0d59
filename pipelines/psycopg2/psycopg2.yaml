name: psycopg2
version: 2.9.13
about: psycopg2's consume_stream with wal2json's format 2, as in its manual
needs: [python3]
install:
  copy: [requirements.txt]
  run: [sh, -c, python3 -m venv . && bin/pip install --requirement requirements.txt]
command: ["${LAB_TOOL}/bin/python", consume.py]
plugin: wal2json
events: wal2json
any_table: true
