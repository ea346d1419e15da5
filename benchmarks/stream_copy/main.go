// Command stream_copy copies one stream into another the way a Go programmer would:
// an ordered consumer on one side, and asynchronous publishes with ids on the other.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: stream_copy SOURCE_URL STREAM DESTINATION_URL")
	}
	background := context.Background()
	from := must(jetstream.New(must(nats.Connect(os.Args[1]))))
	to := must(jetstream.New(must(nats.Connect(os.Args[3])),
		jetstream.WithPublishAsyncMaxPending(4000),
		jetstream.WithPublishAsyncErrHandler(func(_ jetstream.JetStream, _ *nats.Msg, err error) { log.Fatal(err) })))
	stream := must(from.Stream(background, os.Args[2]))
	messages := must(must(stream.OrderedConsumer(background, jetstream.OrderedConsumerConfig{})).Messages())

	count := stream.CachedInfo().State.Msgs
	for copied := uint64(0); copied < count; copied++ {
		message := must(messages.Next())
		must(to.PublishMsgAsync(
			&nats.Msg{Subject: message.Subject(), Header: message.Headers(), Data: message.Data()},
			jetstream.WithMsgID(strconv.FormatUint(copied, 10)), jetstream.WithStallWait(time.Minute)))
	}
	<-to.PublishAsyncComplete()
	fmt.Println(count)
}
