package scratch

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// CopyInternal copies packages of the project's internal directory, which Go lets no other
// module import. It points the imports of the module's Go files at the copies, so call it last.
func (m *Module) CopyInternal(packages ...string) {
	m.t.Helper()
	for _, name := range packages {
		if err := os.CopyFS(filepath.Join(m.Dir, "internal", name), os.DirFS(filepath.Join(Root(), "internal", name))); err != nil {
			m.t.Fatal(err)
		}
	}
	files := os.DirFS(m.Dir)
	err := fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") {
			return err
		}
		content, err := fs.ReadFile(files, name)
		if original := `"` + Project + "/internal/"; strings.Contains(string(content), original) {
			m.Write(name, strings.ReplaceAll(string(content), original, `"`+Path+"/internal/"))
		}
		return err
	})
	if err != nil {
		m.t.Fatal(err)
	}
}
