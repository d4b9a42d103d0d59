package saved

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cdclab/cdclab/internal/change"
	"github.com/cdclab/cdclab/internal/result"
)

// key is a line of keys.csv, which a run on items does not have.
type key struct {
	id   int64
	text string
}

func (r *Run) writeKeys(w io.Writer) error {
	var all []key
	for _, id := range slices.Sorted(maps.Keys(r.Keys)) {
		all = append(all, key{id, r.Keys[id]})
	}
	return keys.write(w, all)
}

// LoadKeys reads the Keys, unless the run has them already.
func (r *Run) LoadKeys() error {
	if r.Keys != nil || len(r.Result.Tables) == 0 {
		return nil
	}
	all, err := keys.load(filepath.Join(r.Dir, keysFile), int64(r.Result.Workload.Rows))
	if err != nil {
		return err
	}
	r.Keys = make(map[int64]string, len(all))
	for _, k := range all {
		r.Keys[k.id] = k.text
	}
	return nil
}

// Row names the row with this id, in a run that has its Keys.
func (r *Run) Row(id int64) result.Row {
	tables := r.Result.Tables
	table, number := change.SplitID(id)
	if table >= len(tables) {
		return result.Row{ID: id}
	}
	return result.Row{ID: number, Table: tables[table].Name, Key: r.Keys[id]}
}

// FindRow returns the id of the row that people call name: its real key, alone or as Row spells it, or else its
// number in the script. Table may be empty if that leaves no doubt. No name gives 0.
func (r *Run) FindRow(table, name string) (int64, error) {
	tables := r.Result.TableNames()
	if table != "" && !slices.Contains(tables, table) && (tables != nil || table != "items") {
		return 0, fmt.Errorf("the run has no table %q\nTry: %s", table, cmp.Or(strings.Join(tables, ", "), "items"))
	}
	if name == "" {
		return 0, nil
	} else if err := r.LoadKeys(); err != nil {
		return 0, err
	}
	var found []int64
	tight := strings.NewReplacer(", ", ",").Replace
	for id := range r.Keys {
		row := r.Row(id)
		if (table == "" || table == row.Table) && (tight(row.Key) == tight(name) || row.String() == name) {
			found = append(found, id)
		}
	}
	number, err := strconv.ParseInt(name, 10, 64)
	switch {
	case len(found) == 1:
		return found[0], nil
	case tables != nil && found == nil && (err != nil || number < 1 || number > change.MaxRowNumber):
		return 0, fmt.Errorf("no row has the key %q\nTry: a key as the run shows it, or a row's number from 1", name)
	case table == "" && len(tables) > 1:
		return 0, errors.New("that could be a row of any table\nTry: --table with one of " + strings.Join(tables, ", "))
	case err != nil || number < 1:
		return 0, fmt.Errorf("--id is %s\nTry: a number from 1", name)
	}
	return r.Result.ID(result.Row{ID: number, Table: table}), nil
}
