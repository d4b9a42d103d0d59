about: Every common type, with its edge values.
schema: types
rows: 150
duration: 10m
# Most initial rows are left alone, so that a copy ends with values from the snapshot as well as from the log.
workload: {operations: 300, deletes: 0, inserts: 0.2, hot: {rows: 50, share: 1}}
