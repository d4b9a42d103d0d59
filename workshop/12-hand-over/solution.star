# This is Starlark, a small dialect of Python. README.md lists its functions.

def first_copy():
    drop_slot()  # one from an unfinished copy has lost its snapshot
    snapshot = create_slot()  # the stream begins exactly where this ends
    for table in tables():
        sink.truncate(table)  # an unfinished copy may have left rows that are gone by now
        for row in select(table, snapshot):
            sink.insert(table, row)
    remember("copied")  # a slot proves only that a copy began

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
follow()
