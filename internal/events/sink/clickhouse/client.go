package clickhouse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/post"
)

const (
	// maxReplySize is far above the ids of a batch, or the devices of thousands of users.
	maxReplySize = 256 << 20
	// scanTimeout is for a statement that reads a column of the whole table.
	scanTimeout = 15 * time.Minute
)

// A client speaks ClickHouse's HTTP interface. Its errors hold no password.
type client struct {
	server url.URL
	http   *http.Client
}

// A serverError is an exception that ClickHouse reported.
type serverError struct {
	code int
	text string
}

func (e *serverError) Error() string { return "ClickHouse answered: " + e.text }

// The codes of the exceptions that are expected.
const (
	codeUnknownIdentifier = 47
	codeUnknownTable      = 60
)

func hasCode(err error, code int) bool {
	exception, ok := errors.AsType[*serverError](err)
	return ok && exception.code == code
}

// execute runs a statement that has no result.
func (c *client) execute(ctx context.Context, timeout time.Duration, sql string, settings url.Values) error {
	reply, err := c.post(ctx, timeout, withRoomFor(sql, settings), nil, []byte(sql))
	if err != nil {
		return err
	}
	return checkEmpty(reply)
}

// insert runs an INSERT whose rows are gzipped. Without gzip's trailer, a body that was cut at the end
// of a row could be stored as if it were whole, and its token would then make the server drop the retry.
func (c *client) insert(ctx context.Context, timeout time.Duration, sql string, settings url.Values, rows []byte) error {
	settings.Set("query", sql)
	reply, err := c.post(ctx, timeout, settings, http.Header{"Content-Encoding": {"gzip"}}, rows)
	if err != nil {
		return err
	}
	return checkEmpty(reply)
}

// query runs a SELECT, and decodes each row by the names of its columns.
func query[Row any](ctx context.Context, c *client, timeout time.Duration, sql string) (rows []Row, err error) {
	return queryWith[Row](ctx, c, timeout, sql, latest())
}

func queryWith[Row any](ctx context.Context, c *client, timeout time.Duration, sql string, settings url.Values) (rows []Row, err error) {
	sql += " FORMAT JSONEachRow"
	reply, err := c.post(ctx, timeout, withRoomFor(sql, settings), nil, []byte(sql))
	if err != nil {
		return nil, err
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(reply))
	for {
		var row Row
		err := json.UnmarshalDecode(decoder, &row, json.RejectUnknownMembers(true))
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, unexpected(http.StatusOK, reply)
		}
		rows = append(rows, row)
	}
}

// withRoomFor raises the server's limit on the text of a statement, if a long list needs that.
func withRoomFor(sql string, settings url.Values) url.Values {
	const defaultMaxQuerySize = 256 << 10
	if len(sql) >= defaultMaxQuerySize {
		settings.Set("max_query_size", strconv.Itoa(len(sql)+1))
	}
	return settings
}

func (c *client) post(ctx context.Context, timeout time.Duration, parameters url.Values, header http.Header, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// Otherwise the status is sent before the statement has ended, and a failure may come with a 200.
	parameters.Set("wait_end_of_query", "1")
	target := c.server
	target.RawQuery = parameters.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the URL is not valid")
	}
	if header != nil {
		request.Header = header
	}
	request.Header.Set("User-Agent", "hotpath")

	response, err := c.http.Do(request)
	if err != nil {
		return nil, noAnswer(err, timeout)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxReplySize))
	if response.StatusCode != http.StatusOK {
		return nil, unexpected(response.StatusCode, reply)
	}
	if err != nil {
		return nil, noAnswer(err, timeout)
	}
	return reply, nil
}

func noAnswer(err error, timeout time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no answer from ClickHouse within %v", timeout)
	}
	return fmt.Errorf("no answer from ClickHouse's HTTP interface: %w", post.Redact(err))
}

func checkEmpty(reply []byte) error {
	if len(bytes.TrimSpace(reply)) > 0 {
		return unexpected(http.StatusOK, reply)
	}
	return nil
}

var exceptionText = regexp.MustCompile(`Code: (\d+)[.,] .{0,500}`)

// unexpected quotes only ClickHouse's own exceptions. A proxy's page may echo the request's login.
func unexpected(status int, reply []byte) error {
	match := exceptionText.FindSubmatch(reply)
	if match == nil {
		return fmt.Errorf("the server's answer (%d %s) is not ClickHouse's; the URL must lead to the HTTP interface, usually on port 8123 or 8443",
			status, http.StatusText(status))
	}
	code, _ := strconv.Atoi(string(match[1]))
	return &serverError{code: code, text: strings.ToValidUTF8(string(match[0]), "")}
}
