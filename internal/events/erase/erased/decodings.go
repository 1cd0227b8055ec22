package erased

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"io"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"

	"hotpath/internal/events/event"
)

// decodings returns a body, and what it may have been before its client encoded it. A wrong encoding
// is a common reason why a body does not parse. Each is decoded as far as it goes.
func decodings(body []byte) [][]byte {
	all := [][]byte{body}
	for _, decode := range []func([]byte) []byte{inflate, decodeUTF16, decodeEscapes, decodeForm, decodePixelData} {
		if decoded := decode(body); len(decoded) > 0 {
			all = append(all, decoded)
		}
	}
	return all
}

func inflate(body []byte) []byte {
	var inflater io.Reader
	var err error
	switch {
	case bytes.HasPrefix(body, []byte("\x1f\x8b")):
		inflater, err = gzip.NewReader(bytes.NewReader(body))
	case bytes.HasPrefix(body, []byte("\x78")):
		inflater, err = zlib.NewReader(bytes.NewReader(body))
	default:
		return nil
	}
	if err != nil {
		return nil
	}
	inflated, _ := io.ReadAll(io.LimitReader(inflater, event.MaxBodySize))
	return inflated
}

// decodeUTF16 goes by the zero byte that JSON in UTF-16 has in its first character.
func decodeUTF16(body []byte) []byte {
	order := unicode.LittleEndian
	switch bytes.IndexByte(body[:min(len(body), 4)], 0) {
	case -1:
		return nil
	case 0, 2:
		order = unicode.BigEndian
	}
	decoded, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewDecoder().Bytes(body)
	return decoded
}

// jsonEscapes matches a run of them, so that a surrogate pair stays together. JSON within a string has more backslashes.
var (
	jsonEscapes = regexp.MustCompile(`(?:\\+(?:u[[:xdigit:]]{4}|/))+`)
	backslashes = regexp.MustCompile(`\\+`)
)

func decodeEscapes(body []byte) []byte {
	if !jsonEscapes.Match(body) {
		return nil
	}
	return jsonEscapes.ReplaceAllFunc(body, func(escapes []byte) []byte {
		escapes = backslashes.ReplaceAllLiteral(escapes, []byte(`\`))
		text, _ := jsontext.AppendUnquote(nil, `"`+string(escapes)+`"`) // It puts U+FFFD for half a pair.
		return text
	})
}

func decodeForm(body []byte) []byte {
	if !bytes.Contains(body, []byte("%")) {
		return nil
	}
	return unescapeQuery(body)
}

// unescapeQuery leaves a malformed escape as it is, where url.QueryUnescape gives up on the whole text.
func unescapeQuery(text []byte) []byte {
	unescaped := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		next := [1]byte{text[i]}
		switch {
		case text[i] == '+':
			next[0] = ' '
		case text[i] == '%' && i+2 < len(text):
			if _, err := hex.Decode(next[:], text[i+1:i+3]); err == nil {
				i += 2
			}
		}
		unescaped = append(unescaped, next[0])
	}
	return unescaped
}

var (
	pixelData        = regexp.MustCompile(`\bdata=([^&]+)`)
	toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", " ", "+", "=", "")
)

func decodePixelData(query []byte) []byte {
	match := pixelData.FindSubmatch(query)
	if match == nil {
		return nil
	}
	decoded, _ := base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(string(unescapeQuery(match[1]))))
	return decoded
}
