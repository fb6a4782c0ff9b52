package launch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/stateline-go/stateline/collectors"
)

// The library is never unloaded, because threads end after their runtime closes it.
var compileFlags = strings.Fields("-std=gnu11 -D_GNU_SOURCE -O2 -fPIC -fno-plt -shared -fvisibility=hidden -pthread -Wl,-z,nodelete")

// compiler returns the command in $CC, or the first C compiler on the PATH.
func compiler() ([]string, error) {
	if cc := strings.Fields(os.Getenv("CC")); len(cc) > 0 {
		if _, err := exec.LookPath(cc[0]); err != nil {
			return nil, fmt.Errorf("the C compiler named by CC, which builds the collectors on first use, cannot be run: %w", err)
		}
		return cc, nil
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if _, err := exec.LookPath(name); err == nil {
			return []string{name}, nil
		}
	}
	return nil, errors.New("no C compiler found (cc, gcc or clang): one is needed to build the collectors on first use; install one, or name it in CC")
}

// cacheFolder returns the folder that keeps what is built. The user's programs load
// code from it, so nobody else may be able to change it.
func cacheFolder() (dir string, err error) {
	if dir = os.Getenv("STATELINE_CACHE"); dir == "" {
		dir, err = os.UserCacheDir()
		dir = filepath.Join(dir, "stateline")
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return "", fmt.Errorf("no folder to keep the collectors in; set STATELINE_CACHE: %w", err)
	}
	dir, err = filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil {
		err = checkPrivate(dir)
	}
	if err != nil {
		return "", fmt.Errorf("the collectors cannot be kept safely, since %w; set STATELINE_CACHE to a folder that only you can change", err)
	}
	return dir, nil
}

// seal adds a library's checksum to its end, where the loader does not look.
func seal(path string) error {
	code, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(code)
	return cmp.Or(os.WriteFile(path, append(code, sum[:]...), 0), os.Chmod(path, 0o755))
}

// usable reports whether a cached library is whole, and only this user can have written it.
func usable(path string) bool {
	if checkPrivate(path) != nil {
		return false
	}
	data, err := os.ReadFile(path)
	end := len(data) - sha256.Size
	return err == nil && end > 0 && sha256.Sum256(data[:end]) == [sha256.Size]byte(data[end:])
}

// library returns the path of the collectors' shared library, and builds it if
// the cache has no usable one for this source and $CC.
func library(ctx context.Context) (string, error) {
	cache, err := cacheFolder()
	if err != nil {
		return "", err
	}
	names, err := fs.Glob(collectors.Source, "src/*")
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, runtime.GOARCH, os.Getenv("CC"), compileFlags)
	for _, name := range names {
		text, err := collectors.Source.ReadFile(name)
		if err != nil {
			return "", err
		}
		hash.Write(text)
	}
	path := filepath.Join(cache, fmt.Sprintf("collectors-%x.so", hash.Sum(nil)[:8]))
	if usable(path) {
		return path, nil
	}

	cc, err := compiler()
	if err != nil {
		return "", err
	}
	// Many ranks may be here at once: each builds apart and renames.
	dir, err := os.MkdirTemp(cache, "build-*")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, collectors.Source); err != nil {
		return "", err
	}
	built := filepath.Join(dir, "collectors.so")
	args := slices.Concat(cc[1:], compileFlags, []string{"-o", built})
	for _, name := range names {
		if strings.HasSuffix(name, ".c") {
			args = append(args, filepath.Join(dir, name))
		}
	}
	if out, err := exec.CommandContext(ctx, cc[0], append(args, "-ldl")...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s could not build the collectors (%w): %s", cc[0], err, cmp.Or(strings.TrimSpace(string(out)), "no message"))
	}
	if err := seal(built); err != nil {
		return "", err
	}
	return path, os.Rename(built, path)
}
