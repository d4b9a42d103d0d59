# This is Starlark, a small dialect of Python. ../12-hand-over/README.md lists its functions.

# An empty string is not NULL, so values go on as they came.
def storable(row):
    return {column: value for column, value in row.items() if value != UNCHANGED}

def first_copy():
    drop_slot()
    snapshot = create_slot()
    for table in tables():
        sink.truncate(table)
        for row in select(table, snapshot):
            sink.insert(table, storable(row))
    remember("copied")  # only once it is true

def store(changes):
    for change in changes:  # in the order in which they were made
        if change.kind == "insert":
            sink.insert(change.table, storable(change.new))
        elif change.kind == "update":
            sink.update(change.table, storable(change.new), change.old)
        elif change.kind == "delete":
            sink.delete(change.table, change.old)
        elif change.kind == "truncate":
            for table in change.tables:
                sink.truncate(table)

def follow():
    changes = []
    for message in stream():
        if message.kind in ("commit", "idle"):
            store(changes)
            confirm(message.end)  # only what is stored
            changes = []
        elif message.kind != "begin":
            changes.append(message)

if not remembers("copied"):
    first_copy()
follow()
