# This is Starlark, a small dialect of Python. README.md lists its functions.

def first_copy():
    for table in tables():
        for row in select(table):
            sink.insert(table, row)
    create_slot()

def follow():
    for message in stream():
        if message.kind == "insert":
            sink.insert(message.table, message.new)
        elif message.kind == "update":
            sink.update(message.table, message.new, message.old)
        elif message.kind == "delete":
            sink.delete(message.table, message.old)
        elif message.kind == "truncate":
            for table in message.tables:
                sink.truncate(table)
        elif message.kind in ("commit", "idle"):
            confirm(message.end)

if not slot_exists():
    first_copy()
follow()
