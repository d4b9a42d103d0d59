package saved

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

// Keep adds to a draft, whose Result is final, a file that only saves time.
func (d *Draft) Keep(name string, value any) error {
	return d.Attach(name, func(w io.Writer) error {
		text, err := json.Marshal(value)
		sum := crc32.NewIEEE()
		if err == nil {
			err = d.Result.WriteJSON(sum)
		}
		if err == nil {
			_, err = fmt.Fprintf(w, "%s%s}\n", keptHead(sum.Sum32(), name, text), text)
		}
		return err
	})
}

// ReadKept reads a file of Keep's. It reports false if the file is missing, or damaged, or of another result.
func (r *Run) ReadKept(name string, into any) bool {
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	_, text, _ := bytes.Cut(bytes.TrimSuffix(data, []byte("}\n")), []byte(`"value":`))
	return err == nil && bytes.HasPrefix(data, keptHead(r.resultSum, name, text)) && json.Unmarshal(text, into) == nil
}

// keptHead begins a kept file, with a checksum of result.json, the file's name and its value.
func keptHead(resultSum uint32, name string, value []byte) []byte {
	sum := crc32.Update(crc32.Update(resultSum, crc32.IEEETable, []byte(name)), crc32.IEEETable, value)
	return fmt.Appendf(nil, `{"crc32":%d,"value":`, sum)
}
