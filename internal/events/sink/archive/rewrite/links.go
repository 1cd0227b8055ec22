package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// AllLinked lists an archive as queries read it. In a folder they follow links, as to days that were
// moved to another disk, where [Archive.All] does not. Each real folder comes once. broken is told of
// each link that leads nowhere.
func (a *Archive) AllLinked(ctx context.Context, broken func(error)) Files {
	return func(yield func(File, error) bool) {
		root, _ := filepath.EvalSymlinks(a.folder) // Without it there is nothing to list.
		covered, links := []string{root}, []string{""}
		for len(links) > 0 {
			dir := links[0]
			links = links[1:]
			if dir != "" {
				target := a.linkedFolder(dir, broken)
				if slices.ContainsFunc(covered, func(folder string) bool { return isListedBelow(folder, target) }) {
					continue
				}
				covered = append(covered, target)
			}
			for file, err := range a.list(ctx, dir, "") {
				if err == nil && a.folder != "" && file.Format == nil && a.linkedFolder(file.Key, broken) != "" {
					links = append(links, file.Key+"/")
					continue
				}
				if !yield(file, err) {
					return
				}
			}
			// Only under a day's own name are its files known for Hotpath's.
			slices.SortStableFunc(links, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
		}
	}
}

func rank(link string) int {
	if strings.HasPrefix(link, "dt=") {
		return 0
	}
	return 1
}

// linkedFolder returns the real path of the folder that a key leads to, or "" if it is a file.
func (a *Archive) linkedFolder(key string, broken func(error)) string {
	path := filepath.Join(a.folder, filepath.FromSlash(key))
	target, err := filepath.EvalSymlinks(path)
	if err != nil && !isGone(path) {
		broken(fmt.Errorf("%s is a link that leads nowhere; mount what it leads to, or delete it", key))
	}
	if info, err := os.Stat(target); err != nil || !info.IsDir() {
		return ""
	}
	return target
}

func isGone(path string) bool {
	_, err := os.Lstat(path)
	return err != nil
}

// isListedBelow reports whether path is folder, or is in it and not hidden.
func isListedBelow(folder, path string) bool {
	rest, isBelow := strings.CutPrefix(path+"/", folder+"/")
	return isBelow && !strings.Contains("/"+rest, "/.")
}
