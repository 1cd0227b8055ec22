package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
)

// InfoPath is where a node says what it is.
const InfoPath = "/api/node"

// Info is the reply there.
type Info struct {
	Host     string   `json:"host"`
	Version  string   `json:"version"`
	Parts    []string `json:"parts"`
	HasPeers bool     `json:"has_peers"`
	// Settings has a digest of each group of settings, by its path, but for those that are one node's own.
	Settings map[string]string `json:"settings"`
}

// A Roster is the nodes that one command covers.
type Roster struct {
	Nodes []Answer[Info] `json:"nodes"`
	// IsFleet is false for a node by itself, which has no name and no Info.
	IsFleet bool `json:"-"`
}

// Alone is the roster of one server.
func Alone(server *admin.Client) *Roster {
	return &Roster{Nodes: []Answer[Info]{{Node: Node{Self: true, Client: server}}}}
}

// Roster finds the nodes, which are then called directly.
func (f *Fleet) Roster(ctx context.Context) *Roster {
	return &Roster{Nodes: Gather[Info](ctx, f, InfoPath), IsFleet: true}
}

// Through is the roster of a running server's fleet. The server passes each call on, so its peers and its
// token count, whatever the settings have become.
func Through(ctx context.Context, server *admin.Client) (*Roster, error) {
	r := &Roster{IsFleet: true}
	if err := server.Call(ctx, http.MethodGet, allPrefix+"node", nil, r); err != nil {
		return nil, err
	}
	for i, node := range r.Nodes {
		r.Nodes[i].Client = server
		if !node.Self {
			r.Nodes[i].Client = server.Under(nodesPrefix + url.PathEscape(node.Name))
		}
	}
	return r, nil
}

// Each calls ask for all the nodes at once, but for those that have an Error already.
func Each[T any](r *Roster, ask func(node *Answer[Info]) (T, error)) []Answer[T] {
	answers := make([]Answer[T], len(r.Nodes))
	var calls sync.WaitGroup
	for i, node := range r.Nodes {
		answers[i].Node = node.Node
		if node.Error != nil {
			continue
		}
		calls.Go(func() {
			reply, err := ask(&node)
			if err == nil {
				answers[i].Reply = reply
			} else if refusal, ok := errors.AsType[*route.Error](err); ok {
				answers[i].Error = refusal
			} else if r.IsFleet {
				answers[i].Error = noAnswer(err)
			} else {
				answers[i].Error = route.Errorf(http.StatusBadGateway, NoAnswer, "%v", err)
			}
		})
	}
	calls.Wait()
	return answers
}

// Err is the node's Error with its name, or nil.
func (n *Node) Err() error {
	switch {
	case n.Error == nil:
		return nil
	case n.Name == "":
		return n.Error
	case n.IsSilent():
		return fmt.Errorf("%s did not answer: %w", n.Name, n.Error)
	}
	return fmt.Errorf("%s: %w", n.Name, n.Error)
}

// Errors joins those of the answers.
func Errors[T any](answers []Answer[T]) (err error) {
	for _, a := range answers {
		err = errors.Join(err, a.Err())
	}
	return err
}
