package reference

import (
	"errors"
	"slices"
	"strings"

	"hotpath/internal/platform/config"
)

// Settings lists every setting under its full path. Its error names those that have no comment.
func Settings(root config.Setting, comments *Comments) (string, error) {
	p := settingsPage{newPage("Settings", "These are the keys of `hotpath.yaml`. `[]` stands for each item of a list, and `*` for each key of a map. "+
		"[Configuration](../configuration.md) says how values are written."), comments}
	p.section(2, "Top level", "", root)
	return p.String(), errors.Join(comments.errs...)
}

type settingsPage struct {
	*page
	comments *Comments
}

// A group is one at a path, which ends in a dot.
type group struct {
	path string
	config.Setting
}

// section is a table of a group, and then sections for its back ends and its large groups.
func (p settingsPage) section(level int, title, path string, s config.Setting) {
	p.heading(level, title)
	p.table("Setting", "Takes", "Default", "Meaning")
	later := p.rows(path, s.Members)
	for _, backEnd := range s.BackEnds {
		if len(backEnd.Members) > 0 {
			title := code(strings.TrimSuffix(path, ".")) + " with " + strings.Join(backEnd.Schemes, ":// or ") + "://"
			p.section(level+1, title, path, config.Setting{Members: backEnd.Members})
		}
	}
	for _, g := range later {
		p.section(2, code(strings.TrimSuffix(g.path, ".")), g.path, g.Setting)
	}
}

// rows returns the groups that need a section of their own.
func (p settingsPage) rows(path string, members []config.Setting) (later []group) {
	for _, s := range members {
		meaning := p.comments.meaning(s)
		if s.NeedsRestart {
			meaning += " A change needs a restart or an upgrade."
		}
		p.row(code(path+s.Key), takes(s), code(s.Default), meaning)

		inner := innermost(path+s.Key, s)
		if isLarge(inner.Setting) {
			later = append(later, inner)
		} else {
			later = append(later, p.rows(inner.path, inner.Members)...)
		}
	}
	return later
}

func innermost(path string, s config.Setting) group {
	switch s.Kind {
	case config.List:
		return innermost(path+"[]", *s.Item)
	case config.Map:
		return innermost(path+".*", *s.Item)
	}
	return group{path + ".", s}
}

func isLarge(s config.Setting) bool {
	const mostRows = 10
	hasLarge := slices.ContainsFunc(s.Members, func(member config.Setting) bool { return isLarge(innermost("", member).Setting) })
	return len(s.Members) > mostRows || len(s.BackEnds) > 0 || hasLarge
}

func takes(s config.Setting) string {
	switch {
	case s.Item == nil:
		return string(s.Kind)
	case s.Item.Kind == config.Group:
		return string(s.Kind) + " of groups"
	case s.Item.Kind == config.Anything:
		return string(s.Kind)
	}
	return string(s.Kind) + " of " + takes(*s.Item)
}
