package reclog_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "example.com/reclog/"

// layers lists the folders from the top down. A package may import its own layer and those below it.
var layers = [][]string{
	{"cmd", "examples", "bench"},
	{"mq"},
	{"admin", "report", "raftstore"},
	{"store"},
	{"logmgr"},
	{"internal/scan", "internal/restart", "internal/recovery"},
	{"internal/offload", "archive", "checkpoint", "shunt"},
	{"internal"},
	{"rba", "compress", "vfs"},
}

func TestImportsPointDownwards(t *testing.T) {
	for _, imp := range imports(t) {
		if target, ours := strings.CutPrefix(imp.path, module); ours {
			assert.LessOrEqual(t, layerOf(t, imp.file), layerOf(t, target), "%s imports %s, above it", imp.file, target)
		}
	}
}

func TestEngineHasFewDependencies(t *testing.T) {
	for _, imp := range imports(t) {
		if layerOf(t, imp.file) < layerOf(t, "store") || within(imp.file, "archive/s3") {
			continue
		}
		host, _, _ := strings.Cut(imp.path, "/")
		standard := !strings.Contains(host, ".") && imp.path != "C"
		ours := strings.HasPrefix(imp.path, module) && !within(imp.path, module+"archive/s3")
		allowed := within(imp.path, "github.com/klauspost/compress", "golang.org/x/sys")
		assert.True(t, standard || ours || allowed, "%s imports %s", imp.file, imp.path)
	}
}

func TestStoresUseOnlyThePublicAPI(t *testing.T) {
	for _, imp := range imports(t) {
		if within(imp.file, "store", "raftstore") {
			assert.False(t, within(imp.path, module+"internal"), "%s imports %s", imp.file, imp.path)
		}
	}
}

// A replace directive makes "go install" refuse the module, and is ignored by modules that import it.
func TestModuleHasNoReplace(t *testing.T) {
	text, err := os.ReadFile("go.mod")
	require.NoError(t, err)
	assert.NotRegexp(t, `(?m)^\s*replace\b`, string(text))
}

type importOf struct{ file, path string }

// imports reads the source, rather than asking the go command, so as to see the files of every platform.
func imports(t *testing.T) (all []importOf) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || path.Dir(name) == ".":
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		require.NoError(t, err)
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			require.NoError(t, err)
			all = append(all, importOf{name, imported})
		}
		return nil
	}))
	require.NotEmpty(t, all)
	return all
}

func layerOf(t *testing.T, name string) int {
	t.Helper()
	layer := slices.IndexFunc(layers, func(folders []string) bool { return within(name, folders...) })
	require.GreaterOrEqual(t, layer, 0, "%s is in no layer: add its folder to the table", name)
	return layer
}

func within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}
