// Command service answers each message on events.in with its own payload: as a reply, or else on events.out.
// With -request it is instead the plain client of such a service, which sends one request at a time.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func request(conn *nats.Conn, path string) {
	file, err := os.Open(path)
	must(err)
	lines, count := bufio.NewScanner(file), 0
	for ; lines.Scan(); count++ {
		_, err := conn.Request("events.in", lines.Bytes(), 5*time.Second)
		must(err)
	}
	fmt.Println(count)
}

// serve runs until standard input closes. A timer is not exact, so it then prints the real delays' p50 and p99.
func serve(conn *nats.Conn, delay time.Duration) {
	var lock sync.Mutex
	var delays []float64
	answer := func(message *nats.Msg) {
		if message.Reply == "" {
			message.Reply = "events.out"
		}
		must(conn.Publish(message.Reply, message.Data))
	}
	subscription, err := conn.Subscribe("events.in", func(message *nats.Msg) {
		if delay == 0 {
			answer(message)
			return
		}
		arrived := time.Now()
		time.AfterFunc(delay, func() {
			lock.Lock()
			defer lock.Unlock()
			delays = append(delays, time.Since(arrived).Seconds())
			answer(message)
		})
	})
	must(err)
	must(subscription.SetPendingLimits(-1, -1))
	must(conn.Flush())
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
	lock.Lock()
	if slices.Sort(delays); len(delays) > 0 {
		fmt.Println(delays[len(delays)/2], delays[len(delays)*99/100])
	}
}

func main() {
	server := flag.String("server", "", "NATS URL")
	delay := flag.Duration("delay", 0, "before each answer")
	requests := flag.String("request", "", "a file with a request on each line")
	flag.Parse()
	if *server == "" {
		log.Fatal("usage: service -server URL [-delay D | -request FILE]")
	}
	conn, err := nats.Connect(*server)
	must(err)
	if *requests != "" {
		request(conn, *requests)
	} else {
		serve(conn, *delay)
	}
}
