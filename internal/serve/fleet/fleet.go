// Package fleet asks every node that `peers` lists, for commands and for the console. Nodes keep nothing
// about each other: each question resolves the list anew and goes to every address.
//
// The addresses come from the settings and from DNS alone. A request can only choose among them.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tlsclient"
	"hotpath/internal/serve/admin"
)

const (
	// Patience is how long [Gather] waits for a node. DNS has less than half of it.
	Patience, dnsPatience = 5 * time.Second, 2 * time.Second
	// maxReply bounds one node's answer to Gather.
	maxReply = 256 << 20
)

// Options say who is in a fleet.
type Options struct {
	// Peers have passed [CheckPeers].
	Peers []config.URL
	Token config.Secret
	TLS   admin.TLSConfig
	// Listen is the admin address of this node, which is in the fleet whether or not Peers has it. It is ""
	// where settings serve only to run commands.
	Listen string
	// Self reaches this node. It is nil if the node is not running.
	Self *admin.Client
	// Resolver is the system's by default.
	Resolver Resolver
}

// A Fleet is this node and its peers, under one version of the settings.
type Fleet struct {
	options    Options
	peers      []peer
	transports []http.RoundTripper // for each of the peers
}

// New touches no network.
func New(o Options) *Fleet {
	if o.Resolver == nil {
		o.Resolver = net.DefaultResolver
	}
	f := &Fleet{options: o}
	for _, u := range o.Peers {
		p, _ := parsePeer(u)
		trust := &tlsclient.Config{CA: o.TLS.CA, ServerName: cmp.Or(o.TLS.ServerName, p.host)}
		f.peers, f.transports = append(f.peers, p), append(f.transports, admin.NewTransport(trust.Dial))
	}
	return f
}

// A Node is one server of a fleet.
type Node struct {
	// Name is the first of its admin addresses.
	Name string `json:"name"`
	Self bool   `json:"self,omitzero"`
	// Error is the node's refusal or, with the code [NoAnswer], why it was not heard.
	Error  *route.Error  `json:"error,omitzero"`
	Client *admin.Client `json:"-"`
}

// NoAnswer is the code of the error of a node that was not heard.
const NoAnswer = "no_answer"

// IsSilent reports whether the node was not heard.
func (n *Node) IsSilent() bool { return n.Error != nil && n.Error.Code == NoAnswer }

func noAnswer(cause error) *route.Error {
	if op, ok := errors.AsType[*net.OpError](cause); ok {
		cause = op.Err // The rest is the address, which the node's name has.
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		cause = errors.New("it took too long")
	}
	return route.Errorf(http.StatusBadGateway, NoAnswer, "%v", cause)
}

// An Answer is what one node has said. Reply is the zero value if the node has an Error.
type Answer[T any] struct {
	Node
	Reply T `json:"reply,omitzero"`
	// process tells apart the servers that answered.
	process string
}

// list has a node for each address, with this one last. One that DNS did not find has its Error.
func (f *Fleet) list(ctx context.Context) (nodes []Node) {
	ctx, cancel := context.WithTimeout(ctx, dnsPatience)
	defer cancel()
	found := make([][]Node, len(f.peers))
	var lookups sync.WaitGroup
	for i, p := range f.peers {
		lookups.Go(func() {
			addresses, err := p.addresses(ctx, f.options.Resolver)
			if err != nil {
				found[i] = []Node{{Name: p.address(), Error: noAnswer(err)}}
			}
			for _, address := range addresses {
				found[i] = append(found[i], Node{Name: address, Client: admin.NewClient(p.scheme+"://"+address, f.options.Token, f.transports[i])})
			}
		})
	}
	lookups.Wait()
	self := Node{Name: ownName(f.options.Listen), Self: true, Client: f.options.Self}
	if self.Client == nil {
		self.Error = noAnswer(errors.New("it is not running"))
	}
	for _, node := range slices.Concat(found...) {
		switch {
		case slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == node.Name }):
		case f.options.Listen != "" && self.Client == nil && leadsTo(ctx, f.options.Resolver, node.Name, f.options.Listen):
			self.Name = node.Name // It cannot say who it is.
		default:
			nodes = append(nodes, node)
		}
	}
	if f.options.Listen != "" {
		nodes = append(nodes, self)
	}
	return nodes
}

// ownName is for a node that `peers` does not list.
func ownName(listen string) string {
	host, port, _ := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(host, port)
}

// Gather sends every node a GET, and returns within [Patience]. Each node has one answer, in the order of
// `peers`, however many addresses lead to it.
func Gather[T any](ctx context.Context, f *Fleet, path string) []Answer[T] {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	nodes := f.list(ctx)
	all := make([]Answer[T], len(nodes))
	var calls sync.WaitGroup
	for i, node := range nodes {
		all[i].Node = node
		if node.Error == nil {
			calls.Go(func() { all[i].ask(ctx, path) })
		}
	}
	calls.Wait()

	var answers []Answer[T]
	for _, a := range all {
		first := slices.IndexFunc(answers, func(other Answer[T]) bool {
			return a.process != "" && a.process == other.process || a.Name == other.Name
		})
		switch {
		case first < 0:
			answers = append(answers, a)
		case a.Self: // Its own client is the surer way to it.
			a.Name = answers[first].Name
			answers[first] = a
		}
	}
	return answers
}

func (a *Answer[T]) ask(ctx context.Context, path string) {
	response, failure := a.send(ctx, http.MethodGet, path, nil)
	if failure != nil {
		a.Error = failure
		return
	}
	defer response.Body.Close()
	a.process = response.Header.Get(admin.ProcessHeader)
	if response.StatusCode != http.StatusOK {
		a.Error = route.ReadError(response)
		return
	}
	var reply T
	if err := json.UnmarshalRead(io.LimitReader(response.Body, maxReply), &reply, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		a.Error = noAnswer(fmt.Errorf("its answer cannot be read: %w", err))
		return
	}
	a.Reply = reply
}

// send returns only a response that comes from a node, past its check of the token.
func (n *Node) send(ctx context.Context, method, path string, body io.Reader) (*http.Response, *route.Error) {
	response, err := n.Client.Do(ctx, method, path, body)
	if err != nil {
		return nil, noAnswer(err)
	}
	if response.Header.Get(admin.ProcessHeader) != "" {
		return response, nil
	}
	_ = response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, noAnswer(errors.New("it has another admin_token"))
	}
	return nil, noAnswer(fmt.Errorf("what is there answered %d, and not as an admin listener of this version does; check the address and its scheme", response.StatusCode))
}
