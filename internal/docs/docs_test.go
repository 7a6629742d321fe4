// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var project = os.DirFS("../..")

// filesOfType returns the project's own files with an extension, by path.
func filesOfType(t *testing.T, extension string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(project, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".tools" || entry.Name() == ".git" || entry.Name() == "node_modules") && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || path.Ext(name) != extension {
			return err
		}
		content, err := fs.ReadFile(project, name)
		files[name] = string(content)
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d %s files: %v", len(files), extension, err)
	}
	return files
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }

func TestGoCodeComesFromFilesThatAreCompiled(t *testing.T) {
	var sources strings.Builder
	for _, source := range filesOfType(t, ".go") {
		sources.WriteString(squeeze(source))
	}
	pages := filesOfType(t, ".md")
	delete(pages, "docs/tutorial.md") // Its blocks are whole files, which integration/tutorial builds and runs.
	for name, page := range pages {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
			if !strings.Contains(sources.String(), squeeze(block[1])) {
				t.Errorf("%s: no Go file has this code:\n%s", name, block[1])
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := filesOfType(t, ".md")
	for name, page := range pages {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAllString(page, "")
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if _, err := fs.Stat(project, target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if link[2] != "" && !hasHeading(pages[target], link[2]) {
				t.Errorf("%s: %s has no heading %q", name, target, link[2])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		plain := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(plain, " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := filesOfType(t, ".md")
	for name := range pages {
		if path.Dir(name) == "docs" && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}
