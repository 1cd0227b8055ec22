package erase

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hotpath/internal/events/sink/archive/rewrite"
)

// allFiles lists an archive as queries read it. In a folder they follow links, as to days that were
// moved to another disk, where the store's own listing does not. Each real folder comes once.
func (a *archivePlace) allFiles(ctx context.Context) rewrite.Files {
	return func(yield func(rewrite.File, error) bool) {
		root, _ := filepath.EvalSymlinks(a.root) // Without it there is nothing to list.
		covered, links := []string{root}, []string{""}
		for len(links) > 0 {
			dir := links[0]
			links = links[1:]
			if dir != "" {
				target := a.linkedFolder(dir)
				if slices.ContainsFunc(covered, func(folder string) bool { return isListedBelow(folder, target) }) {
					continue
				}
				covered = append(covered, target)
			}
			for file, err := range a.files.Below(ctx, dir) {
				if err == nil && a.root != "" && file.Format == nil && a.linkedFolder(file.Key) != "" {
					links = append(links, file.Key+"/")
					continue
				}
				a.writers.notice(file)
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
func (a *archivePlace) linkedFolder(key string) string {
	path := filepath.Join(a.root, filepath.FromSlash(key))
	target, err := filepath.EvalSymlinks(path)
	if err != nil && !isGone(path) {
		a.report.fail(fmt.Errorf("%s is a link that leads nowhere; mount what it leads to, or delete it", key))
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
