# This is Starlark, a small dialect of Python. ../12-hand-over/README.md lists its functions.

def first_copy():
    drop_slot()
    snapshot = create_slot()
    for table in tables():
        sink.truncate(table)
        for row in select(table, snapshot):
            sink.insert(table, row)
    remember("copied")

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

if not remembers("copied"):
    first_copy()
elif not slot_exists():
    create_slot()  # so that nobody is paged again
follow()
