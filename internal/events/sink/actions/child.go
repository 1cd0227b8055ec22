package actions

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/route"
)

//go:embed child/*.js
var scripts embed.FS

const (
	// heapLimit is in MiB. The child also ends itself once all of its memory is half as much again.
	heapLimit = 512
	// maxReply is far above the description of every destination.
	maxReply = 64 << 20
)

// inherited has all that the child gets of our environment.
var inherited = []string{"NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR", "SYSTEMROOT"}

// A crash is the end of a child while it had a call.
type crash struct{ reason string }

func (c *crash) Error() string { return "the Node process " + c.reason }

// A child is a Node process that answers calls, several at once.
type child struct {
	process *os.Process
	// writing is held while a call is written.
	writing sync.Mutex
	input   io.Writer

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan reply
	// end is set before ended is closed.
	end   *crash
	ended chan struct{}
}

type reply struct {
	ID     int            `json:"id"`
	Output jsontext.Value `json:"output"`
	Error  string         `json:"error"`
}

func startChild() (*child, error) {
	node, err := exec.LookPath("node")
	if err != nil {
		return nil, errors.New("needs Node 18 or later, and `node` is not on the PATH; install it, or use the Dockerfile's target `actions`")
	}
	sources := map[string]string{}
	files, _ := scripts.ReadDir("child") // It is embedded.
	for _, file := range files {
		source, _ := scripts.ReadFile("child/" + file.Name())
		sources["./"+file.Name()] = string(source)
	}
	cmd := exec.Command(node, fmt.Sprint("--max-old-space-size=", heapLimit), "-e", sources["./boot.js"])
	cmd.Env = []string{"TZ=UTC", "NODE_ENV=production", "HOTPATH_SOURCES=" + string(route.Marshal(sources))}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	lastWords := new(firstComplaint)
	cmd.Stderr, cmd.WaitDelay = lastWords, time.Second
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("cannot start Node: %w", err)
	}
	c := &child{process: cmd.Process, input: input, waiting: map[int]chan reply{}, ended: make(chan struct{})}
	go func() {
		c.readReplies(output)
		_ = c.process.Kill() // It has ended, or soon would.
		err := cmd.Wait()
		c.stop(fmt.Sprintf("ended (%v) %s", err, lastWords.line))
	}()
	return c, nil
}

func (c *child) readReplies(output io.Reader) {
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxReply)
	for lines.Scan() {
		var r reply
		err := json.Unmarshal(lines.Bytes(), &r, jsontext.AllowInvalidUTF8(true))
		c.mu.Lock()
		waiter := c.waiting[r.ID]
		delete(c.waiting, r.ID)
		c.mu.Unlock()
		if err != nil || waiter == nil {
			c.stop("wrote something other than a reply")
			return
		}
		waiter <- r
	}
}

// stop kills the child, and fails its calls with the first reason that it is given.
func (c *child) stop(reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.end == nil {
		_ = c.process.Kill() // It may have ended.
		c.end = &crash{reason}
		close(c.ended)
	}
}

func (c *child) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.end != nil
}

// call stops a child that does not answer in time. So it does when ctx ends, since what the call has
// yet to send could otherwise overtake a later one.
func (c *child) call(ctx context.Context, patience time.Duration, name string, input []byte, output any) error {
	defer time.AfterFunc(patience, func() { c.stop(fmt.Sprintf("hung for %v", patience)) }).Stop()
	defer context.AfterFunc(ctx, func() { c.stop("was stopped") })()

	answered := make(chan reply, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = answered
	c.mu.Unlock()

	line := fmt.Appendf(make([]byte, 0, len(input)+64), `{"id":%d,"call":%q,"input":%s}`+"\n", id, name, input)
	c.writing.Lock()
	_, _ = c.input.Write(line) // It fails only as the child ends, which is seen below.
	c.writing.Unlock()

	select {
	case r := <-answered:
		if r.Error != "" {
			return errors.New(r.Error)
		}
		return json.Unmarshal(r.Output, output, jsontext.AllowInvalidUTF8(true))
	case <-c.ended:
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return c.end
	}
}

// A firstComplaint keeps the kind of error that Node names as it ends. The rest may quote an event or a key.
type firstComplaint struct{ line []byte }

var complaint = regexp.MustCompile(`(?m)^(FATAL ERROR: [\w -]{1,100}|\w{0,40}Error\b)`)

func (f *firstComplaint) Write(text []byte) (int, error) {
	if f.line == nil {
		f.line = append(f.line, complaint.Find(text)...)
	}
	return len(text), nil
}
