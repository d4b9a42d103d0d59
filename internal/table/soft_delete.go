package table

// DeleteMark is a column by which an application marks a row as deleted. All its parts are SQL.
type DeleteMark struct {
	Column string
	// Live is its value in every other row.
	Live string
}

// DeleteMark finds a boolean column deleted or is_deleted, or else a timestamp deleted_at that may be NULL.
func (t *Table) DeleteMark() (_ DeleteMark, found bool) {
	for _, name := range []string{"deleted", "is_deleted", "deleted_at"} {
		switch i := t.Index(name); {
		case i < 0 || t.Columns[i].Generated:
		case t.Columns[i].Type.Name == "bool":
			return DeleteMark{Column: name, Live: "false"}, true
		case !t.Columns[i].NotNull && t.Columns[i].Type.IsTimestamp():
			return DeleteMark{Column: name, Live: "NULL"}, true
		}
	}
	return DeleteMark{}, false
}

// Deleted gives its value in a row that the write with this version deletes.
func (d DeleteMark) Deleted(version string) string {
	if d.Live == "false" {
		return "true"
	}
	return "timestamp '2020-01-01' + " + version + " * interval '1 s'"
}

// IsSet is the condition that a row of the table with this alias is deleted.
func (d DeleteMark) IsSet(alias string) string {
	if d.Live == "false" {
		return "(" + alias + "." + d.Column + " IS TRUE)"
	}
	return "(" + alias + "." + d.Column + " IS NOT NULL)"
}
