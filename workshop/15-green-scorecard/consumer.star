# This is Starlark, a small dialect of Python. ../12-hand-over/README.md lists its functions.

def storable(row):
    return {column: value or None for column, value in row.items() if value != UNCHANGED}

def first_copy():
    remember("copied")
    drop_slot()
    snapshot = create_slot()
    for table in tables():
        sink.truncate(table)
        for row in select(table, snapshot):
            sink.insert(table, storable(row))

def store(changes):
    for change in changes:
        if change.kind == "delete":
            sink.delete(change.table, change.old)
    for change in changes:
        if change.kind == "insert":
            sink.insert(change.table, storable(change.new))
        elif change.kind == "update":
            sink.update(change.table, storable(change.new), change.old)

def follow():
    changes = []
    for message in stream():
        if message.kind in ("commit", "idle"):
            confirm(message.end)
            store(changes)
            changes = []
        elif message.kind != "begin":
            changes.append(message)

if not remembers("copied"):
    first_copy()
follow()
