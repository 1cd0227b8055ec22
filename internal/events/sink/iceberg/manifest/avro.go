// Package manifest reads and writes the Avro files that list an Iceberg table's files, in format 2.
package manifest

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// encode keeps the schema's text in the header, since readers go by its field ids.
func encode[T any](schema string, metadata map[string]string, records []T) ([]byte, error) {
	parsed, err := avro.Parse(schema)
	if err != nil {
		return nil, err
	}
	header := map[string][]byte{"format-version": []byte("2")}
	for key, value := range metadata {
		header[key] = []byte(value)
	}
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, parsed, ocf.WithSchema(schema), ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	if err != nil {
		return nil, err
	}
	for i := range records {
		if err := w.Encode(&records[i]); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	err = w.Close()
	return file.Bytes(), err
}

// decode visits each record, and returns the file's header.
func decode[T any](file []byte, visit func(*T)) (header map[string][]byte, err error) {
	r, err := ocf.NewReader(bytes.NewReader(file), ocf.WithDecodeOpts(avro.SkipUnknown()))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	for {
		record := new(T)
		if err := r.Decode(record); errors.Is(err, io.EOF) {
			return r.Metadata(), nil
		} else if err != nil {
			return nil, err
		}
		visit(record)
	}
}
