// Command producer is a bare franz-go producer with the library's defaults. It loads an archive's
// lines into memory, sends them, and prints how long the sending took.
//
// usage: producer BROKER TOPIC FILE...
package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/twmb/franz-go/pkg/kgo"

	"hotpath/internal/events/event"
)

func main() {
	var records []*kgo.Record
	for _, name := range os.Args[3:] {
		text := must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(name)))))))
		for line := range bytes.Lines(text) {
			records = append(records, &kgo.Record{Key: event.Line(line).Key(), Value: line[:len(line)-1]})
		}
	}
	client := must(kgo.NewClient(kgo.SeedBrokers(os.Args[1]), kgo.DefaultProduceTopic(os.Args[2])))
	defer client.Close()
	runtime.GC()

	ctx, started := context.Background(), time.Now()
	for _, record := range records {
		client.Produce(ctx, record, func(r *kgo.Record, err error) { must(r, err) })
	}
	must(client, client.Flush(ctx))
	fmt.Print(time.Since(started))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
